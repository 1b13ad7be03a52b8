"""DRIVE, STARE, HRF and IDRiD build correctly from each form in which they are distributed."""

import gzip
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases import drive, hrf, idrid, idrid_lesions, stare
from cases.contract import contract
from cases.pictures import photograph, rectangle
from helpers import (
    built,
    cli,
    encode,
    faults,
    loaded,
    pixels,
    read,
    refused,
    under,
    without,
    write,
    write_tree,
    zipped,
)


def equals(mask, size, box):
    return np.array_equal(pixels(mask), rectangle(size, box))


def build_whole(name, *sources):
    """Build without --partial. Only warnings about fingerprints are allowed."""
    said = cli("build", name, *sources, "--out", "out")
    assert all("the published fingerprints" in line for line in said.err.splitlines()), said.err
    return loaded("out"), said.out


def test_the_older_edition_of_drive_with_augmented_files_beside_it():
    rows, said = build_whole(
        "drive", write_tree("s", under("a/b", drive.older_edition(range(1, 44))))
    )
    assert list(rows) == [f"{n}_training" for n in range(21, 41)] + [
        f"{n:02d}_test" for n in range(1, 21)
    ]
    row = rows["07_test"]
    assert row["image"] == Path("s/a/b/test/images/07_test.tif").read_bytes()
    for name, box in (("vessel", drive.FIRST), ("second_vessel", drive.SECOND), ("fov", drive.FOV)):
        assert equals(row[f"{name}_mask"], drive.SIZE, box)
    assert rows["21_training"]["has_second_vessel_mask"] is None
    assert "Passed over 41_manual1.gif, 42_manual1.gif, 43_manual1.gif and 6 more in s" in said


def test_the_2019_edition_of_drive_has_unknown_vessels_in_test():
    files = without(drive.older_edition(drive.WHOLE), "test/1st", "test/2nd")
    training = write("training.zip", zipped(without(files, "test/")))
    rows, said = build_whole(
        "drive", training, write("test.zip", zipped(without(files, "training/")))
    )
    flags = {(r["split"], r["has_vessel_mask"], r["has_fov_mask"]) for r in rows.values()}
    assert flags == {("train", True, True), ("test", None, True)}
    assert "This edition has no first observer's masks in test and no second" in said


def test_a_drive_with_missing_masks_is_not_taken_for_the_2019_edition():
    files = drive.older_edition(drive.WHOLE)
    said = cli("build", "drive", write_tree("a", without(files, "03_manual1")), status=1)
    assert "none for 03_test" in said.err
    said = cli("build", "drive", write_tree("b", without(files, "test/1st")))
    assert "test has no file at all for `vessel_mask`" in said.err
    assert "This edition" not in said.out


def test_sidecar_files_of_other_programs_are_not_taken_for_copies():
    files = drive.older_edition()
    extra = {f"{name}{ending}": b"x" for name in files for ending in (".aux.xml", ".md5")}
    assert read("drive", write_tree("a", files | extra)) == read("drive", write_tree("b", files))


def test_stares_tars_of_gzipped_files():
    files = stare.unpacked(stare.WHOLE)
    rows, _ = build_whole("stare", *(write(*item) for item in stare.tars(files).items()))
    assert [row["split"] for row in rows.values()] == ["train"] * 10 + ["test"] * 10
    row = rows["im0162"]
    assert np.array_equal(pixels(row["image"]), pixels(files["stare-images/im0162.ppm"]))
    assert equals(row["vessel_mask"], stare.SIZE, stare.AH)
    assert equals(row["second_vessel_mask"], stare.SIZE, stare.VK)
    gzipped = {f"{name}.gz": gzip.compress(content) for name, content in files.items()}
    loose = [write(name, content) for name, content in gzipped.items()]
    assert read("stare", *loose) == read("stare", write_tree("both", files | gzipped))
    assert read("stare", *loose)["im0162"]["image"] == row["image"]


