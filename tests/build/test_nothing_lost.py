"""A build loses no file when it is killed, runs out of disk or shares its folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import eyesets
from cases.gamma import gamma_c
from cases.palm import PALM, figshare, palm_card
from helpers import (
    cli,
    loaded,
    makes_links,
    places,
    python,
    snapshot,
    stored,
    write,
    write_tree,
)
from palm.builder import Palm

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

# This script rebuilds many copies of ./old. It stops each rebuild at a later write to the disk.
STOPPER = """
import errno, os, shutil, signal, sys
import eyesets

build, how, step = eyesets.build, sys.argv[1], int(sys.argv[2])
for point in range(1, 500, step):
    out = f"stopped/{point}"
    if os.path.exists("old"):
        shutil.copytree("old", out)
    if os.fork() == 0:
        left = point

        def stop(event, arguments):
            global left
            writes = event == "open" and "stopped" in str(arguments[0]) and "w" in str(arguments[1])
            if writes or event in ("os.rename", "os.remove", "os.rmdir"):
                left -= 1
                if left == 0 and how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if left == 0 and (how, event) != ("full disk", "os.rmdir"):
                    raise KeyboardInterrupt if how == "interrupt" else OSError(errno.ENOSPC, "Full")

        sys.addaudithook(stop)
        try:
            build("palm", "new-source", partial=True, out=out)
        except (KeyboardInterrupt, eyesets.EyesetsError):
            pass
        os._exit(left > 0)
    if os.waitstatus_to_exitcode(os.wait()[1]) == 1:
        break
