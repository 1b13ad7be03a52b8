"""What could identify a patient never enters a build. Every name and number here is invented."""

import io
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import eyesets
from cases.clinic import DISC, SIZE, build, column, numbered, png, shots, values
from cases.hospital import dicom, workbook
from cases.patients import BORN, CODES, NAMES, RECORDS, clinic, leaks
from cases.pictures import photograph
from helpers import cli, csv, encode, loaded, pixels, places, snapshot, under, write, zipped

RGB = pixels(photograph("a", SIZE))


def segment(kind, body):
    return bytes([255, kind]) + (len(body) + 2).to_bytes(2, "big") + body


def with_named_profile(profile, name):
    data, body = encode(RGB, "PNG"), b"iCCP" + name + b"\0\0" + zlib.compress(profile)
    size, checksum = (number.to_bytes(4, "big") for number in (len(body) - 4, zlib.crc32(body)))
    return data[:33] + size + body + checksum + data[33:]


def test_stripping_removes_every_kind_of_text_and_changes_no_pixel():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = "SECRET"
    text.add_text("Patient", "SECRET")
    text.add(b"prVt", b"SECRET", after_idat=True)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    plain, scans = encode(RGB, "JPEG"), encode(RGB, "JPEG", progressive=True)
    second = scans.rindex(b"\xff\xda")
    # With its planes called 1, 2 and 3, only Adobe's segment says that they are not YCbCr.
    unnamed = encode(RGB, "JPEG", keep_rgb=True).replace(b"R\0G\0B\0", b"\1\0\2\0\3\0")
    unnamed = unnamed.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3")
    files = {
        "a.jpg": encode(
            RGB, "JPEG", exif=exif, xmp=b"SECRET", comment="SECRET", icc_profile=profile
        ),
        "b.jpg": plain[:2] + segment(0xED, b"Photoshop 3.0\0SECRET") + plain[2:] + b"SECRET",
        "c.jpg": scans[:second] + segment(0xFE, b"SECRET \xff\xd9") + scans[second:],
        "d.jpg": encode(RGB, "JPEG", keep_rgb=True, restart_marker_blocks=1, comment="SECRET"),
        "d2.jpg": unnamed,
        "e.png": encode(RGB, "PNG", pnginfo=text, exif=exif) + b"SECRET",
        "e2.png": with_named_profile(profile, b"SECRET"),
        "f.tif": encode(RGB, "TIFF", description="SECRET"),
        "g.webp": encode(RGB, "WEBP", lossless=True, exif=exif),
    }
    said = build(files | {"h.dcm": dicom(files["a.jpg"], "YBR_FULL_422")})
    assert (leaks("custom", "SECRET"), said.err) == (set(), "")
    for stored, original in zip(values("image"), [*files.values(), files["a.jpg"]], strict=True):
        assert np.array_equal(pixels(stored), pixels(original))
    assert (column("image")["b"], profile in column("image")["a"]) == (plain, True)
    assert Image.open(io.BytesIO(column("image")["e2"])).info["icc_profile"] == profile


def test_a_jpeg_loses_a_segment_of_an_unknown_kind():
    plain = encode(RGB, "JPEG")
    build({"a.jpg": plain[:-2] + segment(0xF3, b"SECRET") + plain[-2:]})
    assert values("image") == [plain]


def test_stripping_replaces_the_build_that_had_the_text_but_not_a_build_of_other_photographs():
    files = {"a.jpg": encode(RGB, "JPEG", comment="SECRET")}
    build(files, toml="strip_metadata = false")
    assert values("image") == [files["a.jpg"]]
    assert "1 case changed" in build({}, toml="").err
    assert (leaks("custom", "SECRET"), Path("custom-custom").exists()) == (set(), False)
    assert "moved aside" in build(shots("a.jpg"), toml="strip_metadata = false").err


@pytest.mark.parametrize("keys", [("strip_metadata = false", ""), ("", "strip_metadata = false")])
def test_a_case_withdrawn_from_a_resized_build_is_in_no_copy_though_the_stripping_changes(keys):
    files = shots("withdrawn.jpg") | {"a.jpg": encode(RGB, "JPEG", comment="SECRET")}
    build(files, "--size", 16, toml=keys[0])
    Path("clinic/withdrawn.jpg").unlink()
    assert "1 case removed" in build({}, "--size", 16, toml=keys[1]).err
    assert (leaks("custom", "withdrawn"), Path("custom-custom").exists()) == (set(), False)


