"""The columns of DeepDRiD."""

from datasets import ClassLabel

from cases.contract import DR_GRADE, INT, TEXT, Contract, columns

MARKS = ["1", "4", "6", "8", "10"]

CONTRACT = Contract(
    licence="cc-by-sa-4.0",
    columns=columns(
        dr_grade=DR_GRADE,
        quality_label=INT,
        clarity_grade=ClassLabel(names=MARKS),
        field_definition_grade=ClassLabel(names=MARKS),
        artifact_grade=ClassLabel(names=["0", *MARKS]),
        patient_id=TEXT,
        eye=TEXT,
        view=INT,
    ),
)
