"""Draws synthetic cases under the names of IDRiD's parts B and C, at a quarter of their width."""

from collections.abc import Iterator

from eyesets.synthetic import Eye

_B, _C = "B. Disease Grading", "C. Localization/2. Groundtruths"


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for letter, split, count in (("a", "Training", 10), ("b", "Testing", 5)):
        grades = ["Image name,Retinopathy grade,Risk of macular edema "]
        discs, foveas = (["Image No,X- Coordinate,Y - Coordinate"] for _ in range(2))
        for number in range(1, count + 1):
            id, grade = f"IDRiD_{number:03d}", number % 5
            eye = Eye.typical(split + id, size=(1072, 712))
            photograph = eye.fundus(haemorrhages=2 * grade)
            yield f"{_B}/1. Original Images/{letter}. {split} Set/{id}.jpg", photograph
            grades.append(f"{id},{grade},{grade // 2}")
            for lines, (x, y) in ((discs, eye.disc_centre), (foveas, eye.fovea)):
                lines.append(f"{id},{x:.0f},{y:.0f}")
        sheets = {
            f"{_B}/2. Groundtruths/{letter}. IDRiD_Disease Grading_{split} Labels.csv": grades,
            f"{_C}/{letter}. IDRiD_OD_Center_{split} Set_Markups.csv": discs,
            f"{_C}/IDRiD_Fovea_Center_{split} Set_Markups.csv": foveas,
        }
        yield from ((name, "\n".join(lines).encode()) for name, lines in sheets.items())
