"""The columns of DDR."""

from cases.contract import DR_GRADE, INT, Contract, columns

CONTRACT = Contract(licence="other", columns=columns(dr_grade=DR_GRADE, gradable_label=INT))
