"""Draws small synthetic cases under the names of ODIR-5K's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, workbook

_HEADERS = (
    *("ID", "Patient Age", "Patient Sex", "Left-Fundus", "Right-Fundus"),
    *("Left-Diagnostic Keywords", "Right-Diagnostic Keywords", *"NDGCAHMO"),
)
# Each patient's keywords for the left and the right eye, and the patient's labels.
_PATIENTS = (
    ("normal fundus", "normal fundus", "N"),
    ("cataract", "normal fundus", "C"),
    ("mild nonproliferative retinopathy\uff0cdrusen", "hypertensive retinopathy", "DHO"),
    ("pathological myopia", "low image quality", "M"),
    ("glaucoma", "dry age-related macular degeneration", "GA"),
)


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for folder, name, first in (
        ("Training", "training", 0),
        ("Off-site Test", "off-site test", 900),
    ):
        rows: list[tuple[object, ...]] = [_HEADERS]
        for patient, (left, right, labels) in enumerate(_PATIENTS, first):
            photographs = f"{patient}_left.jpg", f"{patient}_right.jpg"
            person = patient, 50 + patient % 7, "Male" if patient % 2 else "Female"
            rows.append(
                (*person, *photographs, left, right, *(int(h in labels) for h in "NDGCAHMO"))
            )
            for file, keywords in zip(photographs, (left, right), strict=True):
                eye = Eye.typical(file, "L" if "left" in file else "R", size=(240, 200))
                cup, spots = (
                    0.75 if keywords == "glaucoma" else 0.3,
                    4 * ("retinopathy" in keywords),
                )
                yield (
                    f"OIA-ODIR/{folder} Set/Images/{file}",
                    eye.fundus(cup=cup, haemorrhages=spots),
                )
        yield f"OIA-ODIR/{folder} Set/Annotation/{name} annotation (English).xlsx", workbook(rows)
