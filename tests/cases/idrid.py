"""Synthetic cases with the file names of IDRiD's parts B (grading) and C (localization)."""

from datasets import ClassLabel

from cases.contract import FLOAT, Contract, columns
from cases.pictures import photograph
from helpers import csv

SIZE = (60, 40)
GRADES = {"Training": [(0, 0), (3, 2), (4, 1)], "Testing": [(2, 1), (1, 0), (0, 0), (4, 2)]}
B, C = "B. Disease Grading", "C. Localization"


def sheet(header, rows):
    """Return a CSV with empty columns and rows of bare commas, as IDRiD's own sheets have."""
    return csv([[*row, "", ""] for row in (header, *rows, ("", "", ""), ("", "", ""))], end="\r\n")


def parts(grades=GRADES):
    """Case n has its disc at (10 + n % 9, 20). The fovea is at (30, 11), or (30, 12) in test."""
    files = {}
    for letter, (split, pairs) in zip("ab", grades.items(), strict=True):
        ids = [f"IDRiD_{n:03d}" for n in range(1, len(pairs) + 1)]
        for id in ids:
            folder = f"{B}/1. Original Images/{letter}. {split} Set"
            files[f"{folder}/{id}.jpg"] = photograph(split + id, SIZE)
        files[f"{B}/2. Groundtruths/{letter}. IDRiD_Disease Grading_{split} Labels.csv"] = sheet(
            ["Image name", "Retinopathy grade", "Risk of macular edema "],
            [(id, *pair) for id, pair in zip(ids, pairs, strict=True)],
        )
        header, folder = ["Image No", "X- Coordinate", "Y - Coordinate"], f"{C}/2. Groundtruths"
        files[f"{folder}/1. Disc/{letter}. IDRiD_OD_Center_{split} Set_Markups.csv"] = sheet(
            header, [(id, 10 + int(id[-3:]) % 9, 20) for id in reversed(ids)]
        )
        files[f"{folder}/2. Fovea/IDRiD_Fovea_Center_{split} Set_Markups.csv"] = sheet(
            header, [(id, 30, 11 + (letter == "b")) for id in ids]
        )
    return files


CONTRACT = Contract(
    files=parts,
    licence="cc-by-4.0",
    columns=columns(
        dr_grade=ClassLabel(names=["0", "1", "2", "3", "4"]),
        dme_grade=ClassLabel(names=["0", "1", "2"]),
        **dict.fromkeys(("disc_x", "disc_y", "fovea_x", "fovea_y"), FLOAT),
    ),
)
