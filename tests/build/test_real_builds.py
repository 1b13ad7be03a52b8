"""Builds from real photographs, masks and sheets hold the right values."""

import hashlib

import numpy as np
import openpyxl
import pytest

import eyesets
from cases.palm import Palm
from cases.pictures import photograph
from helpers import cli, encode, loaded, pixels, snapshot, under, write, write_tree, xlsx, zipped
from real_files import REAL, needs_real, real_build, table

pytestmark = [pytest.mark.real, needs_real]


def test_palms_rows_equal_the_recorded_facts(tmp_path_factory):
    palm = real_build("palm", tmp_path_factory)
    rows = loaded(palm)
    assert len(rows) == 32
    for fact in table("palm/facts.csv"):
        row = rows[fact["image_id"]]
        assert hashlib.sha256(row["image"]).hexdigest().startswith(fact["sha256_prefix"])
        assert row["pm_label"] == int(fact["label"])
        assert (row["fovea_x"], row["fovea_y"]) == (
            np.float32(fact["fovea_x"]),
            np.float32(fact["fovea_y"]),
        )
        assert row["device"] == {"1": "zeiss", "2": "canon"}[fact["device_code"]]
        assert (
            row["shooting_center"]
            == {"1": "optic_disc", "2": "fovea", "3": "midpoint"}[fact["centre_code"]]
        )
    assert [(pixels(rows[id]["disc_mask"]) == 255).sum() for id in ("H0002", "H0003")] == [
        62_525,
        60_238,
    ]
    cli("verify", palm)


def test_gammas_rows_equal_its_sheets(tmp_path_factory):
    gamma = real_build("gamma", tmp_path_factory)
    rows = loaded(gamma)
    assert len(rows) == 12
    assert (rows["0001"]["fovea_x"], rows["0001"]["fovea_y"]) == pytest.approx(
        (734.03, 1016.82), abs=0.005
    )
    assert rows["0001"]["grade"] == 0
    grades, foveas = (
        {
            f"{row[0]:04d}": row[1:]
            for row in list(openpyxl.load_workbook(REAL / "gamma/sheets" / name).active.values)[1:]
        }
        for name in ("glaucoma_grading_training_GT.xlsx", "fovea_localization_training_GT.xlsx")
    )
    for id, row in rows.items():
        assert row["image"] == (REAL / f"gamma/photographs/{id}.jpg").read_bytes()
        assert (row["grade"], row["fovea_x"], row["fovea_y"]) == pytest.approx(
            (grades[id].index(1), *foveas[id])
        )
    cli("verify", gamma)


@pytest.mark.parametrize("pattern", ["*.xlsx", "PM*.csv", "labels*.csv", "*"])
def test_palms_2019_workbook_and_its_csv_exports_give_the_same_counts(pattern):
    files = {f"PALM-Validation400/V{n:04d}.jpg": photograph(str(n), (8, 8)) for n in range(1, 401)}
    sheets = (path for path in (REAL / "palm/sheets").glob(pattern) if "test" not in path.name)
    cli("build", "palm", write_tree("source", files), *sheets)
    rows = loaded("palm")
    assert (len(rows), sum(row["pm_label"] for row in rows.values())) == (400, 211)
    assert [id for id, row in rows.items() if not row["fovea_visible"]] == [
        "V0240",
        "V0248",
        "V0285",
    ]


