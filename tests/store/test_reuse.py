"""Building again copies the rows of unchanged cases, and gives the bytes of a fresh build."""

import json
import os
import shutil
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import PIL
import pytest
from PIL import Image, ImageFile

import eyesets
from cases.clinic import DISC, LESION, SIZE, build, numbered, png, shots
from cases.contract import contract
from cases.palm import figshare
from cases.patients import BY_RECORD, NAMES, RECORDS, clinic
from cases.pictures import rectangle
from cases.rebuilding import again, everything_in, reused
from cases.volumes import alone, in_each_format, nifti, paired, speckle
from eyesets._patients.stand_ins import Key
from helpers import CHECKOUT, cli, command, encode, loaded, pixels, write, write_tree, zipped
from palm.builder import Palm

OWN = "build", "custom", "clinic"
PALM = "build", "palm", "source", "--partial"
DRAWN = 'patient = "id"\nsplits.shares = { train = 0.5, test = 0.5 }'


def rebuilt(files, *flags, toml=None, status=0):
    files = files | ({} if toml is None else {"dataset.toml": toml})
    write_tree("clinic", {n: c.encode() if isinstance(c, str) else c for n, c in files.items()})
    return again(*OWN, *flags, status=status)


def shards(folder="out"):
    return {(file.stat().st_ino, file.read_bytes()) for file in Path(folder).glob("data/*/*/*")}


@pytest.mark.parametrize("flags", [(), ("--size", 24), ("--size", 24, "--format", "parquet")])
@pytest.mark.parametrize("name", ["palm", "gamma", "drive"])
def test_every_row_of_an_unchanged_dataset_is_reused(name, flags):
    write_tree("source", contract(name).files())
    cli("build", name, "source", "--partial", *flags, "--out", "out")
    assert again("build", name, "source", "--partial", *flags) == len(loaded("out"))


@pytest.mark.parametrize("toml", ["", DRAWN], ids=["given splits", "drawn splits"])
def test_an_unchanged_case_is_not_decoded(toml, monkeypatch):
    names = [f"{n:04d}.png" for n in range(61)]
    *old, new = (shots(f"images/{name}") | {f"a_masks/{name}": png(DISC)} for name in names)
    toml = f'photographs = "images/{{id}}.png"\n{toml}\nmasks.a.files = "a_masks/{{id}}.png"'
    build({name: data for files in old for name, data in files.items()}, "--size", 24, toml=toml)
    decoded, load = [], ImageFile.ImageFile.load

    def spy(picture):
        decoded.extend([picture.size] * bool(picture.tile))
        return load(picture)

    monkeypatch.setattr(ImageFile.ImageFile, "load", spy)
    assert reused(build(new, "--size", 24)) == 60
    assert decoded.count((24, 24)) == 8  # For the card's montage.
    assert 1 < decoded.count(SIZE) < 12  # Five of them tell photographs from B-scans.


def with_the_same_crc(changed, original):
    """Set a BMP's four reserved bytes so that its CRC-32 is that of the original."""

    def crc(number):
        return zlib.crc32(changed[:6] + number.to_bytes(4) + changed[10:])

    basis = {}
    for bit in range(32):
        effect, cause = crc(1 << bit) ^ crc(0), 1 << bit
        while effect.bit_length() in basis:
            effect, cause = (
                a ^ b for a, b in zip((effect, cause), basis[effect.bit_length()], strict=True)
            )
        basis[effect.bit_length()] = effect, cause
    wanted, number = crc(0) ^ zlib.crc32(original), 0
    while wanted:
        effect, cause = basis[wanted.bit_length()]
        wanted, number = wanted ^ effect, number ^ cause
    return changed[:6] + number.to_bytes(4) + changed[10:]


