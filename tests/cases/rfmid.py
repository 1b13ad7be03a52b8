"""The columns of RFMiD."""

from cases.contract import INT, Contract, columns

CODES = """dr armd mh dn mya brvo tsln erm ls ms csr odc crvo tv ah odp ode st aion pt rt rs crs edn
rpec mhl rp cws cb odpm prh mnf hr crao td cme ptcr cf vh mca vs brao plq hped cl"""

CONTRACT = Contract(
    licence="cc-by-4.0",
    columns=columns(disease_label=INT, **{f"{code}_label": INT for code in CODES.split()}),
)