def test_black_photographs_that_are_alike_once_resized_do_not_make_two_clinics_one():
    for side in (40, 48):
        said = build({"a.jpg": encode(np.zeros((side, side, 3), np.uint8), "JPEG")}, "--size", 16)
    assert "moved aside" in said.err


def six(text):
    return [text.format(n) for n in range(1, 7)]


TELLING = {
    "who": NAMES,
    "wer": [name.split()[1] for name in NAMES],
    "姓名": [f"张{letter}" for letter in "伟芳娜敏静丽"],
    "initials of some kind": six("{}"),
    "ref": RECORDS,
    "ref2": six("H7310{}"),
    "Chart": [f"K{3118 + 471 * n}B" for n in range(6)],
    "Akte Nr": six("447{}"),
    "病历号": six("311{}"),
    "№ карты": six("311{}/21"),
    "seen": BORN,
    "visto": six("1{}/03/2021"),
    "vu": six("{} mars 2021"),
    "screened": ["2021-03-04"] * 6,
    "serial day": six("4512{}"),
    "contact": six("020 7946 095{}"),
    "reach": ["", "", "", "", "", "x@example.org"],
    "extra": ["ok"] * 5 + ["Her sister drives her to the clinic"],
    "aside": ["ok"] * 5 + ["see 5510937"],
    "status": ["ok"] * 5 + ["Mr Specimen died"],
    "home": six("{} Imaginary Lane"),
    "Postcode": six("90{}"),
    "Birth year": six("194{}"),
    "PatientName": ["x"] * 6,
    "Comments": ["ok"] * 6,
}
HARMLESS = {
    "site": ["North", "South", "East", "West", "North", "Royal Invented Eye and Ear Hospital"],
    "Klinik": ["Nordheim"] * 3 + ["Südstadt"] * 2 + ["Westdorf"],
    "Camera name": ["Canon CR-2", "Topcon TRC-NW400", "Zeiss Visucam 500"] * 2,
    "age": ["61", "72", "90+", "45", "58", "66"],
    "IOP": six("1{}.5 mmHg"),
    "pressure": six("12{}/80"),
    "acuity": ["6/6", "6/12", "20/200", "20/20", "CF", "6/60"],
    "refraction": six("-{}.25/-0.50x180"),
    "Birth weight": [900, 1250, 1400, 2100, 3300, 1000],
    "disc area (px)": [45000 + 77 * n for n in range(6)],
    "year": [2021, 2022] * 3,
    "ratio": [0.123456 + n for n in range(6)],
    "exudate": ["yes", "no"] * 3,
    "Study ID": six("S-00{}"),
    "visit no": [1, 2, 3] * 2,
}


@pytest.mark.parametrize("patient", ["Patient", "id"])
def test_a_column_that_could_identify_someone_is_left_out_until_it_is_kept(patient):
    said = build(clinic(Patient=CODES, **TELLING), toml=f'patient = "{patient}"')
    assert not TELLING.keys() & loaded("custom")["IMG_0001"].keys()
    assert (leaks("custom", *NAMES, *RECORDS, *BORN, "sister", "Imaginary"), said.err) == (
        set(),
        "",
    )
    (line,) = (line for line in said.out.splitlines() if line.startswith("  keep"))
    build({}, toml=f'patient = "{patient}"\n{line}')
    assert TELLING.keys() <= loaded("custom")["IMG_0001"].keys()
    assert values("who")[::2] == NAMES


def test_an_ordinary_clinic_keeps_its_columns_and_ids_and_needs_no_key():
    names = [f"{code}_{eye}" for code in CODES for eye in ("OD", "OS")]
    said = build(clinic(names, patient_id=CODES, **HARMLESS))
    assert (list(loaded("custom")), values("patient_id")[::2], said.err) == (names, CODES, "")
    assert {name: values(name)[::2] for name in HARMLESS} == HARMLESS
    assert "stand-in" not in said.out
    assert [*Path().glob("*.csv"), *Path.home().rglob("key")] == []


