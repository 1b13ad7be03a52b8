"""A rebuild or dry run of a user's folder says what changes, and keeps unrelated builds."""

import shutil
from pathlib import Path

import pytest

import eyesets
from cases.clinic import DISC, build, column, numbered, png, shots
from helpers import cli, loaded, snapshot, write, write_tree


def test_a_folder_of_the_same_name_elsewhere_does_not_replace_a_build():
    for site, label in (("london", 0), ("paris", 1)):
        files = numbered(1) | {"labels.csv": f"file_name,label\n1,{label}".encode()}
        said = cli("build", "custom", write_tree(f"{site}/images", files))
    assert (column("label"), loaded("custom-custom")["0001"]["label"]) == ({"0001": 1}, 0)
    assert "moved aside" in said.err
    assert (
        "0 cases changed" in cli("build", "custom", shutil.move("paris", "moved") + "/images").err
    )


def test_other_photographs_at_the_same_path_do_not_replace_a_build():
    build(numbered(1))
    build({"images/0001.jpg": shots("other.jpg")["other.jpg"]})
    assert loaded("custom-custom")["0001"]["image"] == numbered(1)["images/0001.jpg"]


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_a_rebuild_counts_what_it_changes(format):
    build(
        numbered(6)
        | {"labels.csv": "file_name,label,split\n" + "".join(f"{n},0,test\n" for n in range(1, 7))}
    )
    Path("clinic/images/0001.jpg").unlink()
    files = shots("images/0007.jpg", "images/0008.jpg") | {"a_masks/0002.png": png(DISC)}
    rows = "2,0,test\n3,1,test\n4,0,train\n5,0,test\n6,0,test\n7,0,test\n8,0,test"
    said = build(files | {"labels.csv": f"file_name,label,split\n{rows}"}, "--format", format)
    assert "2 cases added (0007, 0008), 1 case removed (0001), 3 cases changed" in said.err
    assert (Path("custom-custom").exists(), "Warning" in said.err) == (False, False)


def test_cases_count_as_changed_when_their_whole_shard_moves_to_another_split():
    build(numbered(2))
    assert "2 cases changed" in build({"labels.csv": "file_name,split\n1,train\n2,train"}).err


def test_a_dry_run_reports_every_problem_and_writes_nothing():
    files = numbered(3) | {"labels.csv": b"file_name,label\n1,0\n2,maybe\n3,1\n4,1"}
    files |= {
        "images/0001.jpg": b"cut",
        "a_masks/0002.png": png(DISC),
        "a_masks/0003.png": png(DISC, 0, 255),
    }
    write_tree("clinic", files)
    write("taken/state.json", b"")
    before = snapshot(".")
    causes = ["'maybe'", "row without a photograph", "0001.jpg", "mixes polarities"]
    for out, cause in (
        ("clinic/built", "inside"),
        ("taken", "state.json"),
        ("taken/state.json/x", "cannot be written"),
    ):
        problems = eyesets.build("custom", "clinic", out=out, dry_run=True).problems
        assert [sum(text in p for p in problems) for text in (cause, *causes)] == [1] * 5
    assert "The build would stop" in build({}, "--dry-run", status=1).out
    assert snapshot(".") == before
