"""PALM cases, packed as each release."""

from dataclasses import dataclass, field

from cases.contract import FLAG, FLOAT, INT, MASK, PHOTOGRAPH, TEXT, Contract
from cases.pictures import photograph, photographs_in, rectangle
from helpers import csv, encode, under, xlsx, zipped


@dataclass(frozen=True)
class Palm:
    id: str
    label: int
    fovea: tuple
    boxes: dict = field(default_factory=dict)
    device: int = 1
    centre: int = 2
    size: tuple = (61, 48)
    twin_of: str = ""

    @property
    def split(self):
        return {"V": "validation", "T": "test"}.get(self.id[0], "train")

    @property
    def jpeg(self):
        return photograph(self.twin_of or self.id, self.size)

    def mask(self, name, format="BMP"):
        return encode(rectangle(self.size, self.boxes.get(name), 0, 255), format)


DISC, LESION, MOST = (10, 20, 20, 28), (15, 10, 40, 30), (1, 1, 60, 47)
PALM = (
    Palm("H0001", 0, (30.25, 20.5), {"disc": DISC, "atrophy": LESION}, device=2, centre=1),
    Palm("N0001", 0, (31.75, 21.0), {"disc": DISC}),
    Palm("P0001", 1, (0, 0), {"atrophy": MOST, "detachment": LESION}, centre=3),
    Palm("P0002", 1, (12.5, 40.0), {"disc": DISC, "atrophy": LESION}),
    Palm("V0001", 0, (33.0, 22.25), {"disc": DISC}),
    Palm("V0002", 1, (34.5, 23.0), {"disc": DISC, "atrophy": LESION}, device=2),
    Palm("T0001", 1, (15.5, 44.0), {"disc": (10, 20, 20, 24)}, twin_of="P0002"),
    Palm("T0002", 0, (35.0, 24.0), {"disc": DISC, "atrophy": LESION}),
)


def _masks(cases, disc, lesions, blank_discs=False):
    folders = {"disc": disc, "atrophy": f"{lesions}/Atrophy", "detachment": f"{lesions}/Detachment"}
    return {
        f"{folder}/{case.id}.bmp": case.mask(name)
        for case in cases
        for name, folder in folders.items()
        if name in case.boxes or (blank_discs and name == "disc")
    }


def _splits(cases):
    return ([c for c in cases if c.split == split] for split in ("train", "validation", "test"))


def figshare(cases=PALM):
    files = {}
    for folder, part in zip(("Training", "Validation", "Testing"), _splits(cases), strict=True):
        if not part:
            continue
        extra = (
            "imgName",
            "Device(1:Zeiss, 2: Canon)",
            "Shooting Center(1: OD, 2: fovea, 3: midpoint of OD and fovea)",
        )
        sheets = {
            "Classification Labels": [
                ("imgName", "Label"),
                *((f"{c.id}.jpg", c.label) for c in part),
            ],
            "Fovea Localization": [
                ("imgName", "Fovea_X", "Fovea_Y"),
                *((f"{c.id}.jpg", *c.fovea) for c in part),
            ],
            "Supplementary Information": [
                extra,
                *((f"{c.id}.jpg", c.device, c.centre) for c in part),
            ],
        }
        split = photographs_in(part, "Images") | _masks(part, "Disc Masks", "Lesion Masks")
        split |= {f"{name}.xlsx": xlsx(rows) for name, rows in sheets.items()}
        files |= under(f"PALM/{folder}", split)
    return files


def flat():
    """Pack the cases in a layout of a user's own, which is none of the releases."""
    train = [case for case in PALM if case.split != "test"]
    rows = [("image", "label"), *((case.id, case.label) for case in train)]
    discs = {
        f"disc_masks/{c.id}_mask.png": c.mask("disc", "PNG") for c in train if "disc" in c.boxes
    }
    return photographs_in(train, "photos") | discs | {"my sheet.csv": csv(rows)}


