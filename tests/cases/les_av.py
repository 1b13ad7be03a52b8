from datasets import ClassLabel

from cases.contract import TEXT, Contract, columns, masks

CONTRACT = Contract(
    licence="other",
    columns=columns(
        diagnosis_label=ClassLabel(names=["normal", "NTG", "POAG"]),
        **masks("artery", "vein", "vessel", "fov"),
        eye=TEXT,
    ),
    description="""\
photographs = "LES-AV/images/{id}.png"
ignore = ["LES-AV/arteries-and-veins"]

[sheet]
files = "LES-AV/Data.xlsx"
photograph = "Identifier"

[labels.diagnosis]
column = "Diagnosis5"
classes = ["normal", "NTG", "POAG"]

[masks.artery]
files = "LES-AV/arteries/{id}.png"

[masks.vein]
files = "LES-AV/veins/{id}.png"

[masks.vessel]
files = "LES-AV/vessel-segmentations/{id}.png"

[masks.fov]
files = "LES-AV/masks/{id}_mask.gif"
region = true
""",
)
