"""A plan can be sent to another process, and a builder of one's own can have releases."""

import pickle
from contextlib import closing
from pathlib import Path

import pytest

import eyesets
import eyesets.builder as eb
from cases.gamma import gamma_b
from cases.palm import challenge_2019
from cases.pictures import photograph
from cases.refuge import kaggle
from gamma.builder import Gamma
from helpers import csv, loaded, places, python, read, write, write_tree
from palm.builder import Palm
from refuge.builder import Refuge

READ_THE_PLAN = """
import pathlib, pickle, sys
from eyesets._build.read_case import CaseReader
from eyesets._registry import find_builder
plan, builder = pickle.loads(pathlib.Path("plan").read_bytes()), find_builder(sys.argv[1])()
reader = CaseReader(builder.COLUMNS, plan, builder.complete_case)
rows = {case.id: reader.read([case])[0].row | {"split": case.split} for case in plan.cases}
pathlib.Path("rows").write_bytes(pickle.dumps(rows))
"""


@pytest.mark.parametrize(
    ("builder", "pack"), [(Palm, challenge_2019), (Gamma, gamma_b), (Refuge, kaggle)]
)
def test_another_process_makes_the_same_rows_from_a_pickled_plan(builder, pack):
    with closing(builder(write_tree("s", pack()), partial=True).intake) as intake:
        write("plan", pickle.dumps(intake.plan))
    python("-c", READ_THE_PLAN, builder.NAME)
    assert pickle.loads(Path("rows").read_bytes()) == read(builder.NAME, "s")


FREE = eb.Licence(hub_id="cc0-1.0", name="CC0")
CLOSED = eb.Licence(hub_id="other", name="Closed", restriction="Ask first.")


class Volumes(eb.FundusBuilder):
    NAME = "volumes"
    LICENCE = CLOSED
    COLUMNS = eb.Schema(
        eb.Column("oct", "images", "The B-scans", eb.Role.VOLUME, nullable=True),
        eb.Column("age", "int32", "In years", nullable=True),
    )

    def cases(self, files):
        for photo in files.find("{split}/{id}.{jpg,png}"):
            row = files.row(photo, "ages.csv", "name", headers=("name", "age"))
            yield eb.CaseFiles(
                id=photo.stem,
                split=photo.fields["split"],
                photograph=photo,
                scans=files.scans(photo, "oct/{id}/{number}.jpeg"),
                values={"age": row["age"]},
            )


def test_any_builder_reads_numbered_b_scans_and_a_sheet_without_a_header():
    scans = {f"oct/e1/scan{n}.jpeg": photograph(f"scan {n}", (8, 8)) for n in range(12)}
    files = {"train/e1.jpg": photograph("e1", (8, 8)), "ages.csv": b"e1,61"} | scans
    (row,) = loaded(eyesets.build(Volumes, write_tree("s", files))).values()
    assert (row["age"], row["oct"]) == (61, list(scans.values()))
    Path("s/oct/e1/scan9.jpeg").unlink()
    with pytest.raises(eyesets.EyesetsError) as error:
        eyesets.build(Volumes, "s")
    assert places(error.value) == {"scan-missing": "s: oct/e1"}


class TwoReleases(Volumes):
    RELEASES = (
        eb.Release("new", FREE, {"image": "{split}/{id}.jpg", "age": "a.*"}, known_by=("age",)),
        eb.Release("old", CLOSED, {"image": "old photos/{split}_{id}.jpg"}),
    )

    def cases(self, files):
        for photo in files.find("image"):
            id, split = photo.fields["id"], photo.fields["split"]
            age = files.row(photo, "age", "name")["age"]
            yield eb.CaseFiles(id=id, split=split, photograph=photo, values={"age": age})


def test_releases_need_no_published_ids_and_give_their_own_licence():
    jpeg = photograph("any", (8, 8))
    write_tree("s", {"new/train/E_1.jpg": jpeg, "new/a.csv": b"name,age\nE_1,61"})
    write_tree("s", {"elsewhere/train/E_2.jpg": jpeg})
    assert {id: r["age"] for id, r in loaded(eyesets.build(TwoReleases, "s")).items()} == {
        "E_1": 61
    }
    assert "license: cc0-1.0" in Path("volumes/README.md").read_text("utf-8")
    write("s/OLD_PHOTOS/test_E_3.jpg", jpeg)
    assert list(loaded(eyesets.build(TwoReleases, "s"))) == ["E_1", "E_3"]
    assert "license: other" in Path("volumes/README.md").read_text("utf-8")


def test_a_key_that_no_release_has_is_a_mistake_in_the_builder():
    class Mistyped(TwoReleases):
        def cases(self, files):
            return [files.row(photo, "ages", "name") for photo in files.find("image")]

    with pytest.raises(eyesets.UsageError, match="No release has the key 'ages'"):
        eyesets.build(Mistyped, write_tree("s", {"old photos/test_1.jpg": photograph("a", (8, 8))}))


@pytest.mark.parametrize("sheet", ["a.csv", "age"], ids=["a pattern", "a key of the releases"])
def test_a_builder_gets_a_long_cell_whole_and_from_a_far_column(sheet):
    class Noted(TwoReleases):
        COLUMNS = eb.Schema(eb.Column("note", "string", "Any text", nullable=True))

        def cases(self, files):
            for photo in files.find("image"):
                note = files.row(photo, sheet, "name")["note"]
                yield eb.CaseFiles(id="1", split="train", photograph=photo, values={"note": note})

    rows = [("name", *(f"c{n}" for n in range(70)), "note"), ("1", *"0" * 70, "a" * 300)]
    source = write_tree("s", {"train/1.jpg": photograph("any", (8, 8)), "a.csv": csv(rows)})
    assert loaded(eyesets.build(Noted, source))["1"]["note"] == "a" * 300
