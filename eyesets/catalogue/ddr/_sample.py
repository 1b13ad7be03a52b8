"""Draws small synthetic cases under the names of DDR's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for split, numbers in (("train", range(6)), ("valid", range(6, 9)), ("test", range(9, 14))):
        lines = []
        for number in numbers:
            name = f"007-{number:04d}-000.jpg" if number % 2 else f"201704131026288{number:02d}.jpg"
            lines.append(f"{name} {number % 6}\n")
            photograph = Eye.typical(name, size=(240, 200)).fundus(haemorrhages=number % 6 % 5 * 3)
            yield f"DDR-dataset/DR_grading/{split}/{name}", photograph
        yield f"DDR-dataset/DR_grading/{split}.txt", "".join(lines).encode()
