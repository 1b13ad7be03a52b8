"""Draws synthetic cases in the folder layout of the challenge's six zips."""

from collections.abc import Iterator
from random import Random

from eyesets.synthetic import Eye, encode_picture, ordered_map, workbook

_ZEISS, _CANON = (2124, 2056), (1634, 1634)
_LABELS = {
    "g0001": 1,
    "g0002": 1,
    "n0001": 0,
    "n0002": 0,
    "n0003": 0,
    "n0004": 0,
    "V0001": 0,
    "V0002": 1,
    "V0003": 0,
    "T0001": 0,
    "T0002": 1,
    "T0003": 0,
}
_TWINS = {"n0004": "n0002"}
_HIDDEN_FOVEA = "T0003"
# For each first letter of an id: the folder of the photographs, and that of the masks and sheet.
_FOLDERS = {
    "g": ("Training400/Glaucoma", "Annotation-Training400"),
    "n": ("Training400/Non-Glaucoma", "Annotation-Training400"),
    "V": ("REFUGE-Validation400", "REFUGE-Validation400-GT"),
    "T": ("Test400", "REFUGE-Test-GT"),
}
_SHEETS = {
    "Annotation-Training400": ("Fovea_location", None),
    "REFUGE-Validation400-GT": ("Fovea_locations", "Glaucoma Label"),
    "REFUGE-Test-GT": ("Glaucoma_label_and_Fovea_location", "Label(Glaucoma=1)"),
}


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for files in ordered_map(_pictures, _LABELS):
        yield from files
    for folder, (name, label_header) in _SHEETS.items():
        rows: list[list[object]] = [["ID", "ImgName", label_header, "Fovea_X", "Fovea_Y"]]
        for id in (id for id in _LABELS if _FOLDERS[id[0]][1] == folder):
            fovea = (0, 0) if id == _HIDDEN_FOVEA else _eye(id).fovea
            rows.append([len(rows), f"{id}.jpg", _LABELS[id], *fovea])
        if label_header is None:
            rows = [row[:2] + row[3:] for row in rows]
        yield f"{folder}/{name}.xlsx", workbook(rows)


def _pictures(id: str) -> list[tuple[str, bytes]]:
    eye, (photographs, truth) = _eye(id), _FOLDERS[id[0]]
    disc = eye.blob(eye.disc_centre, 0.15)
    cup = eye.blob(eye.disc_centre, 0.11 if _LABELS[id] else 0.065)
    return [
        (
            f"{photographs}/{id}.jpg",
            eye.photograph([(disc, (255, 175, 105)), (cup, (255, 235, 190))]),
        ),
        (
            f"{truth}/Disc_Cup_Masks/{id}.bmp",
            encode_picture(eye.mask((disc, 128), (cup, 0)), "BMP"),
        ),
    ]


def _eye(id: str) -> Eye:
    seed = f"refuge {_TWINS.get(id, id)}"
    random, (width, height) = Random(seed), _ZEISS if id[0] in "gn" else _CANON
    radius = height / 2 - 4
    x, y = (round(side / 2 + random.uniform(-40, 90), 2) for side in (width, height))
    disc = x - 0.66 * radius, y - random.uniform(0.02, 0.1) * radius
    return Eye(seed, (width, height), radius, disc, (x, y))
