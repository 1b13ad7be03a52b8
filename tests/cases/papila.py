from datasets import ClassLabel

from cases.contract import FLOAT, TEXT, Contract, columns, masks

MEASUREMENTS = [
    *("age", "gender_code", "dioptre_1", "dioptre_2", "astigmatism", "lens_code"),
    *("iop_pneumatic", "iop_perkins", "pachymetry", "axial_length", "mean_deviation"),
]
CONTRACT = Contract(
    licence="gpl-3.0",
    columns=columns(
        glaucoma_label=ClassLabel(names=["healthy", "glaucoma", "suspect"]),
        **masks("disc", "cup", "second_disc", "second_cup"),
        patient_id=TEXT,
        eye=TEXT,
        **dict.fromkeys(MEASUREMENTS, FLOAT),
    )
    | {"vcdr": FLOAT},
    description="""\
photographs = "*/FundusImages/RET{patient:3}{eye}.jpg"
patient = "patient"

[[sheet]]
files = "*/ClinicalData/patient_data_{eye}.xlsx"
match = { patient = "ID" }

[labels.glaucoma]
column = "Diagnosis"
classes = [0, 1, 2]
names = ["healthy", "glaucoma", "suspect"]
ordered = false

[masks.disc]
files = "*/ExpertsSegmentations/Contours/{id}_disc_exp1.txt"

[masks.cup]
files = "*/ExpertsSegmentations/Contours/{id}_cup_exp1.txt"

[masks.second_disc]
files = "*/ExpertsSegmentations/Contours/{id}_disc_exp2.txt"
observer_of = "disc"

[masks.second_cup]
files = "*/ExpertsSegmentations/Contours/{id}_cup_exp2.txt"
observer_of = "cup"
""",
)
