"""Draws small synthetic cases under the names of RFMiD's files."""

from collections.abc import Iterator

from eyesets.catalogue.rfmid._findings import FINDINGS
from eyesets.synthetic import Eye, saved_as

_PARTS = (
    ("Training_Set", "Training", "Training", ("", "DR", "MH", "DR ODC", "MHL", "")),
    ("Evaluation_Set", "Validation", "Validation", ("DR", "", "ODC")),
    ("Test_Set", "Test", "Testing", ("ODC", "DR MH", "", "DR")),
)


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for top, folder, word, cases in _PARTS:
        lines = [f"ID,Disease_Risk,{','.join(FINDINGS)}"]
        for number, found in enumerate(map(str.split, cases), 1):
            labels = (bool(found), *(code in found for code in FINDINGS))
            lines.append(",".join(f"{value:d}" for value in (number, *labels)))
            eye = Eye.typical(f"{folder} {number}", size=(240, 200))
            photograph = eye.fundus(
                cup=0.75 if "ODC" in found else 0.3, haemorrhages=6 * ("DR" in found)
            )
            yield f"{top}/{folder}/{number}.png", saved_as(photograph, "PNG")
        yield f"{top}/RFMiD_{word}_Labels.csv", "\n".join(lines).encode("utf-8-sig")
