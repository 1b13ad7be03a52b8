"""What belongs to a volume: its rows, masks, patient, eye and split."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import eyesets
import eyesets.builder as eb
from cases import volumes as v
from cases.patients import leaks
from cases.pictures import photograph
from cases.volumes import alone, paired
from helpers import built, cli, csv, faults, loaded, pixels, snapshot, write, write_tree

A, B = v.speckle("a"), v.speckle("b")
TIFFS = {"a.tif": v.tiff(A), "b.tif": v.tiff(B)}
NUMBERED = v.slices(A, "1") | v.slices(B, "2")
GRADES = '[sheet]\nfiles = "grades.csv"\n{}\n[labels.dme]\ncolumn = "DME"\nclasses = [0, 1]'
BY_SLICE = GRADES.format('match = { id = "scan", slice = "slice" }')


@pytest.mark.parametrize(
    ("pattern", "files", "names"),
    [("{id}.tif", TIFFS, ("a.tif", "b")), ("{id}/{slice}.png", NUMBERED, (1, 2))],
)
def test_a_row_that_names_a_volume_holds_for_all_its_b_scans(pattern, files, names):
    sheet = {"grades.csv": csv([("scan", "DME"), *zip(names, (1, 0), strict=True)])}
    rows = built("custom", alone(pattern, files | sheet, GRADES.format('photograph = "scan"')))
    assert [row["dme_label"] for row in rows.values()] == [1] * 5 + [0] * 5


def test_a_row_may_name_one_b_scan():
    lines = [(f"{id}_00{n}", int(n == 3)) for id in "ab" for n in range(5)]
    files = TIFFS | {"grades.csv": csv([("scan", "DME"), *lines])}
    rows = built("custom", alone("{id}.tif", files, GRADES.format("")))
    assert [id for id, row in rows.items() if row["dme_label"]] == ["a_003", "b_003"]


@pytest.mark.parametrize("first", [0, 1])
def test_rows_by_slice_must_show_where_they_start(first):
    files = TIFFS | {"grades.csv": csv([("scan", "slice", "DME"), ("a", 2, 1)])}
    assert faults("custom", alone("{id}.tif", files, BY_SLICE)) == {
        "no-first-slice": "source: dataset.toml"
    }
    rows = built("custom", alone("{id}.tif", files, f"first_slice = {first}\n{BY_SLICE}"))
    (found,) = (row for row in rows.values() if row["dme_label"])
    assert (found["image_id"], found["slice"]) == ("a_002", 2 - first)
    assert np.array_equal(pixels(found["image"]), A[2 - first])


MAPS = np.zeros_like(A)
for n in range(5):
    MAPS[n, 2 : 4 + n, 3:9] = 1
FLUID = '[masks.fluid]\nfiles = "maps/{}"\nvalues = [1]'


@pytest.mark.parametrize(
    ("scans", "pattern", "maps"),
    [
        ("dicom", "{id}/{slice}.png", v.slices(MAPS, "maps/a", 0)),
        ("slices", "{id}/{slice}.png", {f"maps/a/0{n + 1}.png": v.png(MAPS[n]) for n in range(5)}),
        ("slices", "{id}.tif", {"maps/a.tif": v.tiff(MAPS)}),
        ("turned nifti", "{id}.nii.gz", {"maps/a.nii.gz": v.nifti(MAPS, (1, 0, 2), (1, 1, 1))}),
    ],
)
def test_each_b_scan_gets_its_own_mask(scans, pattern, maps):
    own, files = v.in_each_format("a", A)[scans]
    more = FLUID.format(pattern)
    if scans == "dicom":  # Its frames are shuffled, so the masks' numbers have two readings.
        assert "no-first-slice" in faults("custom", alone(own, files | maps, more))
        more = f"first_slice = 0\n{more}"
    rows = built("custom", alone(own, files | maps, more))
    assert np.array_equal([pixels(row["fluid_mask"]) for row in rows.values()], MAPS * 255)


@pytest.mark.parametrize(
    ("scans", "name", "content", "code"),
    [
        ("tiff", "a.tif", v.tiff(MAPS[:2]), "mask-size"),
        ("tiff", "a.png", v.png(MAPS[0]), "mask-size"),
        ("dicom", "a.tif", v.tiff(MAPS), "unclear-axes"),
        ("dicom series", "a.tif", v.tiff(MAPS), "unclear-axes"),
        ("nifti", "a.nii.gz", v.nifti(MAPS, spacings=(-1, 1, 1)), "unclear-axes"),
    ],
    ids=["short", "single", "reordered", "renumbered", "mirrored"],
)
def test_masks_that_may_not_fit_their_volume_are_refused(scans, name, content, code):
    own, files = v.in_each_format("a", A)[scans]
    files = alone(own, files | {f"maps/{name}": content}, FLUID.format("{id}.*"))
    assert faults("custom", files) == {code: f"source: maps/{name}"}


SQUARE = v.speckle("square", shape=(5, 12, 12))


def test_a_nifti_mask_with_other_axes_is_not_transposed():
    files = {"a.nii.gz": v.nifti(SQUARE), "maps/a.nii.gz": v.nifti(MAPS[..., :12], (1, 2, 0))}
    found = faults("custom", alone("{id}.nii.gz", files, FLUID.format("{id}.nii.gz")))
    assert found == {"unclear-axes": "source: maps/a.nii.gz"}


def test_axes_may_correct_all_files_but_not_only_some():
    files, axes = {"b.nii.gz": v.nifti(B, (1, 2, 0))}, 'axes = ["width", "depth", "slice"]'
    rows = built("custom", alone("{id}.nii.gz", files, axes))
    assert np.array_equal(pixels(rows["b_000"]["image"]), B[0].T)
    files = {"a.nii.gz": v.nifti(A, spacings=(1, 1, 1))}
    assert faults("custom", files) == {"unclear-axes": "source: b.nii.gz"}


def test_masks_numbered_from_one_are_not_shifted():
    files = {"a.tif": TIFFS["a.tif"]} | v.slices(MAPS[1:3], "maps/a", 2)
    masks = FLUID.format("{id}/{slice}.png")
    assert "no-first-slice" in faults("custom", alone("{id}.tif", files, masks))
    rows = list(built("custom", alone("{id}.tif", files, f"first_slice = 1\n{masks}")).values())
    assert np.array_equal(pixels(rows[1]["fluid_mask"]), MAPS[1] * 255)


MANY = {f"v{n}.tif": v.tiff(v.speckle(f"v{n}")) for n in range(12)}
SHARES = 'patient = "id"\n[splits]\nshares = { train = 0.5, test = 0.5 }'


@pytest.mark.parametrize("description", [SHARES, SHARES.partition("\n")[2]])
def test_no_split_or_fold_parts_a_volume(description):
    rows = built("custom", alone("{id}.tif", MANY, description)).values()
    placed = {(row["volume_id"], row["split"]) for row in rows}
    assert (len(placed), {split for _, split in placed}) == (12, {"train", "test"})
    for fit, held in eyesets.folds(eyesets.load("out", split="all"), 3):
        assert set(fit["volume_id"]).isdisjoint(held["volume_id"])


def test_copies_of_a_volume_share_a_split_but_blank_b_scans_join_nothing():
    copies = {f"c{n}.nii.gz": v.nifti(A) for n in range(6)} | {"a.tif": v.tiff(A)}
    blanks = {f"v{n}.tif": v.tiff(np.vstack([0 * A[:1], v.speckle(f"v{n}")])) for n in range(8)}
    rows = built("custom", alone("{id}.*", copies | blanks, SHARES)).values()
    assert len({row["split"] for row in rows if row["volume_id"][0] != "v"}) == 1
    assert len({row["split"] for row in rows if row["volume_id"][0] == "v"}) == 2


def test_blank_b_scans_are_no_copies_for_folds_or_the_audit():
    blanks = {f"v{n}.tif": v.tiff(np.vstack([0 * A[:1], v.speckle(f"v{n}")])) for n in range(8)}
    built("custom", alone("{id}.tif", blanks, SHARES))
    assert not eyesets.audit("out").duplicates
    for folder in "out", eyesets.resize("out", size=16, out="small"):
        assert [len(held) for _, held in eyesets.folds(eyesets.load(folder, split="all"), 4)] == [
            12
        ] * 4


def test_identical_paired_volumes_share_a_fold_and_are_reported_across_splits():
    names = {"train/a": A, "train/b": B, "train/c": A, "train/d": v.speckle("d"), "test/e": B}
    files = {f"{name}.tif": v.tiff(volume) for name, volume in names.items()}
    files |= {f"{name}.jpg": photograph(name, (9, 9)) for name in names}
    files["dataset.toml"] = b'photographs = "{split}/{id}.jpg"\nvolumes.oct.files = "*/{id}.tif"'
    said = cli("build", "custom", write_tree("source", files), "--out", "out").err
    assert "different splits make scores too good: b = e." in said
    held = [
        list(each["image_id"]) for _, each in eyesets.folds(eyesets.load("out", split="train"), 3)
    ]
    assert sorted(held) == [["a", "c"], ["b"], ["d"]]


@pytest.mark.parametrize("text", ["3.9", "12", "fine"])
def test_a_sheets_scale_has_to_be_in_millimetres(text):
    files = {"a.png": v.png(A[0]), "s.csv": csv([("scan", "mm_per_pixel_x"), ("a", text)])}
    found = faults("custom", alone("{id}.png", files, '[sheet]\nfiles = "s.csv"'))
    assert found == {"bad-value": "source: s.csv, row 2"}


def test_a_dicom_series_is_not_taken_for_separate_b_scans():
    files = {f"a/{n}.dcm": v.dicom(A, [n], SeriesInstanceUID="1.2.9") for n in range(5)}
    assert faults("custom", alone("*/*.dcm", files)) == {"scattered-volume": "source: a/0.dcm"}
    assert len(built("custom", alone("{id}/{slice}.dcm", files))) == 5


def test_a_sheet_can_give_the_volume_and_the_scale_of_plain_b_scans():
    lines = [(f"s{n}", f"V{n % 2}", 0.03, 0.002) for n in range(4)]
    sheet = csv([("scan", "volume_id", "mm_per_pixel_x", "mm_per_pixel_y"), *lines])
    files = {f"s{n}.png": v.png(A[n]) for n in range(4)} | {"s.csv": sheet}
    built("custom", alone("{id}.png", files, 'patient = "id"\n[sheet]\nfiles = "s.csv"'))
    rows = eyesets.load(eyesets.resize("out", size=10, out="small"), split="test")
    assert (rows[0]["mm_per_pixel_x"], rows[0]["mm_per_pixel_y"]) == pytest.approx((0.06, 0.0024))
    assert {tuple(held["image_id"]) for _, held in eyesets.folds(rows, 2)} == {
        ("s0", "s2"),
        ("s1", "s3"),
    }


@pytest.mark.parametrize(
    ("header", "names", "stored"),
    [
        ("volume_id", (0, 1), {"0", "1"}),
        ("Volume ID", ("V1", "V2"), {"V1", "V2"}),
        ("volume_id", (20451877, 20451878), None),
    ],
)
def test_a_sheets_volumes_stay_whole_whatever_their_names(header, names, stored):
    lines = [(f"s{n}", names[n % 2], n // 2, n % 2) for n in range(4)]
    files = {f"s{n}.png": v.png(A[n]) for n in range(4)}
    files["grades.csv"] = csv([("scan", header, "slice", "DME"), *lines])
    built("custom", alone("{id}.png", files, f'patient = "id"\n{GRADES.format("")}'))
    rows = eyesets.load("out", split="test")
    held = {tuple(held["image_id"]) for _, held in eyesets.folds(rows, 2)}
    assert held == {("s0", "s2"), ("s1", "s3")}
    if stored:
        assert set(rows["volume_id"]) == stored
    else:
        assert not any(b"2045187" in data for data in snapshot("out").values())
    risks = write("risks.csv", csv([("volume_id", "risk"), (names[0], 0.2), (names[1], 0.7)]))
    auc = eyesets.score("out", risks, per="volume").metrics["auc"]
    assert (auc.value, auc.n) == (1, 2)
    assert len(list(eyesets.export("out", to="nifti", out="nifti").rglob("*.nii.gz"))) == 2


def test_photographs_with_numbers_under_volume_id_are_scored():
    files = {f"s{n}.png": photograph(f"s{n}", (32, 32)) for n in range(4)}
    files["grades.csv"] = csv(
        [("scan", "volume_id", "DME"), *((f"s{n}", n, n % 2) for n in range(4))]
    )
    files["dataset.toml"] = (
        f'photographs = "{{id}}.png"\npatient = "id"\n{GRADES.format("")}'.encode()
    )
    built("custom", files)
    scores = eyesets.score("out", {f"s{n}": {"dme_label": 0.2 + n % 2 / 2} for n in range(4)})
    assert (scores.metrics["auc"].value, scores.metrics["auc"].n) == (1, 4)


def test_only_the_field_slice_makes_a_volume():
    files = {f"P1-{n}.png": v.png(A[n]) for n in (1, 4)}
    rows = built("custom", alone("{patient}-{number}.png", files, 'patient = "patient"'))
    assert [(id, row["number"]) for id, row in rows.items()] == [("P1-1", 1), ("P1-4", 4)]


def test_a_sheet_cannot_part_a_volume():
    lines = [(f"a_00{n}", "train" if n < 3 else "test") for n in range(5)]
    files = {"a.tif": TIFFS["a.tif"], "s.csv": csv([("scan", "split"), *lines])}
    found = faults("custom", alone("{id}.tif", files, '[sheet]\nfiles = "s.csv"'))
    assert found == {"parted-volume": "source: a.tif"}


def test_a_sheet_cannot_part_a_volume_that_it_names():
    lines = [(f"s{n}", f"V{n // 2}", "train" if n < 3 else "test") for n in range(4)]
    files = {f"s{n}.png": v.png(A[n]) for n in range(4)}
    files["s.csv"] = csv([("scan", "volume_id", "split"), *lines])
    found = faults("custom", alone("{id}.png", files, 'patient = "id"\n[sheet]\nfiles = "s.csv"'))
    assert list(found) == ["parted-volume"]


def test_two_splits_may_use_one_name_for_two_volumes():
    files = {"train/a.tif": v.tiff(A), "test/a.tif": v.tiff(B)}
    rows = built("custom", alone("{split}/{id}.tif", files))
    assert (rows["train_a_004"]["volume_id"], rows["test_a_000"]["volume_id"]) == (
        "train_a",
        "test_a",
    )


DETAILS = {"PatientName": "Quillfeather^Zed", "PatientBirthDate": "19540614"}
IDENTIFYING = {
    "dicom": (
        "{id}.dcm",
        lambda volume, id: v.dicom(volume, PatientID=id, ImageLaterality="L", **DETAILS),
    ),
    "heidelberg": ("{id}.vol", lambda volume, id: v.heidelberg(volume, patient=id, eye="OS")),
}


@pytest.mark.parametrize("format", IDENTIFYING)
@pytest.mark.parametrize("is_paired", [False, True])
def test_a_header_gives_the_eye_and_a_stand_in_and_nothing_else(format, is_paired):
    pattern, write = IDENTIFYING[format]
    patients = {name: name[:-2] for name in ("7731905046_a", "7731905046_b", "8842016057_a")}
    files = {pattern.format(id=n): write(v.speckle(n), id) for n, id in patients.items()}
    source = paired(pattern, files, ids=patients) if is_paired else alone(pattern, files)
    rows = list(built("custom", source).values())
    assert {row["eye"] for row in rows} == {"L"}
    assert len({row["patient_id"] for row in rows}) == 2
    assert len({row.get("volume_id", row["image_id"]) for row in rows}) == 3
    assert leaks("out", *patients.values(), "Quillfeather", "19540614") == set()


def test_text_in_other_formats_is_not_stored():
    files = {
        "a.nii.gz": v.nifti(A, text="Quillfeather"),
        "b.tif": v.tiff(B, description="Quillfeather"),
    }
    built("custom", alone("{id}.*", files))
    assert b"Quillfeather" not in b"".join(snapshot("out").values())


def test_a_name_is_left_out_although_each_b_scan_repeats_it():
    names = [
        f"{first} {last}" for first in ("Ada", "Bo", "Cy") for last in ("Ek", "Fry", "Gow", "Hu")
    ]
    volumes = {f"v{n}.tif": v.tiff(v.speckle(f"v{n}", shape=(14, 4, 4))) for n in range(12)}
    sheet = csv([("scan", "who"), *((f"v{n}", name) for n, name in enumerate(names))])
    rows = built(
        "custom", alone("{id}.tif", volumes | {"s.csv": sheet}, '[sheet]\nfiles = "s.csv"')
    )
    assert "who" not in rows["v0_000"]


def test_one_patients_volume_is_not_taken_for_an_anonymisers_work():
    rows = built("custom", alone("{id}.dcm", {"a.dcm": v.dicom(A, PatientID="7731905")}))
    assert len({row["patient_id"] for row in rows.values()}) == 1


def test_a_volume_of_the_other_eye_is_refused():
    side = v.group("FrameAnatomy", FrameLaterality="L")
    files = {"P1_OD.jpg": photograph("a", (9, 9)), "P1_OD.dcm": v.dicom(A, groups=lambda _: side)}
    text = 'photographs = "{who}_{eye}.jpg"\n[volumes.oct]\nfiles = "{who}_{eye}.dcm"'
    assert faults("custom", files | {"dataset.toml": text.encode()}) == {
        "bad-value": "source: P1_OD.jpg"
    }


def exported_photograph(**tags):
    kind = {"SOPClassUID": v.OCT_CLASS[:-1] + "1", "Modality": "OP"}
    return v.dicom(v.speckle("photograph")[:1], **kind, **tags)


def test_an_exports_photographs_and_volumes_are_told_apart_by_their_class():
    files = {"a/IM1": exported_photograph(), "a/IM2": v.dicom(A)}
    assert list(built("custom", alone("{id}/*", files))) == [f"a_00{n}" for n in range(5)]
    text = b'photographs = "{id}/*"\n[volumes.oct]\nfiles = "{id}/*"'
    (row,) = built("custom", files | {"dataset.toml": text}).values()
    assert np.array_equal([*map(pixels, row["oct"])], A)
    assert np.array_equal(pixels(row["image"]), v.speckle("photograph")[0])
    files = {
        "a/IM1": exported_photograph(PatientID="11111"),
        "a/IM2": v.dicom(A, PatientID="22222"),
    }
    assert list(faults("custom", files)) == ["two-patients"]


def test_a_photograph_may_lack_its_volume_but_not_the_reverse():
    rows = built("custom", paired("{id}.tif", TIFFS, ids="abc"))
    assert [row["oct"] is None for row in rows.values()] == [False, False, True]
    source = write_tree("other", paired("{id}.tif", TIFFS, ids="a"))
    assert "1 volume without a photograph" in cli("build", "custom", source, status=1).err


def test_one_volume_cannot_serve_two_splits():
    files = {f"{split}/a.jpg": photograph(split, (9, 9)) for split in ("train", "test")}
    text = b'photographs = "{split}/{id}.jpg"\n[volumes.oct]\nfiles = "{id}.tif"'
    found = faults("custom", files | {"a.tif": v.tiff(A), "dataset.toml": text})
    assert found == {"ambiguous-volume": "source: a.tif"}


def test_a_described_copy_of_gamma_takes_its_volumes_in_any_format():
    text = b'photographs = "{id}.jpg"\n[volumes.oct]\nfiles = "{id}.dcm"'
    files = {"0001.jpg": photograph("a", (9, 9)), "0001.dcm": v.dicom(A, v.shuffled(5))}
    (row,) = built("gamma", files, "--description", write("copy.toml", text)).values()
    assert np.array_equal([*map(pixels, row["oct"])], A)


class Scans(eb.FundusBuilder):
    NAME = "scans"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        *eb.oct_columns("volume_id", "slice", "mm_per_slice"),
        *eb.mask_columns(fluid_mask="Fluid"),
        eb.yes_or_no("dme_label", "oedema"),
        modality="oct",
    )

    def cases(self, files):
        for scan in files.b_scans("oct/{id}.nii", axes=("width", "depth", "slice")):
            yield eb.CaseFiles(
                id=scan.id,
                split="train",
                photograph=scan,
                masks={"fluid_mask": files.partner(scan, "maps/{id}.tif")},
                values={"dme_label": files.row(scan, "grades.csv", "scan")["DME"]},
            )


def test_a_builder_can_say_what_a_description_can():
    files = {
        "oct/a.nii.gz": v.nifti(A, spacings=(0.03, 0.002, 0.03)),
        "maps/a.tif": v.tiff(MAPS * 255),
        "grades.csv": csv([("scan", "DME"), ("a", 1)]),
    }
    rows = list(loaded(eyesets.build(Scans, write_tree("s", files))).values())
    assert np.array_equal([pixels(row["image"]) for row in rows], A)
    assert np.array_equal([pixels(row["fluid_mask"]) for row in rows], MAPS * 255)
    names = "image_id", "volume_id", "slice", "mm_per_slice", "dme_label"
    assert tuple(map(rows[4].get, names)) == ("a_004", "a", 4, 0.03, 1)
    plan = pickle.loads(pickle.dumps(Scans(Path("s")).intake.plan))
    assert np.array_equal(pixels(plan.cases[2].photographs[0].read()), A[2])