def test_many_sites_are_stored_and_names_that_repeat_for_many_photographs_are_not():
    people = range(120)
    towns = [f"Town {'abcdefghijklmnopqrst'[n % 20]}x" for n in people]
    surnames = [f"Made{'abcdefghijkl'[n % 12]}{'abcdefghij'[n // 12]}" for n in people]
    names = [f"IMG_{n:04d}" for n in range(480)]
    build(clinic(names, patient_id=[f"P{n}" for n in people], Ort=towns, Nachname=surnames))
    assert (values("Ort")[::4], leaks("custom", *surnames)) == (towns, set())


@pytest.mark.parametrize(
    ("patients", "is_stored"),
    [
        (six("{}"), True),
        (six("P100{}"), True),
        (six("subject0{}"), True),
        (six("01-00{}"), True),
        (["N01", "N02", "S01", "S02", "W01", "W02"], True),
        (["S1001", "S1002", "S1003", "S2001", "S2002", "S2004"], True),
        ([f"H{3118 + 471 * n}" for n in range(6)], False),
        (["Ali58", "Fox61", "Kim47", "Lee70", "Roy66", "Tan52"], False),
        (six("100{}"), False),
        (six("00000{}"), False),
        (six("H73100{}"), False),
        ([f"{name.split()[1]}01" for name in NAMES], False),
        (["Li", "Wu", "Ng", "Ho", "Oh", "Yi"], False),
    ],
)
def test_a_studys_codes_stay_and_other_patients_get_stand_ins(patients, is_stored):
    build(clinic(patient_id=patients))
    stored = values("patient_id")
    assert (stored[::2], len(set(stored))) == (stored[1::2], 6)
    assert set(stored) & set(patients) == (set(patients) if is_stored else set())


def test_drop_leaves_out_any_column_and_the_ids_that_contain_its_values():
    towns = ["Nordheim"] + ["Südstadt"] * 5
    names = ["Nordheim a", "Nordheim b", *(f"IMG_{n:04d}" for n in range(10))]
    said = build(
        clinic(names, Patient=CODES, site=towns),
        toml='patient = "Patient"\ndrop = ["SITE", "patient"]',
    )
    assert leaks("custom", *towns, *(f'"{code}"' for code in CODES)) == set()
    assert not set(values("patient_id")) & set(CODES)
    assert [id for id in loaded("custom") if id.startswith("IMG")] == names[2:]
    assert "`drop` says so: 'Patient' and 'site'" in said.out


@pytest.mark.parametrize(
    "name",
    ["{record}_{eye}", "x00{record}{eye}", "{surname}{eye}", "{born}-{eye}", "{surname}/{eye}{n}"],
)
def test_a_path_that_contains_a_detail_is_stored_nowhere(name):
    surnames = [name.split()[1].upper() for name in NAMES]
    days = ["".join(reversed(day.split("-"))) for day in BORN]
    names = [
        name.format(record=RECORDS[n], surname=surnames[n], born=days[n], eye=eye, n=n)
        for n in range(6)
        for eye in ("OD", "OS")
    ]
    files = clinic(names, MRN=RECORDS, Name=NAMES, DOB=BORN)
    files[f"disc_masks/{names[0]}.png"] = png(DISC)
    files["images/Maiden Name.jpg"] = photograph("has no row", SIZE)
    build(files, "--partial", "--patient", "MRN")
    assert leaks("custom", *RECORDS, *surnames, *days, "Maiden", "disc_masks") == set()
    assert len(loaded("custom")) == 13
    build({}, "--partial", "--patient", "MRN", toml='ids = "file names"')
    assert set(loaded("custom")) == {Path(name).name for name in names} | {"Maiden Name"}


