"""A build finds a dataset's files among unrelated ones, and says which files it passed over."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cases import clutter
from cases.clutter import BY_PRODUCTS, SIBLINGS, UNRELATED
from cases.gamma import GAMMA, Gamma, gamma_a, gamma_b, gamma_c, gamma_d, gamma_e, training_data
from cases.palm import PALM, baidu_2021, challenge_2019, figshare, flat, full_palm, palm_card
from cases.pictures import photograph, photographs_in
from helpers import (
    cli,
    loaded,
    read,
    refused,
    snapshot,
    under,
    without,
    write,
    write_tree,
    zipped,
)

RELEASES = {
    **dict.fromkeys((figshare, challenge_2019, baidu_2021, palm_card, flat), "palm"),
    **dict.fromkeys((gamma_a, gamma_b, gamma_c, gamma_d, gamma_e), "gamma"),
}
CLUTTER = SIBLINGS | BY_PRODUCTS | UNRELATED


def rows_of(name, files):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return read(name, write_tree(Path(folder, "Downloads"), files))


@cache
def alone(pack):
    return rows_of(RELEASES[pack], pack())


@pytest.mark.parametrize(
    "pack", [challenge_2019, baidu_2021, flat, gamma_a], ids=lambda p: p.__name__
)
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


@pytest.mark.parametrize("kind", [kind for kind in SIBLINGS if "sheet" not in kind])
def test_a_similar_dataset_alone_is_refused_by_name(kind):
    assert kind.split()[0].removesuffix("'s") + "'s" in refused("palm", SIBLINGS[kind])


def test_a_refuge_photograph_among_palms_is_refused():
    files = figshare(full_palm()[400:410])
    files["PALM/Validation/Images/V0007.jpg"] = photograph("theirs", (1634, 1634))
    assert "V0007.jpg has the size of REFUGE's photographs" in refused("palm", files)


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


def test_a_named_file_is_always_read_and_folders_above_the_source_are_ignored():
    source = write_tree(
        "refuge/predictions/data",
        training_data(GAMMA) | under("v", without(gamma_c(), "Train", "Testing", ".xlsx", "Mask")),
    )
    extra = write(source / "results/my.csv", b"data,grade\n0101,1\n0102,0")
    said = cli("build", "gamma", source, "--partial").out
    assert loaded("gamma")["0101"]["grade"] is None
    assert "results/my.csv: named like a model's output. To use it all the same, name it" in said
    said = cli("build", "gamma", source, extra, "--partial").out
    assert loaded("gamma")["0101"]["grade"] == 1
    assert ["validation", "grade", "my.csv", "(data,", "grade),", "loose"] in map(
        str.split, said.splitlines()
    )


def test_loose_files_beside_a_known_release_are_passed_over():
    loose = {"mine/Disc_Masks/P0001.bmp": PALM[0].mask("disc"), "mine/N0009.jpg": PALM[0].jpeg}
    said = cli("build", "palm", write_tree("s", figshare() | loose), "--partial").out
    assert read("palm", "s") == alone(figshare)
    assert all(name in said for name in loose)


def test_the_dry_run_prints_the_plan_that_the_build_keeps(tmp_path):
    files = challenge_2019() | SIBLINGS["ADAM"] | UNRELATED["a bank statement"]
    before = snapshot(write_tree("s", files).parent)
    plan = cli("build", "palm", "s", "--dry-run").out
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
    (line,) = [line for line in refused("palm", files).splitlines() if "empty file" in line]
    assert "9 in all: V0001, V0002" in line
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
    assert "number them from 0" in refused("gamma", shifted([Gamma("0001", 0)]))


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
    assert "they differ" in refused("gamma", under("a", copy) | under("b", training_data()))


def test_crops_beside_photographs_of_the_right_size_stay_out():
    files = clutter.photographs("all", "V0001", (1634, 1634)) | clutter.photographs(
        "discs", "V0002"
    )
    assert list(rows_of("refuge", files)) == ["V0001"]


def test_naming_a_folder_that_was_passed_over_includes_it():
    write_tree("s", BARE | clutter.masks("processed/Disc_Masks", clutter.V))
    assert "name it as a source" in cli("build", "palm", "s", "--partial").out
    assert "Passed over" not in cli("build", "palm", "s", "s/processed", "--partial").out
    assert loaded("palm")["V0001"]["has_disc_mask"] is True
