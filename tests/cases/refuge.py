"""REFUGE cases, packed as each distribution."""

import json
from dataclasses import dataclass

import numpy as np

from cases.contract import FLAG, FLOAT, INT, MASK, PHOTOGRAPH, TEXT, Contract
from cases.pictures import photograph, photographs_in, rectangle
from helpers import encode, under, xlsx, zipped


@dataclass(frozen=True)
class Refuge:
    id: str
    label: int
    fovea: tuple = (40.5, 20.25)
    size: tuple = (56, 44)
    disc = (10, 10, 30, 30)

    @property
    def cup(self):
        return 15, 15, 25, 21 + 6 * self.label

    @property
    def jpeg(self):
        return photograph(f"refuge {self.id}", self.size)

    def mask(self, greys=(255, 128, 0), format="BMP"):
        depth = rectangle(self.size, self.disc, 1) + rectangle(self.size, self.cup, 1)
        return encode(np.array(greys, np.uint8)[depth], format)


REFUGE = (
    Refuge("g0001", 1),
    Refuge("n0001", 0, (41.0, 22.5)),
    Refuge("n0002", 0),
    Refuge("V0001", 1),
    Refuge("V0002", 0),
    Refuge("T0001", 0),
    Refuge("T0002", 1),
)


def _splits(cases):
    return ([case for case in cases if case.id[0] in prefixes] for prefixes in ("gn", "V", "T"))


def _sheet(cases, label_header=None):
    header = ("ID", "ImgName", *([label_header] if label_header else []), "Fovea_X", "Fovea_Y")
    rows = (
        (n, f"{c.id}.jpg", *([c.label] if label_header else []), *c.fovea)
        for n, c in enumerate(cases, 1)
    )
    return xlsx([header, *rows])


def _parts(cases):
    """Return the files of the six zips: each split's photographs, then its ground truth."""
    train, validation, test = _splits(cases)
    kind = ("Non-Glaucoma", "Glaucoma")
    return (
        {f"Training400/{kind[c.label]}/{c.id}.jpg": c.jpeg for c in train},
        {f"Disc_Cup_Masks/{kind[c.label]}/{c.id}.bmp": c.mask() for c in train}
        | {
            f"Disc_Cup_Fovea_Illustration/Glaucoma/{train[0].id}.jpg": photograph(
                "drawn on", (8, 8)
            )
        }
        | {"Fovea_location.xlsx": _sheet(train)},
        photographs_in(validation, "REFUGE-Validation400"),
        {f"Disc_Cup_Masks/{c.id}.bmp": c.mask() for c in validation}
        | {"Fovea_locations.xlsx": _sheet(validation, "Glaucoma Label")},
        photographs_in(test, "Test400"),
        {f"Disc_Cup_Masks/{'NG'[c.label]}/{c.id}.bmp": c.mask() for c in test}
        | {"Glaucoma_label_and_Fovea_location.xlsx": _sheet(test, "Label(Glaucoma=1)")},
    )


_ZIPS = ("REFUGE-Training400", "Annotation-Training400", "REFUGE-Validation400")
_ZIPS += ("REFUGE-Validation400-GT", "REFUGE-Test400", "REFUGE-Test-GT")


def unpacked(cases=REFUGE):
    parts = (under(name, part) for name, part in zip(_ZIPS, _parts(cases), strict=True))
    return {name: content for part in parts for name, content in part.items()}


def six_zips(cases=REFUGE):
    parts = zip(_ZIPS, _parts(cases), strict=True)
    return {
        f"{name}.zip": zipped(under(name, p) if "Annotation" in name else p) for name, p in parts
    }


def refuge2s_own(photographs, masks, size=(1940, 1940)):
    other = Refuge("V0001", 0, size=size)
    return {
        f"{photographs}/V0001.jpg": photograph("2020", size),
        f"{masks}/V0001.png": other.mask(format="PNG"),
    }


def inside_refuge2(cases=REFUGE):
    files = refuge2s_own("Validation/Images", "Validation/Disc_Masks")
    files["Test/refuge2-test/T0001.jpg"] = photograph("2020", (56, 44))
    for number, part in enumerate(_parts(cases)):
        files |= under(f"Train/REFUGE1-{('train', 'val', 'test')[number // 2]}", part)
    return under("REFUGE2", files)


def kaggle(cases=REFUGE, greys=(0, 1, 2), originals=False):
    files = {"ORIGA/Images/001.jpg": photograph("origa", (8, 8))}
    for folder, part in zip(("train", "val", "test"), _splits(cases), strict=True):
        index = {}
        for number, c in enumerate(part):
            index[number] = {"ImgName": f"{c.id}.jpg", "Size_X": c.size[0], "Size_Y": c.size[1]}
            if folder != "test":
                index[number] |= {"Fovea_X": c.fovea[0], "Fovea_Y": c.fovea[1], "Label": c.label}
            own = {f"Images/{c.id}.jpg": c.jpeg, f"Masks/{c.id}.png": c.mask(greys, "PNG")}
            own |= {f"Images_Cropped/{c.id}.jpg": photograph("crop", (8, 8))}
            files |= under(
                f"REFUGE/{folder}", own | ({f"gts/{c.id}.bmp": c.mask()} if originals else {})
            )
        files[f"REFUGE/{folder}/index.json"] = json.dumps(index).encode()
    return files


def mixed_editions(cases=REFUGE, size=(1940, 1940)):
    train, _, test = _splits(cases)
    files = refuge2s_own("val/images", "val/mask", size)
    for folder, part in (("train", train), ("test", test)):
        files |= photographs_in(part, f"{folder}/images")
        files |= {f"{folder}/mask/{c.id}.bmp": c.mask() for c in part}
    return under("REFUGE2", files)


CONTRACT = Contract(
    files=unpacked,
    licence="other",
    columns={
        "image_id": TEXT,
        "image": PHOTOGRAPH,
        "disc_mask": MASK,
        "cup_mask": MASK,
        "has_disc_mask": FLAG,
        "has_cup_mask": FLAG,
        "glaucoma_label": INT,
        "fovea_x": FLOAT,
        "fovea_y": FLOAT,
        "fovea_visible": FLAG,
        "device": TEXT,
        "width": INT,
        "height": INT,
        "disc_fraction": FLOAT,
        "cup_fraction": FLOAT,
        "vcdr": FLOAT,
    },
)
