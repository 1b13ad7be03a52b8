from cases.contract import Contract, columns, masks

CONTRACT = Contract(
    licence="other",
    columns=columns(**masks("artery", "vein", "vessel")),
    description="""\
photographs = "AV_groundTruth/{split}/images/{id}.tif"

[masks.artery]
files = "AV_groundTruth/{split}/av/{id}.png"
values = ["#ff0000", "#00ff00"]  # red arteries, and green crossings

[masks.vein]
files = "AV_groundTruth/{split}/av/{id}.png"
values = ["#0000ff", "#00ff00"]  # blue veins, and green crossings

[masks.vessel]
files = "AV_groundTruth/{split}/vessel/{id}.png"
""",
)
