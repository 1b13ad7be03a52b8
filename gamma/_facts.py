"""The facts about GAMMA that its builder, its scoring and its sample share."""

import eyesets.builder as eb

NORMAL, EARLY, PROGRESSIVE = range(3)
VOLUME_SHAPE = (256, 992, 512)
DISC_AND_CUP = eb.MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
GRADE = ("grade", "glaucoma grade", "glaucoma grading", "grade label", "label")
"""The headers that a column of grades may have."""
GRADES = {
    **dict.fromkeys(("0", "normal", "non", "noglaucoma", "nonglaucoma", "healthy"), NORMAL),
    **dict.fromkeys(("1", "early", "earlyglaucoma"), EARLY),
    **dict.fromkeys(("2", "progressive", "progressiveglaucoma", "midadvanced"), PROGRESSIVE),
    **dict.fromkeys(("intermediate", "moderate", "advanced", "intermediateadvanced"), PROGRESSIVE),
}
