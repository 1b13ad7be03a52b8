"""Draws plain folders at random: ordinary ones, and ones with something doubtful in them."""

import random

from cases.clinic import CUP, DISC, SIZE, png, shots
from cases.pictures import rectangle
from helpers import csv, encode

SPLIT_FOLDERS = [
    [""],
    [""],
    ["train/", "test/"],
    ["Training Set/", "val/"],
    ["a. Training Set/", "b. Testing Set/"],
]
CLUTTER = {
    "README.md": b"# Photographs",
    "notes.txt": b"Taken in May.",
    "prices.csv": b"item,price\nlens,5",
    "assets/logo.gif": encode(rectangle(SIZE, CUP), "GIF"),
    "consent form.pdf": b"%PDF-1.4",
    "Thumbs.db": b"\0",
    "scripts/train.py": b"print()",
}


def drawn_folder(seed):
    """Return the files of a folder, the flags of its build, and whether it is an ordinary one."""
    draw = random.Random(seed)
    splits, has_classes = draw.choice(SPLIT_FOLDERS), draw.random() < 0.35
    places = (
        ["normal/", "glaucoma/", "cataract/"] if has_classes else [draw.choice(["images/", ""])]
    )
    name = draw.choice(["{:04d}", "IMG_{:04d}", "eye {}", "x{}.0", "ü[{}]"])
    starts_again = draw.random() < 0.3 and not has_classes
    cases = [
        (split, draw.choice(places) if n > 2 else places[n % len(places)], name.format(number))
        for turn, split in enumerate(splits)
        for n in range(4)
        for number in [n + 1 + (0 if starts_again else 10 * turn)]
    ]
    paths = [f"{''.join(case)}.{draw.choice(['jpg', 'jpg', 'JPG', 'png'])}" for case in cases]
    files, flags = shots(*paths), []
    for target in draw.sample(["disc", "lesion"], draw.randint(0, 2)):
        folder = draw.choice(["{s}{t}_masks/", "{t}_masks/{s}", "{s}{t} masks/"])
        ending = draw.choice(["", "", "_mask"])
        for split, _, stem in draw.sample(cases, len(cases) - 1):
            files[f"{folder.format(s=split, t=target)}{stem}{ending}.png"] = png(DISC)
    if not has_classes and draw.random() < 0.8:
        label, words = draw.choice(["label", "Grade"]), draw.choice([(0, 1, 2), ("normal", "ill")])
        flags = ["--label", label] * (label == "Grade" and draw.random() < 0.6)
        fovea = ["fovea_x", "fovea_y"] * draw.randint(0, 1)
        rows = {
            path: [words[n % len(words)], 40 + n, *[9 + n] * len(fovea)]
            for n, path in enumerate(paths)
        }
        for split in draw.choice([splits, [""]]):
            own = ([p.removeprefix(split), *row] for p, row in rows.items() if p.startswith(split))
            sheet = f"{split}{draw.choice(['metadata', 'labels'])}.csv"
            files[sheet] = csv([["file_name", label, "age", *fovea], *own])
    files |= {path: CLUTTER[path] for path in draw.sample(sorted(CLUTTER), draw.randint(0, 4))}
    if is_ordinary := draw.random() < 0.7:
        return files, flags, is_ordinary
    split, place, stem = cases[0]
    doubts = [
        {f"{split}drawings/{stem}.png": png(CUP)},
        {f"{split}{place}{stem}_vessels.png": png(CUP)},
        {"grades.csv": csv([["photo", "DR"], *([p, n % 2] for n, p in enumerate(paths))])},
        shots("chart.jpg"),
        {"backup.7z": b"7z"},
    ]
    return files | draw.choice(doubts), flags, is_ordinary
