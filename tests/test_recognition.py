"""Which files a build takes, which it passes over, and what it says of both."""

import json
import os
import tempfile
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import eyesets
from cases import clutter
from cases.clutter import BY_PRODUCTS, SIBLINGS, UNRELATED
from cases.gamma import GAMMA, Gamma, gamma_a, gamma_b, gamma_c, gamma_d, gamma_e, training_data
from cases.palm import PALM, baidu_2021, challenge_2019, figshare, full_palm, palm_card
from cases.pictures import photograph, photographs_in, rectangle
from helpers import (
    built,
    cli,
    csv,
    encode,
    loaded,
    refused,
    snapshot,
    stored,
    tarred,
    under,
    without,
    write,
    write_tree,
    zipped,
)


def flat():
    train = [case for case in PALM if case.split != "test"]
    rows = [("image", "label"), *((case.id, case.label) for case in train)]
    discs = {
        f"disc_masks/{c.id}_mask.png": c.mask("disc", "PNG") for c in train if "disc" in c.boxes
    }
    return photographs_in(train, "photos") | discs | {"my sheet.csv": csv(rows)}


RELEASES = {
    **dict.fromkeys((figshare, challenge_2019, baidu_2021, palm_card, flat), "palm"),
    **dict.fromkeys((gamma_a, gamma_b, gamma_c, gamma_d, gamma_e), "gamma"),
}
CLUTTER = SIBLINGS | BY_PRODUCTS | UNRELATED


def rows_of(name, files):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source = write_tree(Path(folder, "Downloads"), files)
        return stored(eyesets.load(eyesets.build(name, source, partial=True, out=f"{folder}/out")))


@cache
def alone(pack):
    return rows_of(RELEASES[pack], pack())


@pytest.mark.parametrize(
    "pack", [challenge_2019, baidu_2021, flat, gamma_a], ids=lambda p: p.__name__
)
def test_everything_at_once_changes_no_row(pack):
    files = {name: content for item in CLUTTER.values() for name, content in item.items()}
    assert rows_of(RELEASES[pack], files | pack()) == alone(pack)


@settings(max_examples=80, phases=[Phase.generate])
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
def test_a_sibling_alone_is_refused_by_name(kind):
    assert kind.split()[0].removesuffix("'s") + "'s" in refused("palm", SIBLINGS[kind])


def test_a_siblings_photograph_among_ours_is_refused():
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
def test_copies_as_people_hold_them(copy):
    assert built("palm", COPIES[copy]) == alone(figshare)


def test_what_is_named_is_meant_and_what_lies_above_does_not_count():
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


def test_a_loose_file_adds_nothing_to_what_a_tree_gives():
    loose = {"mine/Disc_Masks/P0001.bmp": PALM[0].mask("disc"), "mine/N0009.jpg": PALM[0].jpeg}
    said = cli("build", "palm", write_tree("s", figshare() | loose), "--partial").out
    assert loaded("palm") == alone(figshare)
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


def test_fingerprints_warn_everywhere_and_refuse_nowhere(samples):
    source = write_tree("s", figshare(full_palm()))
    for said in (
        cli("build", "palm", source).out,
        cli("verify", "palm").out,
        Path("palm/README.md").read_text("utf-8"),
    ):
        assert "The labels of train match the published ones." in said
        assert "The labels of validation, test differ from the published ones." in said
        assert "photographs on record of train, validation, test differ" in said
    assert "labels of validation, test differ" in cli("publish", "palm", "me/a", "--dry-run").err
    assert "published ones" not in "".join(vars(cli("verify", samples / "palm")).values())


def test_a_blank_is_null_whatever_its_size():
    blank = encode(rectangle((99, 99), None, 0, 255), "BMP")
    row = built("palm", figshare() | {"PALM/Training/Disc Masks/P0001.bmp": blank})["P0001"]
    assert (row["disc_mask"], row["has_disc_mask"]) == (None, False)


def test_a_whole_split_without_any_file_of_a_mask_does_not_know_it():
    files = without(figshare(full_palm()), "Validation/Lesion Masks/Detachment")
    assert (
        "validation has no file at all for `detachment_mask`"
        in cli("build", "palm", write_tree("s", files), status=1).err
    )
    assert "Partial" in cli("build", "palm", "s", "--partial").out
    flags = {(row["split"], row["has_detachment_mask"]) for row in loaded("palm").values()}
    assert flags == {
        ("validation", None),
        *((s, f) for s in ("train", "test") for f in (True, False)),
    }


def test_2019_training_copies_without_detachments_need_no_flag():
    train = [replace(c, boxes=without(c.boxes, "detachment")) for c in full_palm()[:400]]
    said = cli("build", "palm", write("training.zip", challenge_2019(train)["training.zip"]))
    assert "Some copies come so" in said.err
    assert {row["has_detachment_mask"] for row in loaded("palm").values()} == {None}