def test_palms_2019_zips_build_beside_files_of_refuge_and_adam():
    facts = {f["image_id"]: f for f in table("palm/facts.csv") if f["image_id"][0] != "T"}
    cases = [
        Palm(id, int(f["label"]), (float(f["fovea_x"]), float(f["fovea_y"])))
        for id, f in facts.items()
    ]
    real = {
        id: (REAL / "palm/photographs" / f["photograph"]).read_bytes() for id, f in facts.items()
    }
    blank = encode(np.full((2056, 2124), 255, np.uint8), "BMP")
    no_disc = {
        c["image_id"] for c in table("palm/canon_ids.csv") if c["has_disc"] == "0"
    } & real.keys()
    discs = {f"{id}.bmp": blank for id in no_disc} | snapshot(REAL / "palm/disc_masks")

    def part(prefixes, files):
        return {name: content for name, content in files.items() if name[0] in prefixes}

    photographs = {f"{id}.jpg": content for id, content in real.items()}
    points = [(n, f"{c.id}.jpg", *c.fovea) for n, c in enumerate(cases, 1) if c.split == "train"]
    inner = {
        "PALM-Training400.zip": zipped(under("PALM-Training400", part("HNP", photographs))),
        "PALM-Training400-Annotation-D&F.zip": zipped(
            under("Disc_Masks", part("HNP", discs))
            | {"Fovea_Location.xlsx": xlsx([("ID", "imgName", "Fovea_X", "Fovea_Y"), *points])}
        ),
    }
    workbook = "PM_Label_and_Fovea_Location.xlsx"
    truth = under("Disc_Masks", part("V", discs)) | {
        workbook: (REAL / "palm/sheets" / workbook).read_bytes()
    }
    files = {
        "training.zip": zipped(under("PALM-Training400", inner)),
        "validation.zip": zipped(under("PALM-Validation400", part("V", photographs))),
        "valid_gt.zip": zipped(under("PALM-Validation-GT", truth)),
    }
    siblings = under("a", snapshot(REAL / "refuge")) | under("b", snapshot(REAL / "adam"))
    said = cli("build", "palm", write_tree("Downloads", files | siblings), "--partial").out
    assert "The photographs on record of train, validation match the published ones." in said
    rows = loaded("palm")
    assert rows.keys() == facts.keys()
    assert no_disc == {"H0001", "H0004", "V0067"}
    for id, fact in facts.items():
        row = rows[id]
        assert (row["image"], row["pm_label"]) == (real[id], int(fact["label"]))
        assert (row["fovea_x"], row["fovea_y"]) == tuple(
            np.float32([fact["fovea_x"], fact["fovea_y"]])
        )
        assert row["device"] == {"1": "zeiss", "2": "canon"}[fact["device_code"]]
        if f"{id}.bmp" in discs:
            area = row["disc_mask"] and (pixels(row["disc_mask"]) == 255).sum()
            assert (area, row["has_disc_mask"]) == (
                int(fact["disc_pixels"] or 0) or None,
                id not in no_disc,
            )


REFUGE_TOML = b"""
photographs = "refuge/photographs/{id}.jpg"
sheet = { files = ["refuge/sheets/*.xlsx", "refuge/sheets/test_labels_transcribed.csv"] }
masks.disc_cup.files = "refuge/masks/{id}.bmp"
"""


def test_refuge_rows_from_a_description_of_the_real_files():
    cli("build", "refuge", REAL, "--description", write("a.toml", REFUGE_TOML), "--partial")
    rows, facts = loaded("refuge"), [f for f in table("refuge/facts.csv") if f["edition"] == "2018"]
    assert rows.keys() == {fact["image_id"] for fact in facts}
    for fact in facts:
        row = rows[fact["image_id"]]
        assert hashlib.sha256(row["image"]).hexdigest().startswith(fact["sha256_prefix"])
        assert (row["split"], row["glaucoma_label"]) == (fact["split"], int(fact["label"]))
        for name in ("width", "height", "fovea_x", "fovea_y", "vcdr"):
            assert row[name] == (pytest.approx(float(fact[name]), rel=1e-5) if fact[name] else None)
        for name in ("disc", "cup"):
            area = row[f"{name}_mask"] and str((pixels(row[f"{name}_mask"]) == 255).sum())
            assert area == (fact[f"{name}_pixels"] or None)
    theirs = write("b.toml", b'photographs = "refuge/photographs/{id}.jpg"')
    assert "REFUGE's data" in cli("build", "palm", REAL, "--description", theirs, status=1).err


def test_real_files_with_a_clinics_names_build_resize_and_score():
    names = {"H0002": "Müller, Jörg 12.03.2021", "H0003": "0007", "P0001": "scan v1.0"}
    files = {
        "labels.xlsx": xlsx(
            [("File Name", "Label"), *zip(names.values(), ("no", "no", "myopic"), strict=True)]
        )
    }
    for id, name in names.items():
        files[f"images/{name}.JPG"] = (REAL / f"palm/photographs/{id}.jpg").read_bytes()
        if id != "P0001":
            files[f"disc_masks/{name}.bmp"] = (REAL / f"palm/disc_masks/{id}.bmp").read_bytes()
    cli("build", "custom", write_tree("clinic", files))
    for name, row in loaded("custom").items():
        assert row["image"] == files[f"images/{name}.JPG"]
        if row["disc_mask"]:
            assert np.array_equal(
                255 - pixels(row["disc_mask"]), pixels(files[f"disc_masks/{name}.bmp"])
            )
    small = eyesets.resize("custom", size=512, out="small")
    assert eyesets.report(small).stat().st_size
    guesses = {
        r["image_id"]: {"label": r["label"], "disc_mask": r["disc_mask"]}
        for r in eyesets.load(small)["test"]
    }
    entry = eyesets.submission(small, guesses, split="test", out="entry.zip")
    metrics = eyesets.score("custom", entry, split="test").metrics
    assert (metrics["auc"].value, metrics["disc_dice"].n) == (1, 2)
    assert metrics["disc_dice"].value > 0.99