@pytest.mark.parametrize("in_a_zip", [False, True])
def test_an_edited_mask_with_the_same_size_time_and_checksum_is_noticed(in_a_zip):
    files = figshare()
    name = next(name for name in files if "Disc" in name and "N0001" in name)
    edited = with_the_same_crc(encode(rectangle(SIZE, LESION, 0, 255), "BMP"), files[name])
    assert (len(edited), zlib.crc32(edited)) == (len(files[name]), zlib.crc32(files[name]))
    for content, expected in ((files[name], 0), (edited, 7)):
        tree = files | {name: content}
        write_tree("source", {"PALM.zip": zipped(tree)} if in_a_zip else tree)
        for path in Path("source").rglob("*"):
            os.utime(path, (1e9, 1e9))
        assert again(*PALM) == expected
    assert np.count_nonzero(pixels(loaded("out")["N0001"]["disc_mask"])) == 30 * 15


def test_a_file_that_changes_after_it_was_hashed_is_recorded_as_it_was_read(monkeypatch):
    first, second, third = shots("a.jpg", "b.jpg", "c.jpg").values()
    rebuilt(numbered(2) | {"images/0002.jpg": first})
    file, opens, plain_open = write("clinic/images/0002.jpg", second.ljust(2000)), [], Path.open

    def changing(path, *arguments, **options):
        opens.extend([path] * (path.name == file.name))
        if len(opens) == 2 and path.name == file.name:
            with open(file, "wb") as opened:  # noqa: PTH123
                opened.write(third.ljust(2000))
        return plain_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", changing)
        cli(*OWN, "--out", "out")
    assert loaded("out")["0002"]["image"] == third
    assert rebuilt({"images/0002.jpg": second.ljust(2000)}) == 1


@pytest.mark.parametrize(
    "change",
    [("--size", 25), (), ("--size", 24, "--format", "parquet"), "strip_metadata = false"],
    ids=str,
)
def test_no_row_is_reused_under_other_options(change):
    rebuilt(numbered(3), "--size", 24)
    flags, toml = (("--size", 24), change) if isinstance(change, str) else (change, None)
    assert rebuilt({}, *flags, toml=toml) == 0


def test_no_row_is_reused_after_an_upgrade(monkeypatch):
    rebuilt(numbered(3))
    line = *OWN, "--out", "out"
    assert reused(command(*line)) == 3
    write("libraries/scipy-99.dist-info/METADATA", b"Name: scipy\nVersion: 99")
    path = os.pathsep.join([str(Path("libraries").absolute()), os.environ["PYTHONPATH"]])
    assert reused(command(*line, env=os.environ | {"PYTHONPATH": path})) == 0
    assert [rebuilt({}), rebuilt({})] == [0, 3]
    with (shutil.copytree(CHECKOUT / "eyesets", Path("eyesets")) / "_text.py").open("a") as file:
        file.write("# A later commit with the same version\n")
    assert reused(command(*line)) == 0
    assert [rebuilt({}), rebuilt({})] == [0, 3]
    monkeypatch.setattr(PIL, "__version__", "99.0.0")
    assert rebuilt({}) == 0


def test_the_records_name_no_patient_and_depend_on_the_key(monkeypatch):
    files = clinic(BY_RECORD, patient_id=RECORDS, name=NAMES)
    assert rebuilt(files, toml="splits.shares = { train = 1 }") == 0
    assert rebuilt({}) == 12
    held = everything_in("out")
    assert not [secret for secret in (*RECORDS, *NAMES) if secret.encode() in held]
    # The stand-ins are public, so they must not be the hashes' only tie to the key.
    with mock.patch.object(Key, "for_records", "another secret"):
        assert rebuilt({}) == 0
    monkeypatch.setenv("EYESETS_KEY", "other-key")
    cli(*OWN, "--out", "other")

    def hashes_of_files(folder):
        found = set()
        for file in Path(folder).glob(".eyesets-reuse/*"):
            record = json.loads(zlib.decompress(file.read_bytes(), 31))
            found.update([key for _, key, _ in record["lines"]] if "lines" in record else record)
        return found

    assert len(hashes_of_files("out") - hashes_of_files("other")) == 24


def test_an_outside_builders_rows_are_never_reused_nor_taken_for_ours():
    camera = ["canon"]

    def complete_case(self, case):
        Palm.complete_case(self, case)
        case.values["device"] = camera[0]

    names = {"complete_case": complete_case, "__module__": Palm.__module__, "__qualname__": "Palm"}
    mine, source = type("Palm", (Palm,), names), write_tree("source", figshare())
    again(*PALM)
    for camera[0] in ("canon", "zeiss"):
        rows = loaded(eyesets.build(mine, source, partial=True, out="out"))
        assert {row["device"] for row in rows.values()} == set(camera)
    assert again(*PALM) == 0


