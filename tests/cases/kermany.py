"""The columns of Kermany's B-scans."""

from datasets import ClassLabel, Image

from cases.contract import TEXT, Contract, columns

DIAGNOSIS = ClassLabel(names=["CNV", "DME", "DRUSEN", "NORMAL"])
CONTRACT = Contract(
    licence="cc-by-4.0", columns=columns(image=Image(), diagnosis_label=DIAGNOSIS, patient_id=TEXT)
)
