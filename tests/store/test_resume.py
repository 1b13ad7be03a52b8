"""A stopped build goes on where it was, and whatever happened, ends as a fresh build would."""

import random
import shutil
import signal
from pathlib import Path

import pytest

import eyesets
from cases.clinic import SIZE, numbered, shots
from cases.pictures import rectangle
from cases.rebuilding import again, everything_in, needs_fork, stopped
from eyesets._store import reuse
from helpers import cli, csv, encode, loaded, write, write_tree

OWN = "build", "custom", "clinic", "--workers", 1


def masked(count):
    mask = encode(rectangle(SIZE, (5, 5, 30, 30)), "PNG")
    return numbered(count) | {f"a_masks/{n + 1:04d}.png": mask for n in range(count)}


@needs_fork
@pytest.mark.parametrize(
    "how", [getattr(signal, "SIGKILL", 9), signal.SIGINT], ids=["kill", "Ctrl-C"]
)
@pytest.mark.parametrize("command", ["build", "stand-ins", "build --size", "resize"])
def test_a_stopped_command_goes_on_where_it_was(command, how):
    write_tree("clinic", masked(60))
    line = OWN if command == "build" else (*OWN, "--size", 24)
    if command == "stand-ins":
        write("clinic/dataset.toml", b'ids = "stand-ins"')
    if command == "resize":
        cli(*OWN)
        line = "resize", "custom", "--size", 24
    assert stopped(*line, after=10, how=how)
    assert "was interrupted" in cli("verify", "out", status=1).err
    assert 6 <= again(*line) < 60


@needs_fork
def test_the_work_of_several_killed_builds_and_of_the_old_one_adds_up():
    write_tree("clinic", numbered(30))
    again(*OWN)
    old = loaded("out")
    write_tree("clinic", numbered(90))
    for _ in range(3):
        assert stopped(*OWN, after=4)
        assert loaded("out") == old
    assert again(*OWN) >= 30 + 2 * 4 * 2


@needs_fork
@pytest.mark.parametrize("flags", [(), ("--size", 24)])
def test_a_withdrawn_case_is_gone_from_the_remains_even_if_the_next_build_is_killed(flags):
    write_tree("clinic", shots("images/0003-withdrawn.jpg") | numbered(90))
    assert stopped(*OWN, *flags, after=9)
    assert b"withdrawn" in everything_in("out")
    shutil.copytree("out", "spare")
    before = again(*OWN, *flags)
    shutil.rmtree("out")
    shutil.move("spare", "out")
    Path("clinic/images/0003-withdrawn.jpg").unlink()
    assert stopped(*OWN, *flags, after=1)
    assert b"withdrawn" not in everything_in("out")
    assert again(*OWN, *flags) == before - 1


@needs_fork
def test_a_dropped_column_is_gone_from_the_remains():
    sheet = csv([("file_name", "site"), *((n, "Northfield") for n in range(1, 41))])
    write_tree("clinic", numbered(40) | {"labels.csv": sheet})
    assert stopped(*OWN, after=5)
    assert b"Northfield" in everything_in("out")
    write("clinic/dataset.toml", b'drop = ["site"]')
    assert stopped(*OWN, after=1)
    assert b"Northfield" not in everything_in("out")


def test_a_long_build_that_meets_a_faulty_file_keeps_its_work(monkeypatch):
    write_tree("clinic", numbered(60) | {"images/0055.jpg": b"cut"})
    assert "next build" not in cli(*OWN, "--out", "out", status=1).err
    assert not Path("out").exists()
    monkeypatch.setattr(reuse, "_SECONDS_WORTH_KEEPING", -1)
    assert "the next build goes on" in cli(*OWN, "--out", "out", status=1).err
    monkeypatch.setattr(reuse, "_SECONDS_WORTH_KEEPING", 60)
    cli(*OWN, "--out", "out", status=1)
    assert again(*OWN, "--skip-invalid") == 59


