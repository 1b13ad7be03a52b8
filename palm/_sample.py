"""Draws synthetic cases in the folder layout of the figshare archive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from eyesets.synthetic import Eye, encode_picture, ordered_map, workbook

_SIZES = {1: (2124, 2056), 2: (1444, 1444)}
_FOLDERS = {"V": "PALM/Validation", "T": "PALM/Testing"}
_LESION_FOLDERS = {"atrophy": "Lesion Masks/Atrophy", "detachment": "Lesion Masks/Detachment"}
_COLOURS = {"detachment": (150, 135, 105), "atrophy": (235, 195, 135), "disc": (255, 185, 110)}


@dataclass(frozen=True)
class Drawn:
    id: str
    label: int
    masks: Sequence[str]
    device: int = 1
    centre: int = 2
    fovea_hidden: bool = False
    twin_of: str | None = None

    @property
    def folder(self) -> str:
        return _FOLDERS.get(self.id[0], "PALM/Training")

    @property
    def eye(self) -> Eye:
        random = Random(self.twin_of or self.id)
        width, height = _SIZES[self.device]
        radius = height / 2 - 4
        x = width / 2 + radius * (
            {1: 0, 2: -0.68, 3: -0.34}[self.centre] + random.uniform(-0.05, 0.05)
        )
        y = height / 2 + radius * random.uniform(-0.12, 0.02)
        fovea = round(x + 0.68 * radius, 2), round(y + radius * random.uniform(0.02, 0.1), 2)
        return Eye(self.twin_of or self.id, (width, height), radius, (x, y), fovea)

    @property
    def fovea(self) -> tuple[float, float]:
        x, y = self.eye.fovea
        # As in the real data, two copies of one photograph get different foveas.
        return (0, 0) if self.fovea_hidden else (round(x + 30 if self.twin_of else x, 2), y)


_DISC, _ATROPHY, _ALL = ("disc",), ("disc", "atrophy"), ("disc", "atrophy", "detachment")
_SAMPLE = (
    Drawn("H0001", 0, _ATROPHY, device=2, centre=1),
    Drawn("H0002", 0, ("atrophy",), device=2),
    Drawn("N0001", 0, _DISC),
    Drawn("N0002", 0, _DISC, centre=3),
    Drawn("P0001", 1, _ATROPHY, centre=3),
    Drawn("P0002", 1, _ALL, fovea_hidden=True),
    Drawn("P0003", 1, _ATROPHY),
    Drawn("P0004", 1, _ATROPHY, device=2, centre=3),
    Drawn("V0001", 0, _DISC),
    Drawn("V0002", 1, _ATROPHY, centre=3),
    Drawn("V0003", 1, _ALL, device=2),
    Drawn("V0004", 0, (), device=2, centre=1),
    Drawn("T0001", 1, _ATROPHY, twin_of="P0003"),
    Drawn("T0002", 0, _DISC, device=2, centre=3),
    Drawn("T0003", 1, _ALL, centre=3),
    Drawn("T0004", 0, _ATROPHY),
)


def draw_sample() -> Iterator[tuple[str, bytes]]:
    return draw_archive(_SAMPLE)


def draw_archive(cases: Sequence[Drawn], grain: int = 0) -> Iterator[tuple[str, bytes]]:
    for files in ordered_map(lambda case: list(_pictures(case, grain)), cases):
        yield from files
    for folder in dict.fromkeys(case.folder for case in cases):
        rows = [(f"{case.id}.jpg", case) for case in cases if case.folder == folder]
        yield (
            f"{folder}/Classification Labels.xlsx",
            workbook([("imgName", "Label"), *((name, case.label) for name, case in rows)]),
        )
        yield (
            f"{folder}/Fovea Localization.xlsx",
            workbook([("imgName", "Fovea_X", "Fovea_Y"), *((n, *case.fovea) for n, case in rows)]),
        )
        header = (
            "imgName",
            "Device(1:Zeiss, 2: Canon)",
            "Shooting Center(1: OD, 2: fovea, 3: midpoint of OD and fovea)",
        )
        yield (
            f"{folder}/Supplementary Information.xlsx",
            workbook([header, *((name, case.device, case.centre) for name, case in rows)]),
        )


def _pictures(case: Drawn, grain: int) -> Iterator[tuple[str, bytes]]:
    eye = case.eye
    x, y = eye.disc_centre
    spread = Random(eye.seed).uniform(0.2, 0.36) if case.label else 0.1
    shapes = {
        "detachment": eye.blob((x + 0.6 * eye.radius, y + 0.45 * eye.radius), 0.45, 0.2),
        "atrophy": eye.blob((x + (0.07 + 0.5 * spread) * eye.radius, y), spread, 0.25),
        "disc": eye.blob(eye.disc_centre, 0.13),
    }
    patches = [(shapes[name], _COLOURS[name]) for name in shapes if name in case.masks]
    if "disc" in case.masks:
        patches.append((eye.blob(eye.disc_centre, 0.06), (255, 230, 175)))
    yield f"{case.folder}/Images/{case.id}.jpg", eye.photograph(patches, grain)
    if case.twin_of:
        shapes["disc"] = eye.blob(eye.disc_centre, 0.145)
    for name in case.masks:
        mask = encode_picture(eye.mask((shapes[name], 0)), "BMP")
        yield f"{case.folder}/{_LESION_FOLDERS.get(name, 'Disc Masks')}/{case.id}.bmp", mask