def test_a_tar_from_before_tars_had_a_signature():
    content = stare.unpacked([1])["stare-images/im0001.ppm"]
    info = tarfile.TarInfo("im0001.ppm")
    info.size = len(content)
    header = bytearray(info.tobuf(tarfile.USTAR_FORMAT)[:257].ljust(512, b"\0"))
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    assert list(read("stare", write("a.tar", (header + content).ljust(10240, b"\0")))) == ["im0001"]


def test_a_cut_off_gzipped_file_is_named():
    files, name = stare.unpacked(), "labels-ah/im0002.ah.ppm"
    files[f"{name}.gz"] = gzip.compress(files.pop(name))[:-9]
    assert faults("stare", files) == {"cut-off": f"source: {name}.gz"}


def test_stares_home_made_masks_and_other_photographs_are_passed_over():
    files = stare.unpacked(stare.WHOLE) | stare.unpacked([6])
    files["mask/im0001.ppm"] = encode(rectangle(stare.SIZE, (2, 2, 40, 34)), "PPM")
    rows, said = build_whole("stare", write_tree("s", files))
    assert np.array_equal(pixels(rows["im0001"]["image"]), pixels(files["stare-images/im0001.ppm"]))
    assert "Passed over s: mask/im0001.ppm: STARE has no field-of-view masks." in said
    assert "im0006.ppm" in said


def test_a_forgotten_archive_of_masks_is_pointed_out():
    said = cli("build", "stare", write_tree("s", without(stare.unpacked(stare.WHOLE), "-vk")))
    assert "test has no file at all for `second_vessel_mask`" in said.err


def test_hrf_as_one_zip_and_as_zips_by_class():
    files = hrf.all_zip(hrf.WHOLE)
    rows, _ = build_whole("hrf", write("all.zip", zipped(files)))
    assert [
        (rows[id]["split"], rows[id]["diagnosis_label"]) for id in ("05_h", "06_g", "15_dr")
    ] == [
        ("train", 0),
        ("test", 1),
        ("test", 2),
    ]
    assert rows["15_dr"]["image"] == files["images/15_dr.JPG"]
    assert equals(rows["15_dr"]["vessel_mask"], hrf.SIZE, hrf.VESSEL)
    assert equals(rows["15_dr"]["fov_mask"], hrf.SIZE, hrf.FOV)
    for kind, name in (("_h", "healthy"), ("_g", "glaucoma"), ("_dr", "diabetic_retinopathy")):
        for folder, ending in (("images/", ""), ("manual1/", "_manualsegm"), ("mask/", "_fovmask")):
            flat = {Path(p).name: c for p, c in files.items() if kind in p and p.startswith(folder)}
            write(f"zips/{name}{ending}.zip", zipped(flat))
    assert read("hrf", "zips") == read("hrf", "all.zip")


def test_a_grey_above_127_is_vessel_in_an_hrf_mask():
    greys = rectangle(hrf.SIZE, None)
    greys[5:35, 10:16] = 1, 127, 128, 255, 200, 60
    row = built("hrf", hrf.all_zip() | {"manual1/01_h.tif": encode(greys, "TIFF")})["01_h"]
    assert equals(row["vessel_mask"], hrf.SIZE, (12, 5, 15, 35))


def test_the_whole_of_idrid_as_kaggle_wraps_it():
    def grades(*counts):
        return list(zip(*(np.repeat(range(len(c)), c) for c in counts), strict=True))

    files = idrid.parts(
        {
            "Training": grades((134, 20, 136, 74, 49), (177, 41, 195)),
            "Testing": grades((34, 5, 32, 19, 13), (45, 10, 48)),
        }
    )
    files |= {p.replace(idrid.B, idrid.C): c for p, c in files.items() if p.endswith(".jpg")}
    files |= idrid_lesions.part_a() | {f"{idrid.B}/CC-BY-4.0.txt": b"", "LICENSE.txt": b""}
    wrapped = {f"{p.split('/')[0].replace(' ', '%20')}/{p}": c for p, c in files.items()}
    rows, said = build_whole("idrid", write("archive.zip", zipped(wrapped)))
    assert len(rows) == 516
    values = [list(rows[id].values())[1:8] for id in ("train_IDRiD_040", "test_IDRiD_040")]
    assert values == [
        [photograph("TrainingIDRiD_040", idrid.SIZE), 0, 0, 14, 20, 30, 11],
        [photograph("TestingIDRiD_040", idrid.SIZE), 2, 0, 14, 20, 30, 12],
    ]
    assert "(28 files): part A, which `eyesets build idrid-lesions` takes." in said


