"""Kermany's copies give the right B-scans, classes and patients at each trap on its card."""

from collections import Counter
from pathlib import Path

import pytest

import eyesets
from eyesets.synthetic import b_scans
from helpers import (
    PUBLIC,
    built,
    cli,
    faults,
    loaded,
    needs_public,
    under,
    write,
    write_tree,
    zipped,
)


def scans(top, **names):
    paths = (f"{top}/{s}/{n.split('-')[0]}/{n}.jpeg" for s in names for n in names[s].split())
    return {path: next(b_scans(path, (1, 32, 48))) for path in paths}


VERSION_3 = {
    **scans("CellData/OCT", train="CNV-11-1 NORMAL-12-1", test="DME-13-1 DRUSEN-13-1"),
    **scans("CellData/chest_xray", train="NORMAL-77-1", test="NORMAL-13-2"),
    "CellData/code/retrain.py": b"print()",
}
VERSION_2 = scans("OCT2017", train="CNV-11-1 DME-21-1", test="DME-13-1 DRUSEN-22-1")
KAGGLE = scans("OCT2017 ", train="CNV-11-1 DME-21-1", val="DRUSEN-22-1", test="DME-13-1")


def test_version_3_has_no_chest_x_rays_and_knows_a_patient_by_the_number_alone():
    said = cli("build", "kermany", write_tree("source", VERSION_3), "--partial")
    rows = loaded("kermany")
    assert {id: (r["split"], r["diagnosis_label"], r["patient_id"]) for id, r in rows.items()} == {
        "CNV-11-1": ("train", 0, "11"),
        "NORMAL-12-1": ("train", 3, "12"),
        "DME-13-1": ("test", 1, "13"),
        "DRUSEN-13-1": ("test", 2, "13"),
    }
    assert (said.err, "Another copy" in said.out, "chest X-rays" in said.out) == ("", False, True)


@pytest.mark.parametrize(
    ("files", "name", "split"),
    [
        (VERSION_2, "version 2", "test"),
        (KAGGLE | under("oct2017/", KAGGLE), "the copy kermany2018 on Kaggle", "validation"),
    ],
)
def test_another_copy_is_built_as_what_it_is(files, name, split):
    rows = built("kermany", files)
    assert (len(rows), rows["DRUSEN-22-1"]["split"]) == (4, split)
    assert f"**Another copy.** This is {name}." in Path("out/README.md").read_text("utf-8")


@pytest.mark.parametrize(("best", "others"), [(VERSION_3, VERSION_2 | KAGGLE), (VERSION_2, KAGGLE)])
def test_copies_are_never_mixed(best, others):
    rows = built("kermany", best | others)
    assert {row["image"] for row in rows.values()} == {best[p] for p in best if "/OCT" in f"/{p}"}


def test_a_folder_that_is_no_class_stops_the_build():
    files = VERSION_2 | scans("OCT2017", test="AMD-5-1")
    assert list(faults("kermany", files)) == ["bad-value"]


def test_a_copy_without_train_needs_partial():
    source = write_tree("source", scans("OCT2017", test="DME-13-1"))
    (problem,) = cli("build", "kermany", source, status=1).problems
    assert (problem.code, "108309" in problem.cause) == ("counts-differ", True)


@pytest.mark.large
@pytest.mark.parametrize(("normal", "stops"), [(26315, False), (51140, False), (26314, True)])
def test_either_version_is_complete_with_its_own_counts(normal, stops):
    sizes = {"CNV": 37205, "DME": 11348, "DRUSEN": 8616, "NORMAL": normal}
    files = {
        f"OCT2017/{split}/{name}/{name}-{patient}-{n}.jpeg": b""
        for name, size in sizes.items()
        for split, patient, count in (("train", 1, size), ("test", 2, 250))
        for n in range(count)
    }
    plan = eyesets.build("kermany", write("OCT2017.zip", zipped(files)), dry_run=True)
    assert bool(plan.problems) == stops


def test_the_patients_that_splits_share_are_counted_in_the_copy_that_is_built():
    test = "CNV-1-1 DME-1-2 DME-2-1 CNV-3-1 CNV-3-2 CNV-4-1 CNV-5-1 CNV-6-1"
    files = scans("OCT2017 ", train="CNV-1-1 CNV-1-3 NORMAL-2-1 CNV-9-1", val="CNV-8-1", test=test)
    said = cli("build", "kermany", write_tree("source", files), "--partial")
    told = "The test split shares 2 patients with train. That affects 3 of its 8 B-scans (37.5%)"
    assert (told in said.err, "validation split" in said.err) == (True, False)
    assert told in Path("kermany/README.md").read_text("utf-8")
    assert {"train_CNV-1-1", "test_CNV-1-1"} < loaded("kermany").keys()


@pytest.mark.real
@needs_public
def test_the_real_test_split_has_633_patients_and_no_fold_parts_one():
    assert cli("build", "kermany", PUBLIC / "kermany", "--partial").err == ""
    test = eyesets.load("kermany", split="test")
    assert Counter(test["diagnosis_label"]) == dict.fromkeys(range(4), 250)
    assert Counter(test["width"]) == {512: 769, 768: 230, 1536: 1}
    assert len(set(test["patient_id"])) == 633
    held_out = []
    for fold in eyesets.folds(test, 5):
        train, rest = ({id.split("-")[1] for id in part["image_id"]} for part in fold)
        assert (train & rest, len(train | rest)) == (set(), 633)
        held_out += rest
    assert len(held_out) == 633