"""


@pytest.fixture
def sources():
    return write_tree("old-source", palm_card(PALM[:3])), write_tree(
        "new-source", palm_card(PALM[2:6])
    )


@posix_only
@pytest.mark.parametrize(
    ("how", "theirs"),
    [
        ("kill", {}),
        pytest.param("kill", {"README.md": b"Mine"}, marks=pytest.mark.large),
        pytest.param("interrupt", {}, marks=pytest.mark.large),
        ("full disk", {}),
    ],
    ids=["kill", "kill beside a README", "Ctrl-C", "full disk"],
)
def test_a_rebuild_stopped_at_any_point_leaves_the_old_or_the_new_build(sources, how, theirs):
    old, new = (
        loaded(eyesets.build("palm", source, partial=True, out=write_tree(out, theirs)))
        for source, out in zip(sources, ("old", "new"), strict=True)
    )
    python("-W", "ignore", "-c", STOPPER, how, 1 if (how, theirs) == ("kill", {}) else 3)
    outcomes = []
    for folder in Path("stopped").iterdir():
        rows = loaded(folder)
        assert rows in (old, new)
        assert stored(eyesets.load(folder)) == rows
        assert eyesets.verify(folder).problems == []
        outcomes.append(rows == new)
        eyesets.build("palm", sources[1], partial=True, out=folder)
        assert snapshot(folder) == snapshot("new")
        assert len(list(folder.glob("data/*"))) == 1
    assert outcomes.count(True) > 2 < outcomes.count(False)


@posix_only
def test_a_write_that_really_fails_is_explained(sources):
    before = snapshot(eyesets.build("palm", sources[0], partial=True))
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))\n"
        "from eyesets._cli import main; main()"
    )
    message = python("-B", "-c", script, "build", "palm", sources[1], "--partial", status=1).err
    assert "palm cannot be written" in message
    assert snapshot("palm") == before


def test_two_builds_into_one_folder_do_not_mix(sources):
    alone = [snapshot(eyesets.build("palm", s, partial=True, out=f"{s}-out")) for s in sources]
    script = (
        "import sys, eyesets\nfor _ in range(8): eyesets.build('palm', sys.argv[1], partial=True)"
    )
    rivals = [
        subprocess.Popen([sys.executable, "-c", script, s], stderr=subprocess.DEVNULL)
        for s in sources
    ]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert snapshot("palm") in alone


def test_other_peoples_files_stay(sources):
    theirs = {
        "README.md": b"# Mine",
        "data/a.csv": b"a\n1",
        "data/train-00000.arrow": b"x",
        "b.json": b"{}",
    }
    write_tree("palm", theirs)
    eyesets.build("palm", sources[0], partial=True)
    (old_data,) = Path("palm/data").glob("*/default")
    theirs[write(old_data / "note.txt", b"also mine").relative_to("palm").as_posix()] = b"also mine"
    eyesets.build("palm", sources[1], partial=True)
    assert theirs.items() <= snapshot("palm").items()
    assert list(loaded("palm")) == [case.id for case in PALM[2:6]]


def test_an_edited_card_is_kept(sources):
    card = eyesets.build("palm", sources[0], partial=True) / "README.md"
    edited = card.read_bytes() + b"\nMy notes"
    card.write_bytes(edited)
    assert "was edited" in cli("verify", "palm").err
    eyesets.build("palm", sources[1], partial=True)
    assert card.read_bytes() == edited
    assert len(loaded("palm")) == 4


@pytest.mark.parametrize("name", ["manifest.json", ".huggingface.yaml", "state.json", "README.md"])
def test_a_file_in_the_way_is_refused_and_kept(sources, name):
    write_tree("palm", {name: b"---\n[mine\n---\n"})
    code = "bad-manifest" if name == "manifest.json" else "in-the-way"
    result = cli("build", "palm", sources[0], "--partial", status=1)
    assert Path(places(result)[code]) == Path("palm", name)
    assert Path("palm", name).read_bytes() == b"---\n[mine\n---\n"


@pytest.mark.parametrize(
    "out", ["old-source", "old-source/images/out", pytest.param("alias", marks=makes_links)]
)
def test_a_source_is_never_written_to(sources, out):
    if out == "alias":
        Path("alias").symlink_to("old-source")
    before = snapshot(sources[0])
    result = cli("build", "palm", sources[0], "--partial", "--out", out, status=1)
    assert places(result) == {"out-in-source": f"The output folder {Path(out)}"}
    assert snapshot(sources[0]) == before


@pytest.mark.parametrize(
    "path", ["../victim", "data/0000000000000000/../../../victim", "README.md"]
)
def test_a_manifest_cannot_point_outside(sources, path):
    manifest = eyesets.build("palm", sources[0], partial=True) / "manifest.json"
    fields = json.loads(manifest.read_text("utf-8"))
    fields["configs"]["default"]["train"][0]["path"] = path
    manifest.write_text(json.dumps(fields))
    victim = write("victim", b"precious")
    for arguments in (
        ("verify", "palm"),
        ("build", "palm", sources[1], "--partial"),
        ("audit", "palm"),
    ):
        (problem,) = cli(*arguments, status=1).problems
        assert (problem.code, Path(problem.place)) == ("bad-manifest", manifest)
        assert path in problem.cause
    assert victim.read_bytes() == b"precious"


@makes_links
def test_a_link_cannot_lead_outside(sources):
    (data,) = (eyesets.build("palm", sources[0], partial=True) / "data").iterdir()
    outside = Path(shutil.move(data, "outside")).absolute()
    data.symlink_to(outside)
    before = snapshot(outside)
    result = cli("publish", "palm", "me/palm", "--dry-run", status=1)
    assert Path(places(result)["link-outside"]).is_relative_to(data)
    eyesets.build("palm", sources[1], partial=True)
    assert snapshot(outside) == before


@posix_only
def test_a_killed_first_build_loads_whole_or_not_at_all(sources):
    new = loaded(eyesets.build("palm", sources[1], partial=True, out="new"))
    python("-W", "ignore", "-c", STOPPER, "kill", 1)
    outcomes = set()
    for folder in Path("stopped").iterdir():
        try:
            assert loaded(folder) == new
            outcomes.add("whole")
            cli("verify", folder)
        except FileNotFoundError:
            outcomes.add("not at all")
            said = cli("verify", folder, status=1)
            assert "interrupted" in said.out + said.err
        eyesets.build("palm", sources[1], partial=True, out=folder)
        assert snapshot(folder) == snapshot("new")
    assert outcomes == {"whole", "not at all"}


@pytest.mark.parametrize("can_link", [True, False])
@pytest.mark.parametrize("intruder", ["another dataset", "a sample", "a resized copy"])
def test_a_different_build_moves_the_old_one_aside(sources, intruder, can_link, monkeypatch):
    write_tree("out", {"README.md": b"# Mine"} if can_link else {})
    before = loaded(eyesets.build("palm", sources[0], partial=True, out="out"))
    monkeypatch.setattr(Palm, "draw_sample", lambda: figshare(PALM[:1]).items())
    if not can_link:
        monkeypatch.setattr(os, "link", mock.Mock(side_effect=OSError))
    arguments = {
        "another dataset": ("build", "gamma", write_tree("g", gamma_c()), "--partial"),
        "a sample": ("build", "palm", "--sample"),
        "a resized copy": ("resize", eyesets.build("palm", sources[1], partial=True), "--size", 8),
    }[intruder]
    assert str(Path("out-palm").resolve()) in cli(*arguments, "--out", "out").err
    assert loaded("out-palm") == before != loaded("out")
    assert eyesets.verify("out-palm").ok
    assert len(list(Path("out/data").iterdir())) == 1
    assert "aside" not in cli(*arguments, "--out", "out").err


def test_new_shards_are_on_the_disk_before_old_ones_go(sources, monkeypatch):
    eyesets.build("palm", sources[0], partial=True)
    synced, at_first_deletion, fsync, unlink = set(), [], os.fsync, Path.unlink

    def deleting(path, **options):
        if path.suffix == ".arrow" and not at_first_deletion:
            at_first_deletion.extend(synced)
        unlink(path, **options)

    monkeypatch.setattr(os, "fsync", lambda file: fsync(file) or synced.add(os.fstat(file).st_ino))
    monkeypatch.setattr(Path, "unlink", deleting)
    folder = eyesets.build("palm", sources[1], partial=True)
    files = [*folder.rglob("*.arrow"), folder / "README.md", folder / "manifest.json"]
    assert {file.stat().st_ino for file in files} <= set(at_first_deletion)


@pytest.mark.parametrize("theirs", [{}, {"README.md": b"# Mine"}], ids=["alone", "beside a README"])
def test_the_advice_for_a_damaged_manifest_leaves_nothing_stale(sources, theirs):
    eyesets.build("palm", sources[0], partial=True, out=write_tree("palm", theirs))
    manifest = write("palm/manifest.json", b'{"gen')
    result = cli("build", "palm", sources[1], "--partial", status=1)
    assert Path(places(result)["bad-manifest"]) == manifest
    manifest.unlink()
    assert "palm-earlier" in cli("build", "palm", sources[1], "--partial").err
    eyesets.build("palm", sources[1], partial=True, out=write_tree("fresh", theirs))
    assert snapshot("palm") == snapshot("fresh")
    assert len(loaded("palm-earlier")) == 3


def test_shards_that_no_manifest_lists_leave_the_folder_and_are_not_lost(sources):
    """A new build that is copied over an old one leaves them, as does a copy of a killed build."""
    (old,) = (eyesets.build("palm", sources[0], partial=True) / "data").iterdir()
    before, new = snapshot(old), eyesets.build("palm", sources[1], partial=True, out="new")
    shutil.copytree(new, "palm", dirs_exist_ok=True)
    assert old.name in cli("verify", "palm").err
    assert "palm-earlier" in cli("build", "palm", sources[1], "--partial").err
    assert (snapshot("palm"), old.exists()) == (snapshot(new), False)
    assert snapshot(Path("palm-earlier/data", old.name)) == before
    assert "does not list" not in cli("verify", "palm").err


@pytest.mark.parametrize("name", ["train-00000 (1).arrow", "train-00099.arrow"])
def test_a_stray_copy_of_a_shard_leaves_the_folder_with_its_build(sources, name):
    (shard,) = eyesets.build("palm", sources[0], partial=True).rglob("train-00000.arrow")
    content = write(shard.with_name(name), shard.read_bytes()).read_bytes()
    assert "palm-earlier" in cli("build", "palm", sources[1], "--partial").err
    assert snapshot("palm") == snapshot(eyesets.build("palm", sources[1], partial=True, out="new"))
    assert list(snapshot("palm-earlier").values()) == [content]


def test_verify_names_a_stray_shard_that_would_be_loaded_only_once(sources):
    (shard,) = eyesets.build("palm", sources[0], partial=True).rglob("train-00000.arrow")
    shutil.copy(shard, shard.with_name("train-00099.arrow"))
    said = cli("verify", "palm", status=1)
    assert (said.out + said.err).count("train-00099.arrow") == 1
