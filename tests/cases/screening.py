"""A synthetic screening clinic with both eyes of each patient, and the risks of two models."""

from dataclasses import dataclass

import numpy as np

from cases.pictures import photograph
from helpers import csv, write, write_tree

HEADER = ("file_name", "split", "patient_id", "Glaucoma", "site", "age", "camera")


@dataclass(frozen=True)
class Eye:
    id: str
    split: str
    patient: str
    label: int
    site: str
    age: str
    camera: int
    resnet: float
    vit: float


def eyes(patients=90):
    """The first third is for validation. A patient's eyes have one label, and similar risks."""
    random, found = np.random.RandomState(5), []
    for n in range(patients):
        label, age, shared = int(random.rand() < 0.4), random.randint(45, 95), random.randn(2)
        for side in "LR":
            logits = np.array([1.3, 2.0]) * (label - 0.5) + shared + 0.4 * random.randn(2)
            found.append(
                Eye(
                    f"eye{n:03d}{side}",
                    "validation" if n < patients // 3 else "test",
                    f"MRN-{n + 100}",
                    label,
                    ("north", "south")[n % 2],
                    "90+" if age >= 90 else str(age),
                    100 + n % 15,
                    *np.round(1 / (1 + np.exp(-logits)), 3).tolist(),
                )
            )
    return found


def split(name):
    return [eye for eye in eyes() if eye.split == name]


def arrays(cases, *names):
    return [np.array([getattr(eye, name) for eye in cases]) for name in names]


def source(cases, folder="source"):
    rows = [(e.id, e.split, e.patient, e.label, e.site, e.age, e.camera) for e in cases]
    files = {f"images/{e.id}.jpg": photograph(e.id, (24, 24)) for e in cases}
    return write_tree(folder, files | {"metadata.csv": csv([HEADER, *rows])})


def risks(path, cases, model, header="prob_glaucoma"):
    return write(path, csv([("file_name", header), *((e.id, getattr(e, model)) for e in cases)]))
