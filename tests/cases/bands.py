"""Synthetic B-scans of wavy bands, with a label map, a point and a stated scale."""

import numpy as np

import eyesets
import eyesets.builder as eb
from helpers import encode, write_tree

WIDTH, HEIGHT = 40, 200
MM_X, MM_Y = 0.15, 0.01
FOVEA = (9.5, 149.5)
EDGES = (60, 81, 86, 103, 107, 130)
"""The first row of each layer where the wave is 0, and the row after the last layer."""
LAYERS = tuple(f"{name}_mask" for name in ("rnfl", "gcl", "inl", "opl", "onl"))
FORMATS = [eb.MaskFormat((name,), values=(30 * n,)) for n, name in enumerate(LAYERS)]


def label_map(phase=0):
    """Return the greys 0, 30, 60, 90 and 120 for the layers, on a background of 240."""
    wave = np.rint(9 * np.sin(np.arange(WIDTH) / 7 + phase))
    layer = np.searchsorted(EDGES, np.arange(HEIGHT)[:, None] - wave, side="right")
    return np.array([240, 0, 30, 60, 90, 120, 240], np.uint8)[layer]


def b_scan(phase=0):
    speckle = np.random.default_rng(phase).integers(0, 60, (HEIGHT, WIDTH))
    return (240 - label_map(phase)).astype(np.uint8) // 2 + speckle.astype(np.uint8)


class Bands(eb.FundusBuilder):
    NAME = "bands"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        *eb.point_columns("fovea"),
        *eb.mask_columns(label_maps={"layers": FORMATS}, **dict.fromkeys(LAYERS, "")),
        *eb.oct_columns("volume_id", "slice", "mm_per_pixel_x", "mm_per_pixel_y"),
        modality="oct",
    )

    def cases(self, files):
        for scan in files.find("scans/{id}.png"):
            yield eb.CaseFiles(
                id=scan.stem,
                split="test",
                photograph=scan,
                masks=dict.fromkeys(FORMATS, files.partner(scan, "maps/{id}.png")),
                values={"fovea": FOVEA},
            )

    def complete_case(self, case):
        volume, number = case.id.split("_")
        case.values.update(volume_id=volume, slice=int(number))
        case.values.update(mm_per_pixel_x=MM_X, mm_per_pixel_y=MM_Y)


def bands(ids=("a_0", "a_1", "b_0"), out="out"):
    """Build the B-scans. Each has the phase of its place in `ids`."""
    files = {}
    for phase, id in enumerate(ids):
        files[f"scans/{id}.png"] = encode(b_scan(phase), "PNG")
        files[f"maps/{id}.png"] = encode(label_map(phase), "PNG")
    return eyesets.build(Bands, write_tree(f"{out}-source", files), out=out)
