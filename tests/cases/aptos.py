"""The columns of APTOS."""

from cases.contract import DR_GRADE, Contract, columns

CONTRACT = Contract(licence="other", columns=columns(dr_grade=DR_GRADE))