def challenge_2019(cases=PALM):
    train, validation, _ = _splits(cases)
    masks = _masks(train, "Disc_Masks", "Lesion_Masks", blank_discs=True)
    foveas = [(n, f"{c.id}.jpg", *c.fovea) for n, c in enumerate(train, 1)]
    drawn_on = {f"{c.id}.jpg": photograph("illustration", c.size) for c in train}
    inner = {
        "PALM-Training400.zip": photographs_in(train, "PALM-Training400"),
        "PALM-Training400-Annotation-D&F.zip": {n: m for n, m in masks.items() if "Disc" in n}
        | {"Fovea_Location.xlsx": xlsx([("ID", "imgName", "Fovea_X", "Fovea_Y"), *foveas])}
        | under("Disc_Fovea_Illustration", drawn_on),
        "PALM-Training400-Annotation-Lession.zip": {n: m for n, m in masks.items() if "Lesion" in n}
        | under("Lesion_Illustration", drawn_on),
    }
    truth = [
        (n, f"{c.id}.jpg", c.label, *(f"{v:.2f}" for v in c.fovea))
        for n, c in enumerate(validation, 1)
    ]
    valid_gt = _masks(validation, "Disc_Masks", "Lesion_Masks", blank_discs=True) | {
        "PM_Label_and_Fovea_Location.xlsx": xlsx(
            [("ID", "imgName", "Label", "Fovea_X", "Fovea_Y"), *truth]
        )
    }
    return {
        "training.zip": zipped({f"PALM-Training400/{n}": zipped(f) for n, f in inner.items()}),
        "validation.zip": zipped(photographs_in(validation, "PALM-Validation400")),
        "valid_gt.zip": zipped(under("PALM-Validation-GT", valid_gt)),
    }


def baidu_2021(cases=PALM):
    train, validation, test = _splits(cases)
    both = train + validation
    masks = _masks(both, "Train/Disc_Masks", "Train/Lesion_Masks")
    tasks = {
        "病理性近视预测": {
            "Train/Classification.xlsx": xlsx(
                [("imgName", "Label"), *((f"{c.id}.jpg", c.label) for c in both)]
            )
        },
        "黄斑中央凹定位": {
            "Train/Fovea_Location_train.xlsx": xlsx(
                [("图片", "横", "纵"), *((f"{c.id}.jpg", *c.fovea) for c in both)]
            )
        },
        "视盘探测与分割": {name: mask for name, mask in masks.items() if "Disc" in name},
        "病灶检测与分割": {name: mask for name, mask in masks.items() if "Lesion" in name},
    }
    common = photographs_in(both, "Train/fundus_image") | photographs_in(
        test, "PALM-Testing400-Images"
    )
    files = {}
    for number, (task, own) in enumerate(tasks.items()):
        # zipfile would flag this name as UTF-8, so an ASCII name is written and then replaced.
        name = f"常规赛：PALM{task}".encode("gbk" if number % 2 else "utf-8")
        stand_in = "Q" * len(name)
        files[f"task{number}.zip"] = zipped(under(stand_in, common | own)).replace(
            stand_in.encode(), name
        )
    return files


def palm_card(cases=PALM):
    """Pack the cases in the layout of the ctmedtech/PALM card."""
    files = {f"images/{c.split}/{c.id}.jpg": c.jpeg for c in cases}
    names = {
        "disc": "optic_disc_masks/{}",
        "atrophy": "lesion_masks/{}_atrophy",
        "detachment": "lesion_masks/detachment/{}",
    }
    for case in cases:
        for name in case.boxes:
            files[f"annotations/{names[name].format(case.id)}.png"] = case.mask(name, "PNG")
    return files | {
        "annotations/fovea_locations.csv": csv(
            [("image_id", "x", "y"), *((c.id, *c.fovea) for c in cases)]
        ),
        "labels.csv": csv([("image_id", "label"), *((c.id, c.label) for c in cases)]),
    }


def full_palm():
    """Return 1,200 tiny cases with the published counts of positive labels and of masks."""
    train = [
        f"{p}{n:04d}"
        for p, count in (("P", 213), ("H", 26), ("N", 161))
        for n in range(1, count + 1)
    ]
    splits = (train, *([f"{p}{n:04d}" for n in range(1, 401)] for p in "VT"))
    published = ((213, 381, 311, 12), (211, 379, 271, 6), (213, 384, 288, 6))
    return [
        Palm(
            id,
            int(index < positives),
            (3, 4),
            {
                n: (2, 2, 6, 6)
                for n, count in zip(("disc", "atrophy", "detachment"), masks, strict=True)
                if index < count
            },
            size=(8, 8),
        )
        for ids, (positives, *masks) in zip(splits, published, strict=True)
        for index, id in enumerate(ids)
    ]


CONTRACT = Contract(
    files=figshare,
    licence="cc0-1.0",
    columns={
        "image_id": TEXT,
        "image": PHOTOGRAPH,
        "disc_mask": MASK,
        "atrophy_mask": MASK,
        "detachment_mask": MASK,
        "has_disc_mask": FLAG,
        "has_atrophy_mask": FLAG,
        "has_detachment_mask": FLAG,
        "pm_label": INT,
        "fovea_x": FLOAT,
        "fovea_y": FLOAT,
        "fovea_visible": FLAG,
        "device": TEXT,
        "shooting_center": TEXT,
        "width": INT,
        "height": INT,
        "disc_fraction": FLOAT,
        "atrophy_fraction": FLOAT,
        "detachment_fraction": FLOAT,
        "id_prefix": TEXT,
    },
)
