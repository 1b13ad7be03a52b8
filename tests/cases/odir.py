"""The columns of ODIR-5K."""

from cases.contract import FLOAT, INT, TEXT, Contract, columns

NAMES = "normal diabetes glaucoma cataract amd hypertension myopia other"
LABELS = [f"{name}_label" for name in NAMES.split()]

CONTRACT = Contract(
    licence="other",
    columns=columns(
        **dict.fromkeys(LABELS, INT), keywords=TEXT, patient_id=TEXT, eye=TEXT, age=FLOAT, sex=TEXT
    ),
)
