"""The columns of EyePACS."""

from cases.contract import DR_GRADE, TEXT, Contract, columns

CONTRACT = Contract(licence="other", columns=columns(dr_grade=DR_GRADE, patient_id=TEXT, eye=TEXT))
