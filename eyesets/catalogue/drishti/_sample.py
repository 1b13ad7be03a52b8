"""Draws small synthetic cases under the names of Drishti-GS's files."""

from collections.abc import Iterator

from PIL import ImageOps

from eyesets.synthetic import Eye, encode_picture, saved_as, workbook

# The size of each expert's outline, and the grey for the number of votes inside it.
_VOTES = ((1.2, 64), (1.1, 128), (1.0, 191), (0.9, 255))


def draw_sample() -> Iterator[tuple[str, bytes]]:
    top, rows = "Drishti-GS1_files", list[tuple[object, ...]]()
    for number, label in ((1, "G"), (2, "G"), (4, "G"), (7, "N"), (8, "N"), (10, "G")):
        id, cup = f"drishtiGS_{number:03d}", 0.75 if label == "G" else 0.4
        split, truth = ("Test", "Test_GT") if number % 2 else ("Training", "GT")
        eye = Eye.typical(id, on_disc=True)
        rows.append((number, label))
        yield f"{top}/{split}/Images/{id}.png", saved_as(eye.fundus(cup=cup), "PNG")
        for part, share in (("OD", 1.0), ("cup", cup)):
            votes = eye.mask(*((eye.disc(share * size), 255 - grey) for size, grey in _VOTES))
            path = f"{top}/{split}/{truth}/{id}/SoftMap/{id}_{part}segSoftmap.png"
            yield path, encode_picture(ImageOps.invert(votes), "PNG")
    sheet = workbook([("IMAGE NUMBER", "Normal/Glaucomal"), *rows, (102,)], "Sheet1")
    yield f"{top}/Training/GT/Notching___Image__level_decisions.xlsx", sheet
