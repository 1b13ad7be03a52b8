"""A dataset like IDRiD and its builder: two labels, two points, and ids that repeat by split."""

import eyesets.builder as eb
from cases.pictures import photograph, rectangle
from helpers import csv, encode

SIZE, LESION, FIELD = (80, 40), (30, 10, 50, 20), (20, 2, 40, 38)
FOLDERS = {"train": "Training", "test": "Testing"}
# Each (split, file stem) has a DR grade, a DME label, the disc's centre and the fovea.
TRUTH = {
    ("train", "eye_001"): (0, 0, (25, 20), (50, 22)),
    ("train", "eye_002"): (4, 1, (55, 18), (30, 21)),
    ("train", "eye_003"): (2, 1, (26, 19), (51, 20)),
    ("train", "eye_004"): (0, 0, (54, 20), (29, 23)),
    ("test", "eye_001"): (3, 1, (24, 21), (49, 19)),
    ("test", "eye_002"): (0, 0, (56, 17), (31, 24)),
    ("test", "eye_003"): (1, 0, (27, 22), (52, 18)),
}


class Graded(eb.FundusBuilder):
    NAME = "graded-eyes"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        eb.Column("dr_grade", "int8", "", eb.Role.LABEL, True, tuple("01234")),
        eb.Column("dme_label", "class", "", eb.Role.LABEL, True, ("none", "oedema")),
        *eb.point_columns("disc", "fovea"),
        *eb.mask_columns(exudate_mask="", fov_mask="", region="fov_mask"),
    )

    def cases(self, files):
        for photo in files.find("{split}/images/{id}.jpg"):
            row = files.row(photo, "{split}/grades.csv", "Image name")
            yield eb.CaseFiles(
                id=photo.stem,
                split=photo.fields["split"],
                photograph=photo,
                masks={
                    "exudate_mask": files.partner(photo, "{split}/output/{id}_EX.*"),
                    "fov_mask": files.partner(photo, "{split}/roi/{id}.gif"),
                },
                absent=["exudate_mask"],
                values={
                    "dr_grade": row["Retinopathy grade"],
                    "dme_label": row["Risk of oedema"],
                    "disc": (row["OD X"], row["OD Y"]),
                    "fovea": (row["Fovea X"], row["Fovea Y"]),
                },
            )


def graded(truth=TRUTH):
    header = ("Image name", "Retinopathy grade", "Risk of oedema ", "OD X", "OD Y")
    files = {}
    for split, folder in FOLDERS.items():
        rows = [(*header, "Fovea X", "Fovea Y", "", "")]
        for (_, id), (dr, dme, disc, fovea) in (i for i in truth.items() if i[0][0] == split):
            rows.append((id, dr, dme, *disc, *fovea))
            files[f"{folder}/images/{id}.jpg"] = photograph(split + id, SIZE)
            files[f"{folder}/roi/{id}.gif"] = encode(rectangle(SIZE, FIELD), "GIF")
            if dr:
                files[f"{folder}/output/{id}_EX.tif"] = encode(rectangle(SIZE, LESION), "TIFF")
        files[f"{folder}/grades.csv"] = csv([*rows, [""] * 9])
    return files