class Archive:
    """A clinic's folder that changes at random."""

    def __init__(self, seed):
        self.random, self.cases, self.count = random.Random(seed), {}, 0
        self.keys = {"values": "[1]", "top": "", "splits": 'splits.column = "Part"'}
        for _ in range(24):
            self.add()

    def add(self):
        self.cases[self.name()] = {"format": self.random.choice(["jpg", "png"])}
        for edit in (self.photograph, self.mask, self.cells):
            edit([*self.cases.values()][-1])

    def name(self):
        self.count += 1
        return f"{self.random.choice('abcdef')}{self.count}"

    def remove(self):
        del self.cases[self.random.choice([*self.cases])]

    def rename(self):
        self.cases[self.name()] = self.cases.pop(self.random.choice([*self.cases]))

    def swap(self):
        a, b = self.random.sample([*self.cases], 2)
        self.cases[a], self.cases[b] = self.cases[b], self.cases[a]

    def photograph(self, case):
        case["photograph"] = str(self.random.randrange(40))  # So some are identical.

    def mask(self, case):
        case["mask"] = self.random.choice([None, *range(10, 40, 6)])

    def cells(self, case):
        choices = {"grade": "01", "part": ["train", "train", "test"], "x": [9.37, 21.113, 30.7]}
        for name, values in choices.items():
            if name not in case or self.random.random() < 0.5:
                case[name] = self.random.choice(values)

    def describe(self):
        choices = {
            "values": ["[1]", "[2]", "[1, 2]"],
            "top": ["", "strip_metadata = false", 'ids = "stand-ins"', 'drop = ["Site"]'],
            "splits": [
                'splits.column = "Part"',
                *(
                    f"splits = {{ shares = {{ train = 0.7, test = 0.3 }}, seed = {n} }}"
                    for n in (1, 2)
                ),
            ],
        }
        name = self.random.choice([*choices])
        self.keys[name] = self.random.choice(choices[name])

    def edit(self):
        for _ in range(self.random.randint(1, 3)):
            whole = [self.add, self.remove, self.rename, self.swap, self.describe]
            edit = self.random.choice([*whole, self.photograph, self.mask, self.cells])
            edit() if edit in whole else edit(self.random.choice([*self.cases.values()]))

    def write(self):
        files, rows = {}, [("Name", "Grade", "Part", "Site", "X", "Y")]
        for name, case in self.cases.items():
            (picture,) = shots(f"{case['photograph']}.{case['format']}").values()
            files[f"images/{name}.{case['format']}"] = picture
            if right := case["mask"]:  # All BMP files have the same size.
                classes = rectangle(SIZE, (5, 5, right, 20), 1) + rectangle(
                    SIZE, (5, 25, right, 40), 2
                )
                files[f"masks/{name}.bmp"] = encode(classes, "BMP")
            rows.append((name, case["grade"], case["part"], "north", case["x"], 20))
        toml = """
            photographs = "images/{{id}}.*"
            patient = "id"
            {top}
            {splits}
            sheet = {{ files = "sheet.csv", photograph = "Name" }}
            labels.grade = {{ column = "Grade", classes = [0, 1] }}
            points.fovea = {{ columns = ["X", "Y"] }}
            masks.lesion = {{ files = "masks/{{id}}.bmp", values = {values} }}
        """.format(**self.keys)
        shutil.rmtree("clinic", ignore_errors=True)
        write_tree("clinic", files | {"sheet.csv": csv(rows), "dataset.toml": toml.encode()})


@needs_fork
@pytest.mark.parametrize("seed", range(6))
def test_random_edits_and_kills_always_end_in_the_bytes_of_a_fresh_build(seed):
    archive, total, kills = Archive(seed), 0, 0
    line = (*OWN[:3], *[(), ("--size", 24), ("--size", 24, "--format", "parquet")][seed % 3])
    for _ in range(8):
        archive.edit()
        archive.write()
        if archive.random.random() < 0.5:
            kills += stopped(*line, after=archive.random.randrange(4))
            if archive.random.random() < 0.5:
                continue
        total += again(*line)
        assert len(loaded("out")) == len(archive.cases)
    assert total > 24
    assert kills
    assert eyesets.verify("new").ok
