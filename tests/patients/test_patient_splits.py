"""Each patient, however spelled, and each set of identical photographs is in one drawn split."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cases.clinic import SIZE, build, column, numbered, shots, values
from cases.hospital import dicom, workbook
from cases.patients import CODES, NAMES, RECORDS, clinic, leaks
from cases.pictures import photograph
from eyesets._sheets.cells import patient_key
from helpers import cli, csv, encode, loaded, pixels, places, write_tree

HALVES = "splits.shares = { train = 0.5, test = 0.5 }"


def drawn(patient):
    """The split that the manual's rule gives, as in every release."""
    return "train" if hashlib.sha256(f"0:{patient}".encode()).digest()[0] < 128 else "test"


def by_id(name):
    return [value for _, value in sorted(column(name).items())]


def with_patients(patients):
    return numbered(len(patients)) | {
        "labels.csv": csv([("file", "Patient"), *enumerate(patients, 1)])
    }


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("{}", "{}.0"),
        ("0{}", " {}"),
        ("AB{}", "ab{}"),
        ("P-0{}", "p{}"),
        ("{} 77", "{}77"),
        ("É{}", "e{}"),
        ("{}", '"{:,}"'),
    ],
)
def test_two_spellings_are_one_patient_who_keeps_the_first_ones_split(first, second):
    patients = [form.format(n) for n in range(1000, 1020) for form in (first, second)]
    said = build(with_patients(patients), toml=f'patient = "Patient"\n{HALVES}')
    assert by_id("split") == [drawn(patient) for patient in patients[::2] for _ in "LR"]
    assert by_id("patient_id")[::2] == by_id("patient_id")[1::2]
    assert (len(set(values("patient_id"))), said.err) == (20, "")


@given(
    st.lists(st.tuples(st.integers(1, 120), st.integers(0, 120)), unique=True),
    st.sampled_from("-_/"),
)
def test_different_numbers_stay_different_patients(pairs, mark):
    spellings = [f"{a}{mark}{b}" for a, b in pairs] + ["1.1", "1.10", "1.01", "11", "110", "0"]
    assert len(set(map(patient_key, spellings))) == len(spellings)


def test_exclude_leaves_out_every_spelling_of_a_patient():
    build(with_patients(["P-07", "p7", "P70"]), toml='patient = "Patient"\nexclude.Patient = "P07"')
    assert list(loaded("custom")) == ["0003"]


def test_a_long_list_under_exclude_names_the_values_that_match_nothing():
    toml = f'patient = "Patient"\nexclude.Patient = {list(range(3, 20_000))}'
    assert list(places(build(with_patients([1, 2, 3]), toml=toml, status=1))) == ["not-excluded"]
    said = build({}, "--partial")
    assert list(loaded("custom")) == ["0001", "0002"]
    (warning,) = said.err.splitlines()
    assert "no case has '4', '5'" in warning


@pytest.mark.parametrize("ruined", ["1.23E+11", "1,23E+11", "1E+12", 110101199003070000])
def test_a_number_that_a_spreadsheet_has_rounded_stops_the_build(ruined):
    sheet = workbook(a=[["file", "patient_id"], [1, "12E3"], [2, ruined]])
    said = build(numbered(2) | {"labels.xlsx": sheet}, "--skip-invalid", "--partial", status=1)
    assert places(said) == {"rounded-patient": "clinic: labels.xlsx (patient_id)"}
    assert said.problems[0].remedy.endswith(": 0002.")


@pytest.mark.parametrize(
    ("header", "patients"),
    [
        ("MRN", RECORDS),
        ("Name", NAMES),
        ("who", NAMES),
        ("Akte", CODES),
        ("病历号", range(3110, 3116)),
    ],
)
def test_a_column_that_seems_to_name_the_patient_stops_the_build(header, patients):
    said = build(clinic(**{header: patients}), "--partial", "--skip-invalid", status=1)
    build({}, toml=said.err.splitlines()[1])
    assert len(set(values("patient_id"))) == 6
    build({}, toml='patient = "id"')
    assert len(set(values("patient_id"))) == 12


@pytest.mark.parametrize(
    "path",
    [
        "{kind}/{kind}-{record}-{shot}",
        "images/{record}_{shot}",
        "images/{number}_{side}",
        "images/{side}_{number}",
        "images/Image_{number}{letter}",
        "images/Image_{number}_{side}",
        "images/P{number}_{shot}",
        "images/{name} {shot}",
        "images/{name}_{side}",
        "{record}/IMG_{count}",
        "{name}/IMG_{count}",
        "P{number}/{side}_{count}",
    ],
)
def test_names_that_seem_to_name_the_patient_stop_the_build_until_the_remedy_is_followed(path):
    paths = [
        path.format(
            kind=("NORMAL", "DRUSEN")[n % 2],
            record=RECORDS[n],
            name=NAMES[n],
            number=10 + n,
            shot=eye + 1,
            side=("left", "right")[eye],
            letter="LR"[eye],
            count=2 * n + eye,
        )
        + ".jpg"
        for n in range(6)
        for eye in range(2)
    ]
    files = shots(*paths)
    said = build(files, status=1)
    build({}, toml="\n".join(line for line in said.err.splitlines() if line.startswith("  ")))
    patients = {row["image"]: row["patient_id"] for row in loaded("custom").values()}
    found = [patients[files[path]] for path in paths]
    assert (found[::2], len(set(found))) == (found[1::2], 6)
    assert leaks("custom", *RECORDS, *NAMES) == set()


