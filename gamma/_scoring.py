"""The format in which the GAMMA challenge took predictions, and its metrics."""

import eyesets.builder as eb
from gamma._facts import DISC_AND_CUP, GRADE, GRADES


def _likeliest(*cells: eb.Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise eb.CellError(
            f"two or more grades tie as the likeliest ({', '.join(map(str, cells))})"
        )
    return values.index(max(values))


_EACH_GRADE = (("non", "normal", "0"), ("early", "1"), ("mid_advanced", "progressive", "2"))
SCORING = eb.Scoring(
    label=(
        eb.Annotation("grade", _EACH_GRADE, _likeliest),
        eb.Annotation("grade", (GRADE,), lambda cell: cell.choice(GRADES)),
    ),
    label_metrics={"kappa": eb.kappa},
    masks=(eb.Masks("disc[ _]cup(?:[ _]seg(?:mentations?)?[^/]*)?/{id}", DISC_AND_CUP),),
    normalised_fovea=True,
    submission=eb.Submission(
        label_sheet="Classification_Results.csv",
        label_headers=("data", "non", "early", "mid_advanced"),
        fovea_sheet="Localization_Results.csv",
        fovea_headers=("data", "Fovea_X", "Fovea_Y"),
        masks={"Disc_Cup_Segmentations/{id}.bmp": DISC_AND_CUP},
        id_suffix="",
    ),
)
