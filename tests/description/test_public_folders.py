"""Whole public datasets also build correctly through `describe` and `build custom`.

EYESETS_PUBLIC names their folder. `helpers.PUBLIC` shows its layout.
"""

import hashlib
from csv import DictReader

import numpy as np
import pytest

import eyesets
from helpers import PUBLIC, cli, needs_public, pixels, write

pytestmark = [pytest.mark.real, needs_public]

LESIONS = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates", "optic_disc")
FOLDERS = {
    "drive/DRIVE": ({}, {"1st_manual": "manual1", "2nd_manual": "manual2", "fov": "fov"}, {}),
    "stare": ({}, {"labels_ah": "ah", "labels_vk": "vk"}, {}),
    "chase": ({}, {"1stho": "ho1", "2ndho": "ho2"}, {"patient_id": "child", "eye": "eye"}),
    "hrf": (
        {'# classes = ["dr", "g", "h"]': 'classes = ["h", "g", "dr"]'},
        {"manual1": "vessel", "fov": "fov"},
        {"kind_label": "label"},
    ),
    "idrid/A. Segmentation": (
        {"# missing = ": "missing = "},
        dict(zip(LESIONS, ("MA", "HE", "EX", "SE", "OD"), strict=True)),
        {},
    ),
    "idrid/B. Disease Grading": (
        {},
        {},
        {"retinopathy_grade_label": "dr_grade", "risk_of_macular_edema_label": "dme_risk"},
    ),
}
DIAGNOSES = {"healthy": "0", "glaucoma": "1", "diabetic_retinopathy": "2"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_masks_and_grades_equal_the_record(folder):
    (edits, masks, others), (name, _, part) = FOLDERS[folder], folder.partition("/")
    draft = eyesets.describe(PUBLIC / folder, out="draft.toml")
    text = draft.read_text(encoding="utf-8")
    for old, new in edits.items():
        text = text.replace(old, new)
    draft.write_text(f"strip_metadata = false\n{text}", encoding="utf-8")
    said = cli("build", "custom", PUBLIC / folder, "--description", draft)
    assert said.err == ""
    with (PUBLIC / f"{name}.csv").open(encoding="utf-8") as file:
        records = [record for record in DictReader(file) if record["file"].startswith(part)]
    found = {
        (split, id.removeprefix(f"{split}_")): (data, index)
        for split, data in eyesets.load("custom").items()
        for index, id in enumerate(data["image_id"])
    }
    assert len(found) == len(records)
    for record in records:
        split = {"all": "test", "training": "train"}.get(record["split"], record["split"])
        data, index = found[split, record["id"]]
        (row,) = data.with_format("arrow")[index].to_pylist()
        if name != "stare":  # Its PPM files are stored as PNG.
            assert hashlib.sha256(row["image"]["bytes"]).hexdigest() == record["sha256"]
        for target, header in masks.items():
            mask = row[f"{target}_mask"]
            area = str(np.count_nonzero(pixels(mask["bytes"]))) if mask else ""
            assert area == record[f"{header}_px"], (record["id"], target)
            assert name != "idrid" or row[f"has_{target}_mask"] is bool(mask)
        for column, header in others.items():
            assert str(row[column]) == DIAGNOSES.get(record[header], record[header])


def test_each_child_of_chase_is_in_one_drawn_split():
    lines = [
        'photographs = "Image_{child:2}{eye}.jpg"',
        "splits.shares = { train = 0.7, test = 0.3 }",
    ]
    toml = write("chase.toml", "\n".join(lines).encode())
    assert (
        'patient = "child"'
        in cli("build", "custom", PUBLIC / "chase", "--description", toml, status=1).err
    )
    eyesets.build("custom", PUBLIC / "chase", description=toml, patient="child")
    cases = eyesets.table("custom")
    splits = cases.groupby(cases.image_id.str[6:8]).split.agg(set)
    assert (len(splits), set(map(len, splits)), set(cases.split)) == (14, {1}, {"train", "test"})
