"""Draws small synthetic cases under the names of APTOS's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    train, test = ["id_code,diagnosis"], ["id_code"]
    for number in range(14):
        id, grade, is_graded = f"{number:02d}c1434d8d7e", number % 5, number < 10
        (train if is_graded else test).append(f"{id},{grade}" if is_graded else id)
        photograph = Eye.typical(id, size=(240, 200)).fundus(haemorrhages=3 * grade)
        yield f"{'train' if is_graded else 'test'}_images/{id}.png", saved_as(photograph, "PNG")
    yield "train.csv", "\n".join(train).encode()
    yield "test.csv", "\n".join(test).encode()
