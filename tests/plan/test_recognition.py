"""A build finds a dataset's files among unrelated ones, and says which files it passed over."""

import hashlib
import json
import os
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cases import clutter
from cases.clutter import BY_PRODUCTS, SIBLINGS, UNRELATED
from cases.gamma import (
    GAMMA,
    Gamma,
    fovea_sheet,
    gamma_a,
    gamma_b,
    gamma_c,
    gamma_d,
    gamma_e,
    training_data,
)
from cases.palm import PALM, Palm, baidu_2021, challenge_2019, figshare, full_palm, palm_card
from cases.pictures import photograph, photographs_in
from eyesets.builder import Sibling
from helpers import (
    cli,
    faults,
    loaded,
    places,
    read,
    snapshot,
    under,
    without,
    write,
    write_tree,
    zipped,
)
from palm.builder import Palm as PalmBuilder

RELEASES = {
    **dict.fromkeys((figshare, challenge_2019, baidu_2021, palm_card), "palm"),
    **dict.fromkeys((gamma_a, gamma_b, gamma_c, gamma_d, gamma_e), "gamma"),
}
CLUTTER = SIBLINGS | BY_PRODUCTS | UNRELATED


def rows_of(name, files):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return read(name, write_tree(Path(folder, "Downloads"), files))


@cache
def alone(pack):
    return rows_of(RELEASES[pack], pack())


@pytest.mark.parametrize("pack", RELEASES, ids=lambda pack: pack.__name__)
def test_all_the_clutter_at_once_changes_no_row(pack):
    files = {name: content for item in CLUTTER.values() for name, content in item.items()}
    assert rows_of(RELEASES[pack], files | pack()) == alone(pack)


@settings(max_examples=40, phases=[Phase.generate])
@given(st.sampled_from(list(RELEASES)), st.data())
def test_clutter_anywhere_beside_any_release_changes_no_row(pack, data):
    files = pack()
    folders = sorted({folder.as_posix() for name in files for folder in Path(name).parents})
    for kind in data.draw(st.lists(st.sampled_from(sorted(CLUTTER)), min_size=1, max_size=4)):
        place = Path(data.draw(st.sampled_from([*folders, "stuff", "stuff/old"])))
        added = {(place / name).as_posix(): content for name, content in CLUTTER[kind].items()}
        if data.draw(st.booleans()):
            added = {(place / f"{len(files)}.zip").as_posix(): zipped(CLUTTER[kind])}
        files = added | files
    assert rows_of(RELEASES[pack], files) == alone(pack)


@pytest.mark.parametrize("kind", SIBLINGS)
def test_a_similar_dataset_alone_is_refused(kind):
    assert faults("palm", SIBLINGS[kind]) == {"nothing-found": "source"}


def test_a_refuge_photograph_among_palms_is_refused():
    files, path = figshare(full_palm()[400:410]), "PALM/Validation/Images/V0007.jpg"
    files[path] = photograph("theirs", (1634, 1634))
    assert faults("palm", files) == {"other-dataset": f"source: {path}"}


def test_a_sibling_in_the_folders_of_a_release_is_known_by_its_size_or_hash(monkeypatch):
    refuge2 = under("a", figshare([Palm("V0001", 1, (5, 5), size=(1940, 1940))]))
    adam = under("b", figshare([twin := replace(PALM[5], twin_of="ADAM")]))
    known = Sibling("ADAM", fingerprints=(hashlib.sha256(twin.jpeg).hexdigest()[:16],))
    monkeypatch.setattr(PalmBuilder, "SIBLINGS", (*PalmBuilder.SIBLINGS, known))
    said = cli("build", "palm", write_tree("s", figshare() | refuge2 | adam), "--partial").out
    assert read("palm", "s") == alone(figshare)
    assert "REFUGE2's data, and not PALM's" in said
    assert "ADAM's data, and not PALM's" in said