@pytest.mark.parametrize(
    ("stem", "columns"),
    [
        ("Fox_Joe", {"Name": "Joe Fox"}),
        ("LiNa", {"First name": "Na", "Surname": "Li"}),
        ("JF_140654", {"DOB": "1954-06-14"}),
        ("14Jun1954", {"DOB": "1954-06-14"}),
        ("June 4 1954", {"DOB": "04/06/1954"}),
        ("19540614", {"DOB": "14 June 1954"}),
    ],
)
def test_a_name_or_date_is_found_in_its_photographs_name_in_any_order(stem, columns):
    sheet = csv([("file_name", *columns), (f"{stem}_L.jpg", *columns.values())])
    build(shots(f"{stem}_L.jpg") | {"labels.csv": sheet})
    assert leaks("custom", stem) == set()


def test_a_counter_is_not_taken_for_the_birth_date_of_another_patient():
    names = [f"IMG_2001{52 + n}" for n in range(12)]  # The first patient was born on 20.01.52.
    build(clinic(names[::-1], patient_id=CODES, DOB=BORN))
    assert list(loaded("custom")) == names


def test_a_surname_is_found_in_its_usual_spelling_for_files_and_in_the_description():
    sheet = workbook(Prötend=[["file", "Name"], ["Proetend_R", "Nora Prötend"]])
    files = shots("Proetend_R.jpg") | {"labels.xlsx": sheet}
    build(files, toml='sheet.worksheet = "Prötend"')
    assert leaks("custom", "Proetend", "Prötend") == set()


def test_the_summary_points_out_file_names_with_long_numbers():
    assert "such as '5510937'" in build(shots("5510937.jpg")).out
    assert "such as" not in build({}, toml='ids = "file names"').out


def test_only_the_few_names_that_contain_a_detail_are_replaced():
    files = clinic(MRN=RECORDS) | shots(f"images/extra {RECORDS[3]}.jpg")
    build(files, "--partial", "--patient", "MRN")
    assert leaks("custom", *RECORDS) == set()
    assert sum(id.startswith("IMG_") for id in loaded("custom")) == 12


@pytest.mark.parametrize(("header", "stems"), [("MRN", RECORDS), ("Name", NAMES)])
def test_a_detail_in_the_column_that_names_the_photographs_counts_too(header, stems):
    sheet = "\n".join([f"{header},label", *(f"{stem},1" for stem in stems)])
    build(shots(*(f"{stem}.jpg" for stem in stems)) | {"labels.csv": sheet})
    assert (leaks("custom", *stems), values("label")) == (set(), [1] * 6)


def test_stand_ins_on_request_hide_the_names_in_columns_patterns_and_the_patient():
    files = shots("Madeup/nn41.jpg", "Madeup/nn42.jpg")
    files["Madeup/list.csv"] = "file_name,code,age\nnn41,nn41,60\nnn42,nn42,70"
    toml = """
        photographs = "Madeup/*.jpg"
        sheet.files = "Madeup/list.csv"
        ids = "stand-ins"
        patient = "id"
    """
    build(files, toml=toml)
    assert (leaks("custom", "Madeup", "nn4"), values("age")) == (set(), [60, 70])
    assert values("patient_id") == values("image_id")


def test_what_is_not_used_is_printed_and_only_counted_in_the_build():
    files = clinic(Patient=CODES, Quality=["Blurry"] + ["Good"] * 5)
    files["metadata.csv"] += b"Madeup.jpg,1,P09,Good\n"
    files |= {"to Notreal.pdf": b"%PDF", "images/Specimen.jpg": b"damaged"}
    files["dataset.toml"] = b'patient = "Patient"\nexclude.Quality = ["Blurry"]'
    source = write("Pretend family.zip", zipped(under("Pretend family", files)))
    said = cli("build", "custom", source, "--partial", "--skip-invalid")
    secrets = {"Madeup", "Notreal", "Specimen", "Blurry", "Pretend"}
    assert {secret for secret in secrets if secret in said.out + said.err} == secrets
    eyesets.report("custom", out="custom/report.html")
    assert leaks("custom", *secrets) == set()
    card = Path("custom/README.md").read_text("utf-8")
    for count in ("1 row without a", "1 faulty case and 1 unused file", "2 where Quality"):
        assert count in card


def test_harmless_paths_are_on_record():
    build(clinic(patient_id=CODES), toml='sheet.files = "metadata.csv"')
    manifest = json.loads(snapshot("custom")["manifest.json"])
    assert manifest["description"] == {"sheet": {"files": ["metadata.csv"]}}
    origins = {origin["column"]: origin["source"] for origin in manifest["plan"]["origins"]}
    assert (origins["image"], origins["label"]) == ("images/", "metadata.csv")


