"""Synthetic cases with the file names of CHASE_DB1."""

from PIL import Image

from cases.contract import TEXT, Contract, columns, masks
from cases.pictures import photograph, rectangle
from helpers import encode

SIZE, FIRST, SECOND = (50, 48), (10, 5, 14, 45), (12, 5, 16, 45)


def flat(children=(1, 2, 11)):
    files = {}
    for id in (f"Image_{child:02d}{eye}" for child in children for eye in "LR"):
        files[f"{id}.jpg"] = photograph(id, SIZE)
        for observer, box in (("1stHO", FIRST), ("2ndHO", SECOND)):
            one_bit = Image.fromarray(rectangle(SIZE, box) > 0)
            files[f"{id}_{observer}.png"] = encode(one_bit, "PNG")
    return files


CONTRACT = Contract(
    files=flat,
    licence="cc-by-4.0",
    columns=columns(**masks("vessel", "second_vessel"), patient_id=TEXT, eye=TEXT),
)