def test_a_resized_copy_of_a_release_is_used_only_if_it_is_alone_or_named():
    train = [replace(case, size=(1444, 1444)) for case in PALM[:2]]
    source = write_tree("s", figshare(train) | under("small", figshare(PALM[:2] + PALM[4:6])))
    assert {id: row["width"] for id, row in read("palm", source).items()} == {
        "H0001": 1444,
        "N0001": 1444,
    }
    assert len(read("palm", "s/small")) == 4
    said = cli("build", "palm", "s/PALM", "s/small", "--partial", status=1)
    assert "copies-differ" in places(said)


def halves(files):
    return (dict(list(files.items())[start::2]) for start in (0, 1))


def renamed(files, old, new):
    return {name.replace(old, new): content for name, content in files.items()}


COPIES = {
    "doubled": under("PALM/PALM", figshare()),
    "no wrapper": renamed(figshare(), "PALM/", ""),
    "downloaded twice": {"PALM.zip": zipped(figshare()), "PALM (1).zip": zipped(figshare())},
    "a second file": figshare() | {"PALM/Training/Images/H0001 (1).jpg": PALM[1].jpeg},
    "only the second file": renamed(figshare(), "H0001.bmp", "H0001 (1).bmp"),
    "Drive parts": {
        f"PALM-20240101T1Z-00{n}.zip": zipped(h) for n, h in enumerate(halves(figshare()))
    },
    "unpacked parts": {
        k: v for n, h in enumerate(halves(figshare())) for k, v in under(f"part{n}", h).items()
    },
    "a folder parted by Drive": renamed(
        figshare(),
        "PALM/Training/Lesion Masks/Atrophy/P0002",
        "Lesion Masks-20240101T000000Z-002/Lesion Masks/Atrophy/P0002",
    ),
    "a folder from Drive": renamed(figshare(), "Images/", "Images-20240101T000000Z-1-001/Images/"),
    "a doubled folder": renamed(figshare(), "Disc Masks/N0001", "Disc Masks/Disc Masks/N0001"),
    "masks apart": {
        "a.zip": zipped(without(figshare(), "Masks")),
        "b.zip": zipped(without(figshare(), "Images")),
    },
    "in a project": under("myopia_prediction/results", figshare()),
    "alone among processed data": under("processed", figshare()),
    "among illustrations": under("illustrations", figshare()),
    "at Adam's": under("adam/glaucoma", figshare()),
    "other separators": renamed(figshare(), " ", "_"),
    "a loose rival": figshare()
    | {"mine.csv": b"imgName,Label\nV0001,1", "x/V0001.jpg": PALM[0].jpeg},
}


@pytest.mark.parametrize("copy", COPIES)
def test_rearranged_copies_give_the_same_rows(copy):
    assert rows_of("palm", COPIES[copy]) == alone(figshare)


def test_a_sheet_outside_a_release_is_read_only_if_it_is_named():
    source = write_tree("refuge/predictions/data", gamma_a())
    extra = write(source / "my.csv", b"data,grade\n0101,1\n0102,0")
    assert "my.csv. To use a sheet from outside" in cli("build", "gamma", source, "--partial").err
    assert loaded("gamma")["0101"]["grade"] is None
    said = cli("build", "gamma", source, extra, "--partial")
    assert loaded("gamma")["0101"]["grade"] == 1
    assert "validation grade my.csv (data, grade), loose" in " ".join(said.out.split())
    assert "my.csv" not in said.err


def test_a_named_sheet_must_agree_with_the_release():
    mine = write("mine.csv", b"imgName,Label\nV0001,1")
    place = "source: PALM/Validation/Classification Labels.xlsx, row 2"
    assert faults("palm", figshare(), mine) == {"rows-differ": place}