def test_idrid_without_part_c_has_unknown_centres():
    said = cli("build", "idrid", write_tree("s", without(idrid.parts(), idrid.C)), "--partial")
    assert "Fovea*Center*test*.csv is missing" in said.err
    row = loaded("idrid")["test_IDRiD_001"]
    assert (row["dr_grade"], row["dme_grade"], row["disc_x"], row["fovea_y"]) == (2, 1, None, None)


def test_the_wrong_part_of_idrid_names_the_right_command():
    assert "`eyesets build idrid-lesions`" in refused("idrid", idrid_lesions.part_a())
    said = cli("build", "idrid-lesions", write_tree("b", idrid.parts()), status=1)
    assert "`eyesets build idrid` takes" in said.err


def test_idrids_lesions_may_overlap_and_a_missing_file_is_no_lesion():
    rows = built("idrid-lesions", idrid_lesions.part_a() | idrid.parts())
    assert [row["split"] for row in rows.values()] == ["train"] * 3 + ["test"] * 2
    for name, (_, box) in idrid_lesions.BOXES.items():
        assert equals(rows["IDRiD_55"][f"{name}_mask"], idrid_lesions.SIZE, box)
    assert rows["IDRiD_56"]["has_soft_exudate_mask"] is False


@pytest.mark.parametrize("saved", ["RGBA", "strips apart", "red first", "cut off"])
def test_a_red_mask_is_read_in_each_tiff_form_and_refused_if_cut_off(saved):
    files, box = idrid_lesions.part_a([1]), idrid_lesions.BOXES["hard_exudate"][1]
    name = next(name for name in files if "_EX" in name)
    if saved == "cut off":
        # Its header promises 255 rows, not 40.
        files[name] = files[name].replace(
            b"\x01\x01\x03\0\x01\0\0\0(", b"\x01\x01\x03\0\x01\0\0\0\xff"
        )
        assert list(faults("idrid-lesions", files).values()) == [f"source: {name}"]
        return
    rgba = np.zeros((*idrid_lesions.SIZE[::-1], 4), np.uint8)
    rgba[..., 0], rgba[..., 3] = rectangle(idrid_lesions.SIZE, box), 255
    files[name] = {
        "RGBA": encode(Image.fromarray(rgba), "TIFF"),
        "strips apart": idrid_lesions.red_on_black(box, gap=16),
        "red first": idrid_lesions.red_on_black(box, colours=((255, 0, 0), (0, 0, 0))),
    }[saved]
    row = read("idrid-lesions", write_tree("s", files))["IDRiD_01"]
    assert equals(row["hard_exudate_mask"], idrid_lesions.SIZE, box)


def test_the_audit_names_a_photograph_with_two_grades():
    files = idrid.parts()
    train, test = (next(p for p in files if f"{s} Set/IDRiD_002" in p) for s in idrid.GRADES)
    built("idrid", files | {test: files[train]})
    leak = "train_IDRiD_002 (train) = test_IDRiD_002 (test): labels differ"
    assert f"Leak: {leak} (dr 3, dme 2 against dr 1, dme 0)" in cli("audit", "out").out


@pytest.mark.parametrize("name", ["drive", "stare"])
def test_data_without_a_licence_needs_permission_to_be_public(name):
    eyesets.build(name, write_tree("s", contract(name).files()), partial=True)
    public = "publish", name, "me/data", "--public", "--dry-run"
    assert "--have-permission" in cli(*public, status=1).err
    cli(*public, "--have-permission")
