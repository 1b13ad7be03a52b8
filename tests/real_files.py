"""Real photographs, masks, sheets and predictions, for the tests in `test_real_*.py`.

These files are never committed. EYESETS_REAL names a folder with the layout below. The tests expect
exactly these photographs, because they count them and know their values.

    palm/
        photographs/ID.jpg    31: H0001-H0007, H0011, N0001, N0002, P0001, P0002, P0032, P0212,
                              V0001-V0003, V0005, V0006, V0008, V0067,
                              T0001, T0004-T0008, T0010, T0011, T0083, T0307
        disc_masks/ID.bmp     H0002 and H0003
        facts.csv             A row for each photograph, and one for P0102, whose file is T0001.jpg:
                              image_id, photograph, sha256_prefix, label, device_code, centre_code,
                              fovea_x, fovea_y, disc_pixels
        canon_ids.csv         image_id, has_disc: all of PALM's photographs of 1444x1444 pixels
        sheets/
            PM_Label_and_Fovea_Location.xlsx    The validation workbook of 2019
            PM_Label_and_Fovea_Location.csv     A user's export of that workbook
            labels_paddle_course.csv            Another user's export
            test_labels_transcribed.csv         imgName, Label: the 400 test labels
        predictions/          Submissions for the test split, from 2021
            Classification_Results_0.99877.csv
            Fovea_Localization_Results.csv
            Disc_Segmentation.zip
    gamma/
        photographs/ID.jpg    12: 0001-0010, 0039, 0077
        sheets/
            glaucoma_grading_training_GT.xlsx
            fovea_localization_training_GT.xlsx
            validation_grades_transcribed.csv   video_name, label: the 100 validation grades
        predictions/          A team's submission for the validation split
            Classification_Results.csv
            Localization_Results.csv
    refuge/
        photographs/ID.jpg    10: g0001, g0002, n0001, n0002, V0001, V0002, T0001-T0003, T0010
        masks/T0001.bmp
        facts.csv             A row for each photograph: edition (2018), split, image_id,
                              sha256_prefix, width, height, label, fovea_x, fovea_y, disc_pixels,
                              cup_pixels, vcdr. An unknown value is an empty cell.
        sheets/
            Fovea_location.xlsx                 The training workbook of 2018
            Fovea_locations.xlsx                The validation workbook of 2018
            test_labels_transcribed.csv         image_id, label: the 400 test labels
        predictions/REFUGE_test_dataset.zip     The team CUHKMED's submission for the test split
        refuge2_validation/   REFUGE2's V0001.jpg and V0001.png, which a build must pass over
    adam/Fovea_location.xlsx  ADAM's training workbook, which a build must pass over
    chase/                    All of CHASE_DB1: 28 photographs and 56 masks, with no subfolders
    aptos/                    train.csv, test.csv, sample_submission.csv
    eyepacs/                  trainLabels.csv, retinopathy_solution.csv
    messidor2/                messidor-2.csv, messidor_data.csv
    rfmid/                    RFMiD_Training_Labels.csv, and likewise for Validation and Testing
    ddr/                      train_derived.txt, valid_derived.txt, test_derived.txt: no grade 5
    deepdrid/                 regular-fundus-training.csv, regular-fundus-validation.csv, and
                              Challenge1_labels_derived.csv with image_id and DR_Levels
    odir/                     The training workbook V2, and off-site_test_derived.csv, an export
    messidor2/predictions/, deepdrid/predictions/, odir/predictions/    One public model each
"""

import os
from csv import DictReader
from pathlib import Path

import pytest
from PIL import Image

from cases.gamma import Gamma, training_data
from cases.palm import Palm, figshare
from helpers import CHECKOUT, cli, snapshot, under, write, write_tree, zipped

REAL = Path(os.environ.get("EYESETS_REAL", CHECKOUT.parent / "shared" / "real")).absolute()


needs_real = pytest.mark.skipif(
    not REAL.is_dir(), reason="No real files; name their folder in EYESETS_REAL"
)


def table(path):
    return list(DictReader((REAL / path).read_text(encoding="utf-8-sig").splitlines()))


def _palm_files():
    """Return PALM's real photographs and masks in the figshare layout, with sheets to match."""
    facts = {fact["image_id"]: fact for fact in table("palm/facts.csv")}
    files = figshare(
        [
            Palm(
                id,
                int(f["label"]),
                (f["fovea_x"], float(f["fovea_y"])),
                {},
                int(f["device_code"]),
                int(f["centre_code"]),
            )
            for id, f in facts.items()
        ]
    )
    for name in files:
        if name.endswith(".jpg"):
            files[name] = (
                REAL / "palm/photographs" / facts[Path(name).stem]["photograph"]
            ).read_bytes()
    files |= under("PALM/Training/Disc Masks", snapshot(REAL / "palm/disc_masks"))
    return files


def _gamma_files():
    """Return GAMMA's real photographs and sheets, with synthetic B-scans and masks."""
    photographs = {path.stem: path for path in (REAL / "gamma/photographs").iterdir()}
    cases = [Gamma(id, 0, size=Image.open(path).size) for id, path in photographs.items()]
    files = training_data(cases) | {
        f"multi-modality_images/{id}/{id}.jpg": p.read_bytes() for id, p in photographs.items()
    }
    files |= {path.name: path.read_bytes() for path in (REAL / "gamma/sheets").glob("*.xlsx")}
    return files


def real_build(name, tmp_path_factory):
    """Return a build of the real files of "palm" or "gamma". Tests share it, and only read it."""
    root = tmp_path_factory.getbasetemp() / "real"
    if not (root / name).exists():
        if name == "palm":
            source = write(root / "PALM.zip", zipped(_palm_files()))
        else:
            source = write_tree(root / "gamma-source", _gamma_files())
        cli("build", name, source, "--partial", "--out", root / name)
    return root / name
