"""Stand-ins come from the user's key, lead back to the files, and are all that is ever shared."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import eyesets
from cases.clinic import DISC, build, column, png, shots, values
from cases.hospital import eyes, hospital
from cases.patients import BY_RECORD, CODES, NAMES, RECORDS, clinic, leaks
from helpers import CHECKOUT, cli, csv, loaded, places, snapshot, write, write_tree
from manual import saved_files

BY_MRN = 'patient = "MRN"'
TABLE = Path("custom.stand-ins.csv")


def table(path=TABLE):
    return pd.read_csv(path, dtype=str)


def use_key(monkeypatch, name):
    monkeypatch.setenv("EYESETS_KEY", str(Path(name).absolute()))


def test_the_manuals_hospital_goes_all_the_way_to_the_hub_without_a_detail(hub):
    first = 7310005000
    files = hospital(record_numbers=True, first_record=first)
    files["dataset.toml"] = saved_files(CHECKOUT / "docs/own-data.md")[
        "hospital/dataset.toml"
    ].encode()
    assert b"drop" not in files["dataset.toml"]
    said = [cli("build", "custom", write_tree("hospital", files), "--out", "out/built")]
    said.append(cli("resize", "out/built", "--size", 32, "--out", "out/small"))
    grades = dict(
        zip(*(eyesets.table("out/small")[c] for c in ("image_id", "dr_label")), strict=True)
    )
    rows = table("out/built.stand-ins.csv")
    rows = rows[rows.image_id.isin(eyesets.load("out/small", split="test")["image_id"][:])]
    guesses = [(r.file, 0 if pd.isna(g := grades[r.image_id]) else g) for r in rows.itertuples()]
    write("entry/grades.csv", csv([("file_name", "dr_pred"), *guesses]))
    write(f"entry/H{first}.pdf", b"")
    scores = eyesets.score("out/small", "entry", split="test", per_sample="out/cases.csv")
    assert scores.metrics["accuracy"].value == 1
    eyesets.report("out/small", predictions="entry", split="test", out="out/report.html")
    eyesets.submission("out/small", "entry", split="test", out="out/entry.zip")
    for to, out in {"table": "out/table.xlsx", "imagefolder": "out/folders"}.items():
        said.append(cli("export", "out/built", "--to", to, "--out", out))
    said += [cli("publish", f"out/{name}", f"me/{name}") for name in ("built", "small")]
    assert [
        line for item in said for line in item.err.splitlines() if "unlabelled" not in line
    ] == []
    records = (eye[1][1:] for eye in eyes(first_record=first))
    secrets = ["SECRET", *records, *(f"19{n}-01-02" for n in range(40, 80))]
    assert leaks("out/built.stand-ins.csv", *secrets)
    Path("out/built.stand-ins.csv").unlink()
    assert leaks("out", *secrets) == leaks(hub.blobs, *secrets) == set()


def test_the_table_gives_each_stand_ins_file_and_patient_to_its_owner_alone():
    files = clinic(BY_RECORD, MRN=RECORDS)
    said, rows = build(files, toml=BY_MRN), loaded("custom")
    assert [files[row.file] for row in table().itertuples()] == values("image")
    assert table().image_id.tolist() == list(rows)
    assert table().patient_id.tolist() == values("patient_id")
    assert table().original_patient.tolist()[::2] == RECORDS
    assert f"{TABLE} gives the file for each stand-in. It identifies patients" in said.out
    (key,) = Path.home().rglob("key")
    assert os.name == "nt" or {path.stat().st_mode & 0o777 for path in (key, TABLE)} == {0o600}
    assert leaks("custom", key.read_text("ascii").strip()) == set()


def test_the_table_follows_its_build_and_replaces_no_other_file():
    build(clinic(BY_RECORD, MRN=RECORDS), toml=BY_MRN)
    before = TABLE.read_bytes()
    cli("build", "custom", write_tree("other", shots("a.jpg")))
    assert (Path("custom-custom.stand-ins.csv").read_bytes(), TABLE.exists()) == (before, False)
    write(TABLE, b"my,own\n")
    assert places(build({}, status=1)) == {"in-the-way": "custom.stand-ins.csv"}
    assert TABLE.read_bytes() == b"my,own\n"


def test_only_the_stand_ins_depend_on_the_key(monkeypatch):
    toml, found = f"{BY_MRN}\nsplits.shares = {{ train = 0.5, test = 0.5 }}", []
    for out, key in (("a", "first"), ("b", "first"), ("c", "second")):
        use_key(monkeypatch, key)
        build(clinic(BY_RECORD, MRN=RECORDS), "--out", out, toml=toml)
        found.append([(row["split"], row["image"]) for row in loaded(out).values()])
    assert (found[0], snapshot("a")) == (found[2], snapshot("b"))
    for name in ("image_id", "patient_id"):
        assert set(eyesets.table("a")[name]).isdisjoint(eyesets.table("c")[name])


def test_a_patient_has_one_stand_in_in_every_build_however_it_is_spelled():
    build(clinic(MRN=RECORDS), toml=BY_MRN)
    first = values("patient_id")
    build(clinic(MRN=[f"0{record}.0" for record in reversed(RECORDS)]))
    assert values("patient_id") == first[::-1]


@pytest.mark.parametrize("other", [None, b"0123456789abcdef" * 4])
def test_building_over_the_stand_ins_of_another_key_stops(monkeypatch, other):
    use_key(monkeypatch, "first")
    build(clinic(MRN=RECORDS), toml=BY_MRN)
    use_key(monkeypatch, write("second", other) if other else "second")
    before = snapshot(".")
    assert places(build({}, status=1)) == {"other-key": "custom"}
    assert "EYESETS_KEY" in build({}, "--dry-run", status=1).out
    assert snapshot(".") == before
    use_key(monkeypatch, "first")
    assert "0 cases changed" in build({}).err


@pytest.mark.parametrize(
    ("key", "code"),
    [("empty", "short-key"), ("clinic", "unreadable"), ("custom/key", "key-in-build")],
)
def test_an_unfit_key_stops_the_build(monkeypatch, key, code):
    write("empty", b"")
    use_key(monkeypatch, key)
    said = build(clinic(MRN=RECORDS), toml=BY_MRN, status=1)
    assert Path(places(said)[code]).absolute() == Path(key).absolute()


def test_masks_and_centres_may_have_the_files_names_while_the_key_is_there(monkeypatch):
    masks = {f"disc_masks/{name}.png": png(DISC) for name in BY_RECORD}
    build(clinic(BY_RECORD, MRN=RECORDS) | masks, toml=BY_MRN)
    TABLE.unlink()
    write_tree("entry", masks)
    assert eyesets.score("custom", "entry", split="test").metrics["disc_dice"].value == 1
    centres = {BY_RECORD[0].lower(): (40, 30)}
    small = eyesets.resize("custom", size=16, crop="disc", centres=centres, out="small")
    assert eyesets.table(small).crop_x.nunique() == 2
    assert "keep their true disc" in (small / "README.md").read_text("utf-8")
    use_key(monkeypatch, "lost")
    assert "EYESETS_KEY" in cli("score", "custom", "entry", "--split", "test", status=1).err
    right = {id: {"label": label} for id, label in column("label").items()}
    assert eyesets.score("custom", right, split="test").metrics["auc"].value == 1
    assert not Path("lost").exists()


@pytest.mark.parametrize("name", ["{}", "000{}", "test/000{}.JPG", "{}.0", "test_000{}"])
def test_every_spelling_of_a_name_finds_its_stand_in(name):
    files = shots(*(f"{split}/000{n}.jpg" for split in ("train", "test") for n in (1, 2)))
    files["test/labels.csv"], files["train/labels.csv"] = ["file_name,label\n0001,0\n0002,1"] * 2
    build(files, toml='ids = "stand-ins"')
    risks = write(
        "risks.csv", csv([("file_name", "risk"), *((name.format(n), n / 4) for n in (1, 2))])
    )
    assert eyesets.score("custom", risks, split="test").metrics["auc"].value == 1


def test_a_repeated_stem_is_named_by_its_original_id_and_never_guessed_from_folders():
    # The ids start with the exam, so `2/1/OD.jpg` is `1_2_OD`, and `2_1_OD` is another patient.
    labels = {f"{patient}/{exam}/OD.jpg": patient - 1 for patient in (1, 2) for exam in (1, 2)}
    toml = """
        photographs = "{patient}/{exam}/*.jpg"
        patient = "patient"
        ids = "stand-ins"
        sheet.files = "labels.csv"
    """
    build(shots(*labels) | {"labels.csv": csv([("path", "label"), *labels.items()])}, toml=toml)

    def score(names, status=0):
        risks = (0.2 + labels[file] / 2 for file in table().file)
        write("risks.csv", csv([("file_name", "risk"), *zip(names, risks, strict=True)]))
        return cli("score", "custom", "risks.csv", "--split", "test", "--json", status=status)

    assert "original_id" in score(table().file, status=1).err
    assert json.loads(score(table().original_id).out)["metrics"]["auc"]["value"] == 1


def test_a_score_does_not_overwrite_a_sheet_whose_path_is_not_stored():
    build(clinic(BY_RECORD, MRN=RECORDS), toml=BY_MRN)
    right = {id: {"label": label} for id, label in column("label").items()}
    with pytest.raises(eyesets.UsageError, match="would be overwritten"):
        eyesets.score("custom", right, split="test", per_sample="clinic/metadata.csv")


def publish(*flags, folder="custom", repo="me/eyes", status=0):
    return cli("publish", folder, repo, *flags, status=status).err


@pytest.mark.parametrize("line", [0, 1])
def test_file_names_are_published_only_once_the_description_decides(hub, line):
    build(clinic(patient_id=CODES))
    eyesets.resize("custom", size=16, out="small")
    assert "resize" in publish(folder="small", status=1)
    offered = [text for text in publish(status=1).splitlines() if text.startswith("  ")]
    assert hub.writes == []
    build({}, toml=offered[line])
    publish()
    assert leaks(hub.blobs, "IMG_0001") == [{"IMG_0001"}, set()][line]


PUBLIC = ("--public", "--have-permission")
SAFE = {"patient": '"MRN"', "ids": '"stand-ins"', "exclude.MRN": RECORDS[0]}


def build_with(settings):
    build(
        clinic(MRN=RECORDS, Name=NAMES), toml="\n".join(f"{k} = {v}" for k, v in settings.items())
    )


@pytest.mark.parametrize(
    "earlier",
    [
        {"keep": '"Name"'},
        {"keep": '"MRN"'},
        {"keep": '"BurnedInAnnotation"'},
        {"ids": '"file names"'},
        {"strip_metadata": "false"},
        {"exclude.MRN": RECORDS[1]},
    ],
    ids=str,
)
def test_a_repo_whose_history_holds_more_than_todays_build_stays_private(hub, earlier):
    for settings in (SAFE | earlier, SAFE):
        build_with(settings)
        publish()
    writes = hub.writes
    assert "new repo" in publish(*PUBLIC, status=1)
    assert (hub.writes, hub.repos["me/eyes"].private) == (writes, True)
    publish(*PUBLIC, repo="me/new")
    assert not hub.repos["me/new"].private


def test_a_repo_whose_build_has_only_grown_may_become_public(hub):
    build_with(SAFE)
    publish()
    hub.add_file("me/eyes", "LICENSE", b"terms")
    build_with({"patient": '"MRN"', "ids": '"stand-ins"', "keep": '"Name"'})
    publish(*PUBLIC)
    assert not hub.repos["me/eyes"].private


@pytest.mark.parametrize("path", ["manifest.json", "data/train-00000.parquet"])
def test_an_old_build_or_unknown_data_in_the_history_keeps_a_repo_private(hub, path):
    hub.create("me/eyes")
    empty = hub.repos["me/eyes"].files
    hub.add_file(
        "me/eyes", path, snapshot(CHECKOUT / "tests/released/format-3/custom")["manifest.json"]
    )
    hub.repos["me/eyes"].commit(empty)
    build_with(SAFE)
    assert "new repo" in publish(*PUBLIC, status=1)
