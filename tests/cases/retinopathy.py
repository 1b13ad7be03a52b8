"""A synthetic retinopathy study with five grades, and the probabilities of two models."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from cases.pictures import photograph
from helpers import write_tree

PROBABILITIES = [f"prob_{grade}" for grade in range(5)]
DESCRIPTION = b"""photographs = "images/{id}.jpg"
[sheet]
files = "metadata.csv"
[labels.dr]
classes = [0, 1, 2, 3, 4]
"""


@cache
def photographs(patients=150):
    """Return a row for each eye. The first third is for validation. A few have no grade."""
    random = np.random.RandomState(3)
    severity = 0.8 * random.randn(patients).repeat(2) + 0.6 * random.randn(2 * patients)
    grades = np.searchsorted([0.1, 0.5, 1.2, 1.7], severity)
    numbers = np.arange(patients).repeat(2)
    return pd.DataFrame(
        {
            "image_id": [f"p{n:03d}{side}" for n in range(patients) for side in "LR"],
            "split": np.where(numbers < patients // 3, "validation", "test"),
            "patient_id": [f"p{n:03d}" for n in numbers],
            "eye": ["L", "R"] * patients,
            "site": np.where(numbers % 2, "south", "north"),
            "dr": pd.array(np.where(random.rand(2 * patients) < 0.03, None, grades), "Int64"),
            "severity": severity,
        }
    )


def source(folder, rows=None, description=DESCRIPTION):
    rows = photographs() if rows is None else rows
    files = {f"images/{id}.jpg": photograph(id, (24, 24)) for id in rows.image_id}
    sheet = rows.drop(columns="severity", errors="ignore").to_csv(index=False).encode()
    return write_tree(folder, files | {"metadata.csv": sheet, "dataset.toml": description})


def predicted(split, model="vit", seed=0):
    """Return the split's rows with a model's probabilities, which are whole ten-thousandths."""
    rows, noise = photographs().copy(), {"resnet": 0.8, "vit": 0.45}[model]
    random = np.random.RandomState([seed, len(model)])
    seen = rows.severity.to_numpy() + noise * random.randn(len(rows))
    logits = -((seen[:, None] - [-0.6, 0.3, 0.85, 1.45, 2.1]) ** 2) / (2 * noise**2)
    rows[PROBABILITIES] = softmax(logits + np.log([8, 2, 2, 1, 1]), axis=1).round(4)
    rows["risk"] = rows[PROBABILITIES[2:]].sum(axis=1).round(4).clip(upper=1)
    return rows if split == "all" else rows[rows.split == split]


def sheet(path, rows, columns=PROBABILITIES):
    rows[["image_id", *columns]].to_csv(path, index=False)
    return path
