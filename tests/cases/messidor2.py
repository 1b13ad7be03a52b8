"""The columns of Messidor-2."""

from cases.contract import DR_GRADE, INT, TEXT, Contract, columns

CONTRACT = Contract(
    licence="other",
    columns=columns(
        dr_grade=DR_GRADE, dme_label=INT, gradable_label=INT, patient_id=TEXT, eye=TEXT
    ),
)