@pytest.mark.parametrize("pack", [baidu_2021, gamma_a], ids=lambda pack: pack.__name__)
def test_a_shell_wildcard_brings_in_no_submission_sibling_or_unrelated_sheet(pack):
    kinds = ("a submission", "ADAM's sheet", "REFUGE's zips", "a Kaggle table", "many cases")
    files = {name: content for kind in kinds for name, content in CLUTTER[kind].items()}
    assert read(RELEASES[pack], *write_tree("s", files | pack()).iterdir()) == alone(pack)


def test_a_workbook_beside_the_full_release_of_gamma_is_read_only_if_it_is_named():
    source = write_tree("s", without(gamma_c(), "fovea") | {"foveas.xlsx": fovea_sheet(GAMMA)})
    assert {row["fovea_x"] for row in read("gamma", source).values()} == {None}
    assert read("gamma", source, source / "foveas.xlsx") == alone(gamma_c)


def test_predictions_beside_the_unlabelled_cases_of_gamma_stay_out():
    cases = without(training_data(GAMMA[:1]), "Mask", ".xlsx", "check")
    masks = clutter.masks("Disc_Cup_Mask", "0001", clutter.THREE_VALUED, "png")
    for number, files in enumerate((cases | masks, under("val_data", cases | masks))):
        assert read("gamma", write_tree(f"s{number}", files))["0001"]["has_disc_mask"] is None


@pytest.mark.parametrize("folder", ["validation", "discs"])
def test_a_named_folder_whose_name_tells_no_mask_is_passed_over(folder):
    masks = write_tree(".", clutter.masks(folder, clutter.V)) / folder
    assert (
        f"in {folder} (2 files)"
        in cli("build", "palm", write_tree("s", BARE), masks, "--partial").out
    )
    assert loaded("palm")["V0001"]["has_disc_mask"] is None


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"eye,Label\nV0001,1", "has no `imgName` column"),
        (b"imgName,Myopic\nV0001,1", "gives no value for 'Label', 'Fovea_X'"),
        (b"imgName,Label\nV0001,1\nA0001,1", "has ids of other data, such as 'A0001'"),
    ],
)
def test_a_warning_says_why_a_named_sheet_is_not_used(content, why):
    said = cli("build", "palm", write_tree("s", BARE), write("a.csv", content), "--partial")
    assert f"A named sheet is not used. a.csv {why}" in said.err
    assert loaded("palm")["V0001"]["pm_label"] is None


@pytest.mark.parametrize(
    "pack", [pack for pack in RELEASES if pack is not gamma_d], ids=lambda pack: pack.__name__
)
def test_no_file_of_a_release_is_reported_as_unused(pack):
    said = cli("build", RELEASES[pack], write_tree("s", pack()), "--partial")
    assert "Passed over" not in said.out


def test_loose_files_beside_a_known_release_are_passed_over():
    loose = {"mine/Disc_Masks/P0001.bmp": PALM[0].mask("disc"), "mine/N0009.jpg": PALM[0].jpeg}
    said = cli("build", "palm", write_tree("s", figshare() | loose), "--partial").out
    assert read("palm", "s") == alone(figshare)
    assert all(name in said for name in loose)


def test_the_dry_run_prints_the_plan_that_the_build_keeps(tmp_path):
    files = challenge_2019() | SIBLINGS["ADAM"] | UNRELATED["a bank statement"]
    before = snapshot(write_tree("s", files).parent)
    plan = cli("build", "palm", "s", "--dry-run", status=1).out
    assert snapshot(".") == before
    assert not any(Path(os.environ["HF_HOME"]).iterdir())
    lines = [" ".join(line.split()) for line in plan.splitlines()]
    sheet = "s: valid_gt.zip/PALM-Validation-GT/PM_Label_and_Fovea_Location.xlsx"
    assert f"validation pm_label {sheet} (imgName, Label)" in lines
    assert "validation image s: validation.zip/PALM-Validation400/ (2 files)" in lines
    assert "train pm_label the first letter of the id" in lines
    assert "train shooting_center not in source" in lines
    assert plan.index("ADAM's") < plan.index("The build would stop") < plan.index("--partial")

    cli("build", "palm", "s", "--partial")
    manifest, card = (
        Path("palm", name).read_text("utf-8") for name in ("manifest.json", "README.md")
    )
    kept = {
        "split": "validation",
        "column": "pm_label",
        "source": sheet,
        "headers": ["imgName", "Label"],
    }
    assert any(kept.items() <= origin.items() for origin in json.loads(manifest)["plan"]["origins"])
    assert f"| validation | pm_label | {sheet} (imgName, Label) |" in card
    assert "ADAM's" in card
    assert "bank" not in card + manifest


