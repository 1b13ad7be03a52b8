"""Draws small synthetic cases under the names of Messidor-2's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    grades = ["image_id,adjudicated_dr_grade,adjudicated_dme,adjudicated_gradable"]
    names = [
        *(f"20051020_4380{n}_0100_PP.png" for n in range(6)),
        *(f"IM00000{n}.JPG" for n in range(6)),
    ]
    for number, name in enumerate(names):
        grade = number % 5
        row = ",,0" if name == names[-1] else f"{grade},{int(grade > 2)},1"
        grades.append(f"{name.replace('.JPG', '.jpg')},{row}")
        eye = Eye.typical(name, "L" if number % 2 else "R", size=(240, 200))
        photograph = eye.fundus(haemorrhages=3 * grade)
        yield f"IMAGES/{name}", saved_as(photograph, "PNG") if ".png" in name else photograph
    pairs = ["left;right ", *map(";".join, zip(names[1::2], names[::2], strict=True))]
    yield "messidor-2.csv", "\r\n".join(pairs).encode()
    yield "messidor_data.csv", "\n".join(grades).encode()