def test_a_dry_run_names_what_it_would_leave_out_and_makes_no_key():
    said = build(clinic(MRN=RECORDS, Name=NAMES), "--patient", "MRN", "--dry-run")
    assert 'keep = ["MRN", "Name"]' in said.out
    assert [*Path().glob("*.csv"), *Path.home().rglob("key")] == []


def test_dicom_details_in_a_name_are_found_and_a_tag_is_stored_on_request():
    tags = {"PatientName": "Notreal^Nora", "StudyDate": "20210304"}
    build({"notreal_1.dcm": dicom(RGB, **tags)})
    assert leaks("custom", "Notreal", "20210304") == set()
    build({}, toml='keep = ["StudyDate"]')
    assert values("StudyDate") == [20210304]


@pytest.mark.parametrize(
    "files",
    [
        shots(*(f"{name}/IMG_{n}.jpg" for n, name in enumerate(NAMES))),
        {f"{name}/{n}.dcm": dicom(RGB, PatientName=name) for n, name in enumerate(NAMES[:2])},
        shots(*(f"{name.split()[1]}/IMG_{n}.jpg" for n, name in enumerate(NAMES))),
    ],
    ids=["by their look", "by the tags", "surnames"],
)
def test_folders_that_are_named_after_patients_do_not_become_classes(files):
    said = build(files, status=1)
    build({}, toml="\n".join(line for line in said.err.splitlines() if line.startswith("  ")))
    assert (leaks("custom", *NAMES), len(set(values("patient_id")))) == (set(), len(files))
    build(
        {}, toml=f"labels.label.classes = {json.dumps([Path(path).parent.name for path in files])}"
    )
    assert sorted(values("label")) == list(range(len(files)))


def test_keep_takes_only_the_column_that_it_names():
    files = clinic(patient_id=CODES, Name=["x"] * 6, **{"Name (mother)": NAMES})
    build(files, toml='keep = ["name"]')
    assert (values("Name"), leaks("custom", *NAMES)) == (["x"] * 12, set())


@pytest.mark.parametrize("suffix", ["dcm", "jpg"])
def test_burnt_in_text_makes_a_case_faulty_unless_it_is_kept(suffix):
    files = {"a.dcm": dicom(RGB, BurnedInAnnotation="NO")}
    files[f"b.{suffix}"] = dicom(RGB, BurnedInAnnotation="YES")
    assert places(build(files, status=1)) == {"burned-in-text": f"clinic: b.{suffix}"}
    build({}, "--skip-invalid")
    assert list(loaded("custom")) == ["a"]
    build({}, toml='keep = ["BurnedInAnnotation"]')
    assert list(loaded("custom")) == ["a", "b"]
    assert "BurnedInAnnotation" not in loaded("custom")["a"]
    assert "burned-in-text" in places(build({}, toml="", status=1))


@pytest.mark.parametrize(
    ("toml", "code", "quoted"),
    [
        ('keep = "Nmae"', "no-column", "'Name'"),
        ('keep = "Name"\ndrop = "name"', "contradiction", "`keep`"),
    ],
)
def test_a_mistake_in_keep_stops_the_build(toml, code, quoted):
    said = build(numbered(1) | {"labels.csv": "file,Name\n1,x"}, toml=toml, status=1)
    assert places(said) == {code: "clinic: dataset.toml"}
    assert quoted in said.problems[0].cause


def test_a_rebuild_deletes_the_caches_of_earlier_builds_and_no_other_file():
    build(clinic(patient_id=CODES, site=["Nordheim"] * 6))
    eyesets.load("custom", split="test").map(lambda _: {"weight": 1}, input_columns="label")
    write("custom/data/0123456789abcdef/default/cache-1a.arrow", b"Nordheim")
    mine = write("custom/data/0123456789abcdef/default/mine.txt", b"")
    assert len(list(Path("custom").rglob("cache-*"))) == 2
    build({}, toml='drop = "site"')
    assert (leaks("custom", "Nordheim"), mine.exists()) == (set(), True)