def test_a_dry_run_downloads_nothing():
    assert "would download PALM.zip (1.7 GB)" in cli("build", "palm", "--dry-run").out


def test_files_with_the_same_fault_share_one_message():
    files = figshare(full_palm()[400:460])
    files |= {name: b"" for name in files if "Images/V000" in name}
    stop = cli("build", "palm", write_tree("source", files), "--partial", status=1)
    assert [(p.code, len(p.ids)) for p in stop.problems] == [("empty-file", 9)]
    assert "9 in all: V0001, V0002" in stop.err
    said = cli("build", "palm", "source", "--partial", "--skip-invalid").out
    assert said.count("empty file") == 1


def test_b_scans_numbered_from_one():
    def shifted(cases):
        files = without(training_data(cases), "_image.jpg")
        for case in cases:
            folder = f"multi-modality_images/{case.id}/{case.id}"
            files |= {f"{folder}/{n}_image.jpg": scan for n, scan in enumerate(case.scans, 1)}
        return files

    assert rows_of("gamma", shifted(GAMMA[:2]))["0002"]["oct"] == GAMMA[1].scans
    folder = "source: multi-modality_images/0001/0001"
    assert faults("gamma", shifted([Gamma("0001", 0)])) == {"scan-missing": folder}


BARE = photographs_in(PALM[4:6], "PALM-Validation400")
ADAMS_TRUTH = clutter.masks("Disc_Masks", clutter.V) | {"points.xlsx": clutter.foveas(clutter.V)}


def test_a_similar_dataset_that_a_shell_wildcard_names_stays_out():
    files = {
        "ADAM-Test.zip": zipped(clutter.photographs("a", clutter.T)),
        "AMD-GT.zip": zipped(ADAMS_TRUTH),
    }
    assert read("palm", *write_tree("s", BARE | files).iterdir()) == rows_of("palm", BARE)


def test_annotations_beside_another_datasets_photographs_stay_out():
    theirs = under("Validation", clutter.photographs("image", clutter.V) | ADAMS_TRUTH)
    assert rows_of("palm", BARE | theirs) == rows_of("palm", BARE)


def test_two_whole_copies_that_differ_are_refused():
    copy = training_data() | {
        "multi-modality_images/0001/0001.jpg": photograph("denoised", (60, 40))
    }
    assert list(faults("gamma", under("a", copy) | under("b", training_data()))) == [
        "copies-differ"
    ]


def test_a_folder_of_masks_outside_a_release_is_read_only_if_it_is_named():
    write_tree("s", BARE | clutter.masks("mine/Disc_Masks", clutter.V))
    assert "s: mine/Disc_Masks/" in cli("build", "palm", "s", "--partial").out
    assert loaded("palm")["V0001"]["has_disc_mask"] is None
    assert "Passed over" not in cli("build", "palm", "s", "s/mine/Disc_Masks", "--partial").out
    assert loaded("palm")["V0001"]["has_disc_mask"] is True


def test_masks_from_another_release_take_away_the_free_licence():
    files = figshare() | {"valid_gt.zip": challenge_2019()["valid_gt.zip"]}
    assert (
        "Licence: PALM challenge terms"
        in cli("build", "palm", write_tree("s", files), "--partial").out
    )