@pytest.mark.parametrize(
    "pattern", ["data/*/default/*", "data/*/native/*", ".eyesets-reuse/*"], ids=str
)
@pytest.mark.parametrize("damage", ["a bit", "cut off", "deleted"])
def test_a_damaged_file_is_made_again(pattern, damage):
    write_tree("source", figshare())
    again(*PALM, "--size", 24)
    file = min(Path("out").glob(pattern))
    data, middle = bytearray(file.read_bytes()), file.stat().st_size // 2
    data[middle] ^= 1
    file.write_bytes(data[:middle] if damage == "cut off" else data)
    if damage == "deleted":
        file.unlink()
    assert 0 < again(*PALM, "--size", 24) < 8


def test_a_damaged_shard_without_volumes_is_not_kept():
    write_tree("source", contract("gamma").files())
    again("build", "gamma", "source", "--partial")
    file = min(Path("out").glob("data/*/fundus/*"))
    file.write_bytes(file.read_bytes()[::-1])
    assert again("build", "gamma", "source", "--partial") == len(loaded("out"))


def test_a_new_case_leaves_most_shards_as_the_very_files_that_they_were():
    rebuilt(numbered(300))
    changed = []
    for name in ("0000", "0077a", "0150a", "0222a", "0301"):
        before = shards()
        assert rebuilt(shots(f"images/{name}.jpg")) == 300 + len(changed)
        changed.append(len(shards() - before))
    assert len(before) >= 15
    assert os.name == "nt" or (min(changed) > 0 and sum(changed) <= 9)


def test_rows_are_reused_on_a_disk_without_hard_links(monkeypatch):
    def refuse(*_):
        raise OSError

    monkeypatch.setattr(os, "link", refuse)
    assert [rebuilt(numbered(9)), rebuilt(numbered(10))] == [0, 9]


def test_a_moved_source_and_a_moved_build_keep_their_rows():
    rebuilt(numbered(3))
    moved = shutil.move("clinic", "elsewhere"), "--out", shutil.move("out", "built")
    assert reused(cli("build", "custom", *moved)) == 3


def test_reused_masks_still_take_part_in_the_checks_of_all_masks():
    masks = {f"a_masks/000{n}.png": png(DISC) for n in (1, 2)}
    rebuilt(numbered(2) | masks)
    rebuilt(numbered(3) | {"a_masks/0003.png": png(DISC, 0, 255)}, status=1)
    toml = 'photographs = "images/*"\n[masks.a]\nfiles = "a_masks/{id}.png"\nvalues = [2, 3]'
    masks = {name: png(DISC, 2) for name in masks} | {"a_masks/0003.png": png(DISC, 2)}
    assert [rebuilt(masks, toml=toml), rebuilt({})] == [0, 3]
    assert "holds the value 3" in cli(*OWN, "--out", "out").err


def test_the_summary_counts_the_colours_and_turns_of_reused_rows():
    colours = np.zeros((61, 48, 3), np.uint8)
    colours[5:40, 5:40], colours[45, 45] = (255, 0, 0), (0, 200, 255)
    (exif := Image.Exif())[0x112] = 6
    turned = encode(pixels(numbered(1)["images/0001.jpg"]), "JPEG", exif=exif)
    toml = 'photographs = "images/*"\n[masks.a]\nfiles = "a/{id}.png"\nvalues = ["#ff0000"]'
    rebuilt({"images/0001.jpg": turned, "a/0001.png": encode(colours, "PNG")}, toml=toml)
    assert rebuilt({}) == 1
    said = cli(*OWN, "--out", "out").out
    assert ("#00c8ff (1)" in said, "Turned upright" in said) == (True, True)


def test_a_mask_whose_background_another_file_shows_follows_that_file():
    files = numbered(2) | {"a_masks/0002.png": png((0, 0, 10, 10))}
    rebuilt(files | {"a_masks/0001.png": png(DISC)})
    assert rebuilt({}) == 2
    assert rebuilt({"a_masks/0001.png": png(DISC, 0, 255)}) == 0
    assert np.count_nonzero(pixels(loaded("out")["0002"]["a_mask"])) == 61 * 48 - 100


