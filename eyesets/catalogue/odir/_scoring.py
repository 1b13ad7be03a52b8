"""The format in which the ODIR challenge took predictions, and its score.

The owner calls a patient normal exactly if none of the other seven labels is present. That also
holds for the patients 4149 and 3528, whose eyes both have null labels.
"""

import eyesets.builder as eb

SCORING = eb.Challenge()