def test_a_lost_mask_that_every_eye_has_is_unknown():
    row = built("gamma", without(training_data(), "0002.png"))["0002"]
    assert row["has_disc_mask"] is row["has_cup_mask"] is row["vcdr"] is None


@pytest.mark.parametrize("name", ["valid_gt.zip", "PALM (1).zip", "Fovea_Location.xlsx"])
def test_a_damaged_file_with_one_of_the_datasets_names_is_an_error(name):
    assert f"source: {name} " in refused("palm", flat() | {name: b"PK\3\4"})


def test_a_damaged_file_that_was_named_is_an_error():
    assert "other.zip is damaged" in refused("palm", flat(), write("other.zip", b"PK\3\4"))


def test_a_tar_that_starts_with_other_things_is_given_up_unless_it_is_named():
    late = tarred(figshare() | {f"{n}.bin": b"" for n in range(2100)}, "gz")
    assert "name it as a source" in refused("palm", {"backup.tgz": late})
    assert stored(eyesets.load(eyesets.build("palm", "source/backup.tgz", partial=True))) == alone(
        figshare
    )


def test_one_cause_is_one_message():
    files = figshare(full_palm()[400:460])
    files |= {name: b"" for name in files if "Images/V000" in name}
    (line,) = [line for line in refused("palm", files).splitlines() if "empty file" in line]
    assert "9 in all: V0001, V0002" in line
    said = cli("build", "palm", "source", "--partial", "--skip-invalid").out
    assert said.count("empty file") == 1


def patched(archive, signature, offset, value):
    content, start = bytearray(archive), 0
    while (start := content.find(signature, start) + 1) > 0:
        content[start - 1 + offset : start - 1 + offset + len(value)] = value
    return content


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("PALM.zip", patched(zipped(figshare()), b"PK\1\2", 10, b"\x09"), "Deflate64"),
        ("PALM.zip", patched(b"rest" + zipped(flat()), b"PK\5\6", 4, b"\2"), "zip -s 0"),
        ("PALM.z01", b"PK\7\x08" + zipped(flat())[:900], "zip -s 0"),
    ],
    ids=["Deflate64", "last part", "first part"],
)
def test_a_zip_that_is_not_damaged_is_not_called_so(name, content, remedy):
    (line,) = cli("build", "palm", write(name, content), "--partial", status=1).err.splitlines()
    assert remedy in line
    assert "damaged" not in line


@pytest.mark.skipif(os.name != "posix", reason="needs a sparse file of 4 GiB")
def test_an_old_macos_zip_whose_offsets_wrap_at_4_gib():
    archive = zipped(figshare())
    with zipfile.ZipFile(write("plain.zip", archive)) as opened:
        cut = opened.infolist()[9].header_offset
    with Path("PALM.zip").open("wb") as file:  # What follows the gap lies 4 GiB past its offset.
        file.write(archive[:cut])
        file.seek(2**32, os.SEEK_CUR)
        file.write(archive[cut:])
    cli("build", "palm", "PALM.zip", "--partial")
    assert loaded("palm") == alone(figshare)


@pytest.mark.parametrize("source", ["PALM.zip", "PALM.tgz"])
def test_an_output_that_cannot_be_written_is_not_blamed_on_the_source(source, monkeypatch):
    def deny(*_, **__):
        raise PermissionError(13, "Permission denied")

    mkdir = Path.mkdir
    write(source, zipped(figshare()) if "zip" in source else tarred(figshare(), "gz"))
    monkeypatch.setattr(tempfile, "TemporaryFile", deny)
    monkeypatch.setattr(
        Path, "mkdir", lambda p, *a, **k: (deny if p.name == "palm" else mkdir)(p, *a, **k)
    )
    message = cli("build", "palm", source, "--partial", status=1).err
    assert "(Permission denied). Check that you may write there" in message
    assert "damaged" not in message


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


def test_a_shells_star_lets_no_sibling_in():
    files = {
        "ADAM-Test.zip": zipped(clutter.photographs("a", clutter.T)),
        "AMD-GT.zip": zipped(ADAMS_TRUTH),
    }
    cli("build", "palm", *write_tree("s", BARE | files).iterdir(), "--partial")
    assert loaded("palm") == rows_of("palm", BARE)


def test_annotations_leave_with_the_photographs_that_they_lie_beside():
    theirs = under("Validation", clutter.photographs("image", clutter.V) | ADAMS_TRUTH)
    assert rows_of("palm", BARE | theirs) == rows_of("palm", BARE)


def test_between_two_whole_trees_that_differ_the_user_is_asked():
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