def test_a_file_with_all_outlines_changes_only_the_cases_whose_shapes_change():
    def outlines(*rights):
        start = '<image name="{:04d}.jpg" width="61" height="48">'
        box = '<box label="a" xtl="10" ytl="10" xbr="{}" ybr="30"/></image>'
        images = "".join(start.format(n) + box.format(x) for n, x in enumerate(rights, 1))
        return numbered(len(rights)) | {"all.xml": f"<annotations>{images}</annotations>"}

    rebuilt(outlines(20, 30), toml='photographs = "images/*"\nmasks.a.files = "all.xml"')
    assert [rebuilt(outlines(20, 30, 40)), rebuilt(outlines(20, 31, 40))] == [2, 2]


@pytest.mark.parametrize("format", ["slices", "dicom", "nifti"])
@pytest.mark.parametrize(("arrange", "rows"), [(alone, 5), (paired, 1)])
def test_a_volume_is_reused_whole_or_not_at_all(format, arrange, rows):
    (pattern, a), (_, b) = (in_each_format(name, speckle(name))[format] for name in "ab")
    rebuilt(arrange(pattern, a | b))
    assert rebuilt({}) == 2 * rows
    (edited := speckle("b"))[3, 3, 3] += 1
    assert rebuilt(in_each_format("b", edited)[format][1]) == rows


def test_other_axes_give_other_b_scans():
    files = {"oct/a.nii.gz": nifti(speckle("a", shape=(12, 12, 12)), spacings=(1, 1, 1))}
    for axes in (["width", "depth", "slice"], ["depth", "width", "slice"]):
        assert rebuilt(alone("oct/{id}.nii.gz", files, f"axes = {axes}")) == 0


def test_a_case_that_became_faulty_is_left_out_as_in_a_fresh_build():
    pattern, files = in_each_format("a", speckle("a"))["slices"]
    files |= in_each_format("b", speckle("b"))["slices"][1]
    masks = {
        name.replace("oct", "m"): encode(rectangle((20, 12), (2, 2, 9, 9)), "PNG") for name in files
    }
    rebuilt(alone(pattern, files | masks, 'masks.a.files = "m/{id}/{slice}.png"'))
    assert rebuilt({"oct/b/2.png": files["oct/b/2.png"][:70]}, "--skip-invalid") == 5


def test_resize_reuses_the_rows_whose_originals_and_centres_are_unchanged():
    files = numbered(4) | {f"disc_masks/000{n}.png": png(DISC) for n in range(1, 5)}
    build(files)
    line = "resize", "custom", "--size", 24
    assert [again(*line), again(*line), again(*line, "--crop", "none")] == [0, 4, 0]
    build(numbered(5) | {"disc_masks/0002.png": png(LESION)})
    assert again(*line, "--crop", "none") == 3
    line += "--crop", "disc", "--centres", "centres.csv"
    for x, expected in ((50, 0), (50, 5), (51, 4)):
        write("centres.csv", f"image_id,disc_x,disc_y\n0001,{x},40\n0005,9,9".encode())
        assert again(*line) == expected
    assert "cuts or misses the true disc" in cli(*line, "--out", "out").err


@pytest.mark.parametrize("flags", [(), ("--size", 24)])
@pytest.mark.parametrize(
    ("later", "is_kept"),
    [(range(11, 23), True), (range(7, 19), True), (range(6, 18), False), (range(2), False)],
    ids=["one shared", "five shared", "half shared", "most withdrawn"],
)
def test_a_few_shared_photographs_do_not_cost_another_clinic_its_build(later, is_kept, flags):
    for numbers in (range(12), later):
        shutil.rmtree("clinic", ignore_errors=True)
        write_tree("clinic", shots(*(f"{number:02d}.jpg" for number in numbers)))
        cli(*OWN, *flags, "--out", "out")
    assert Path("out-custom").exists() == is_kept
    assert not is_kept or len(loaded("out-custom")) == 12
