"""A synthetic registry with all that trips a report: odd classes, gaps, spans and short ids."""

from functools import cache

import numpy as np
import pandas as pd

from cases.pictures import photograph, rectangle
from helpers import encode, write_tree

SIZE = 48, 48
KINDS = [
    "unknown",
    "unlabelled",
    "年龄相关性黄斑变性伴脉络膜新生血管及视网膜下出血和浆液性色素上皮脱离与地图样萎缩",
]
DESCRIPTION = f"""photographs = "images/{{id}}.jpg"
patient = "patient_id"
ids = "file names"
keep = ["patient_id"]
[sheet]
files = "metadata.csv"
[labels.glaucoma]
column = "glaucoma"
classes = [0, 1]
[labels.kind]
column = "kind"
classes = {KINDS}
ordered = false
[masks.disc]
files = "discs/{{id}}.png"
missing = "negative"
""".encode()


@cache
def eyes():
    """Return a row for each eye. The patients count down, so that 10 comes before 1."""
    random, numbers = np.random.RandomState(1), np.arange(75, 0, -1).repeat(2)
    count = len(numbers)
    truth, ages = random.rand(count) < 0.4, random.randint(35, 96, count)
    return pd.DataFrame(
        {
            "image_id": [f"e{n:03d}" for n in range(count)],
            "split": np.where(numbers % 3, "test", "train"),
            "patient_id": numbers,
            "glaucoma": pd.array(np.where(random.rand(count) < 0.1, None, truth * 1), "Int64"),
            "kind": random.choice([*KINDS, ""], count),
            "site": random.choice(["north", "south", "unknown", ""], count, p=[0.4, 0.4, 0.1, 0.1]),
            "age": np.where(ages >= 90, "90+", ages.astype(str)),
            "year": random.randint(2019, 2022, count),
            "iop": np.r_[30.99, (10 + 20 * random.rand(count - 1)).round(2)],
            "glaucoma_risk": (0.25 * truth + 0.75 * random.rand(count)).round(2),
            "kind_pred": random.choice(KINDS, count),
        }
    )


def source(folder):
    """The first photograph of train is also in test."""
    rows, files = eyes(), {"dataset.toml": DESCRIPTION}
    for n, id in enumerate(rows.image_id):
        files[f"images/{id}.jpg"] = photograph("e000" if id == "e002" else id, SIZE)
        if n % 4:
            files[f"discs/{id}.png"] = encode(rectangle(SIZE, (9, 9, 20 + n % 9, 24)), "PNG")
    sheet = rows.drop(columns=["glaucoma_risk", "kind_pred"]).to_csv(index=False)
    return write_tree(folder, files | {"metadata.csv": sheet.encode()})


def predictions(path):
    scored = eyes()[eyes().split == "test"]
    scored[["image_id", "glaucoma_risk", "kind_pred"]].to_csv(path, index=False)
    return path
