from cases.contract import FLOAT, INT, Contract, columns, masks

CONTRACT = Contract(
    licence="other",
    columns=columns(glaucoma_label=INT, **masks("disc", "cup")) | {"vcdr": FLOAT},
    description="""\
photographs = "Drishti-GS1_files/{split}/Images/drishtiGS_{id}.png"

[sheet]
files = "Drishti-GS1_files/Training/GT/Notching*.xlsx"
worksheet = "Sheet1"
photograph = "IMAGE NUMBER"

[labels.glaucoma]
column = "Normal/Glaucomal"
classes = ["N", "G"]
names = ["non-glaucoma", "glaucoma"]

[masks.disc]
files = "Drishti-GS1_files/{split}/*GT/*/SoftMap/drishtiGS_{id}_ODsegSoftmap.png"
threshold = 191  # at least three of the four experts

[masks.cup]
files = "Drishti-GS1_files/{split}/*GT/*/SoftMap/drishtiGS_{id}_cupsegSoftmap.png"
threshold = 191
""",
)
