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
            disc, fovea = (270 if number % 2 else 800, 330 + number), (530 + number, 370)
            eye = Eye(split + id, (1072, 712), 430, disc_centre=disc, fovea=fovea)
            patches = [(eye.blob(disc, 0.15), (255, 200, 120))]
            for spot in range(2 * grade):
                centre = 400 + 45 * spot, 230 + 250 * (spot % 2)
                patches.append((eye.blob(centre, 0.025, roughness=0.5), (110, 20, 15)))
            yield f"{_B}/1. Original Images/{letter}. {split} Set/{id}.jpg", eye.photograph(patches)
            grades.append(f"{id},{grade},{grade // 2}")
            discs.append(f"{id},{disc[0]},{disc[1]}")
            foveas.append(f"{id},{fovea[0]},{fovea[1]}")
        sheets = {
            f"{_B}/2. Groundtruths/{letter}. IDRiD_Disease Grading_{split} Labels.csv": grades,
            f"{_C}/{letter}. IDRiD_OD_Center_{split} Set_Markups.csv": discs,
            f"{_C}/IDRiD_Fovea_Center_{split} Set_Markups.csv": foveas,
        }
        yield from ((name, "\n".join(lines).encode()) for name, lines in sheets.items())
