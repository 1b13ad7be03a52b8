"""Small synthetic cases with known values, packed as each upstream release.

Nothing here uses the product's code. Masks are rectangles, so areas can be worked out by hand.
"""

from cases.gamma import gamma_c
from cases.palm import figshare

CLEAN = {"palm": figshare, "gamma": gamma_c}