@pytest.mark.parametrize(
    "path",
    [
        "{kind}/{kind}_{n:03d}",
        "{grade}/IMG_{count:04d}",
        "{split}/{n:05d}",
        "images/{n:02d}_{kind}",
        "images/202103{n:02d}_10{count:02d}00",
        "images/2021-03-{n:02d} shot {count}",
        "images/{hash}",
        "images/IMG_{count}_{side}",
        "{side}/IMG_{count}",
        "images/fundus photo ({count})",
    ],
)
def test_ordinary_names_do_not_stop_the_build(path):
    paths = [
        path.format(
            kind=("normal", "glaucoma")[count % 2],
            split=("train", "test")[count % 2],
            side=("left", "right")[count % 2],
            grade=count % 5,
            n=count // 2 + 1,
            count=count,
            hash=hashlib.md5(bytes([count])).hexdigest()[:12],
        )
        for count in range(40)
    ]
    build(shots(*(f"{path}.jpg" for path in paths)))
    assert len(loaded("custom")) == 40


def dicoms(patients):
    pictures = (pixels(photograph(str(n), SIZE)) for n in range(len(patients)))
    files = zip(pictures, patients, strict=True)
    return {f"IMG_{n:02d}.dcm": dicom(rgb, PatientID=id) for n, (rgb, id) in enumerate(files)}


def test_dicoms_patient_id_is_the_patient_and_an_empty_one_names_nobody():
    patients = [code for code in CODES for _ in "LR"]
    said = build(dicoms([*patients, "", ""]), toml=HALVES)
    assert by_id("split") == [*map(drawn, [*patients, "IMG_12", "IMG_13"])]
    stored = by_id("patient_id")
    assert (stored[:12:2], stored[12:]) == (stored[1:12:2], [None, None])
    assert len(set(stored[:12]) - set(CODES)) == 6
    assert "separately: " in said.err


@pytest.mark.parametrize("patients", [["12345"] * 8, ["ANON"] * 5 + [*RECORDS, *RECORDS]])
def test_an_anonymisers_patient_id_stops_the_build_until_patient_is_set(patients):
    assert places(build(dicoms(patients), status=1)) == {"anonymised-patient": "clinic"}
    build({}, toml='patient = "id"')
    assert len(set(values("patient_id"))) == len(patients)
    build({}, toml='patient = "PatientID"')
    assert len(set(values("patient_id"))) == len(set(patients))


@pytest.mark.parametrize(("tags", "patients"), [([*RECORDS, RECORDS[1]], 6), (["ANON"] * 7, 7)])
def test_a_draft_prefers_a_real_patient_id_that_joins_two_folders(tags, patients):
    folders, files = [*NAMES, "Notreal Nora"], dicoms([tag for tag in tags for _ in "LR"])
    files = {f"{folders[n // 2]}/{name}": file for n, (name, file) in enumerate(files.items())}
    cli("describe", write_tree("clinic", files))
    build({})
    assert (len(set(values("patient_id"))), leaks("custom", *folders)) == (patients, set())


def test_dicom_files_do_not_settle_the_patients_of_the_other_photographs():
    files = dicoms(RECORDS[:1]) | shots("a.jpg", "b.jpg")
    files["labels.csv"] = f"file,MRN\nIMG_00,{RECORDS[0]}\na,{RECORDS[1]}\nb,{RECORDS[1]}"
    said = build(files, status=1)
    assert places(said) == {"unnamed-patient": "clinic"}
    assert 'patient = "MRN"' in said.problems[0].remedy


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda jpeg: ("jpg", jpeg), lambda jpeg: ("jpg", jpeg + b"other metadata")),
        (lambda jpeg: ("jpg", jpeg), lambda jpeg: ("dcm", dicom(jpeg, "YBR_FULL_422"))),
        (lambda j: ("bmp", encode(pixels(j), "BMP")), lambda j: ("dcm", dicom(pixels(j)))),
    ],
)
def test_identical_photographs_share_a_split_however_they_are_saved(first, second):
    files = {
        f"images/{letter}{n:02d}.{suffix}": data
        for n in range(12)
        for letter, save in (("a", first), ("b", second))
        for suffix, data in [save(photograph(str(n), SIZE))]
    }
    said = build(files, toml=f'patient = "id"\n{HALVES}')
    assert by_id("split") == [drawn(f"a{n:02d}") for n in range(12)] * 2
    assert "12 such groups" in said.out


def test_new_photographs_move_only_the_patients_that_they_join_and_the_build_says_so():
    patients = [f"P{n:02d}" for n in range(12)]
    one, other = (next(p for p in patients if drawn(p) == split) for split in ("train", "test"))
    build(with_patients(patients), toml=f'patient = "Patient"\n{HALVES}')
    assert "another split" not in build(with_patients([*patients, "p00", "P12"])).err
    files = with_patients([*patients, "p00", "P12", other])
    files["images/0015.jpg"] = files[f"images/{patients.index(one) + 1:04d}.jpg"]
    said = build(files)
    leaders = [
        min(one, other) if p in (one, other) else p for p in (*patients, "P00", "P12", other)
    ]
    assert by_id("split") == list(map(drawn, leaders))
    assert " = ".join(sorted((one, other))) in said.out
    assert "moved to another split" in said.err
