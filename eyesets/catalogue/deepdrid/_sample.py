"""Draws small synthetic cases under the names of DeepDRiD's files."""

from collections.abc import Iterator
from itertools import product

from eyesets.synthetic import Eye, workbook

_QUALITY = "Overall quality", "Clarity", "Field definition", "Artifact"
_TEST = "Online-Challenge1&2-Evaluation"
_PATIENTS = {
    "regular-fundus-training": (1, 10),
    "regular-fundus-validation": (265,),
    _TEST: (347, 349),
}


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for folder, patients in _PATIENTS.items():
        top, rows = f"DeepDRiD-master/regular_fundus_images/{folder}", []
        for patient, side, view in product(patients, "lr", (1, 2)):
            id, grade = f"{patient}_{side}{view}", (patient + (side == "r")) % 5
            eye = Eye.typical(id, "L" if side == "l" else "R", size=(240, 200), on_disc=view == 1)
            yield f"{top}/Images/{patient}/{id}.jpg", eye.fundus(haemorrhages=3 * grade)
            rows.append((id, grade, *((1, 10, 8, 0) if view == 1 else (0, 4, 1, 6))))
        if folder == _TEST:
            grades = [("image_id", "DR_Levels"), *(row[:2] for row in rows)]
            quality = [("image_id", *_QUALITY), *((row[0], *row[2:]) for row in rows)]
            yield f"{top}/Challenge1_labels.xlsx", workbook(grades)
            yield f"{top}/Challenge2_labels.xlsx", workbook(quality)
            continue
        lines = [f"image_id,left_eye_DR_Level,right_eye_DR_Level,{','.join(_QUALITY)}"]
        for id, grade, *marks in rows:
            sides = (grade, "") if "_l" in id else ("", grade)
            lines.append(",".join(map(str, (id, *sides, *marks))))
        yield f"{top}/{folder}.csv", "\n".join(lines).encode()
