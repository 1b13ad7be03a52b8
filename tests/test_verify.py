"""`eyesets verify` names each bad row or file in a folder that was changed after its build."""

import hashlib
import json
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import eyesets
from cases.contract import contract
from cases.palm import PALM
from cases.pictures import photograph, rectangle
from helpers import cli, encode, places, write_tree


def build(name):
    return eyesets.build(name, write_tree("source", contract(name).files()), partial=True)


def first_shard(folder):
    return next(folder.glob("data/*/default/train-00000.arrow"))


def rewrite(folder, change, number=0):
    """Change a shard and update its size and hash in the manifest, so that those still match."""
    shard = first_shard(folder).with_stem(f"train-{number:05d}")
    table = change(pa.ipc.open_stream(shard.read_bytes()).read_all())
    with pa.ipc.new_stream(shard, table.schema) as writer:
        writer.write_table(table)
    manifest, content = (
        json.loads((folder / "manifest.json").read_text("utf-8")),
        shard.read_bytes(),
    )
    manifest["configs"]["default"]["train"][number] |= {
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def picture(content):
    return {"bytes": content, "path": None}


def unfiltered_png(mask):
    def chunk(kind, body):
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = struct.pack(">IIB4x", *mask.shape[::-1], 8)
    packed = zlib.compress(b"".join(b"\0" + row.tobytes() for row in mask))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", packed) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


ROWS = {
    "flag": ("palm", {"has_disc_mask": False}, "`has_disc_mask` is False"),
    "fraction": ("palm", {"disc_fraction": 0.5}, "`disc_fraction` is 0.5"),
    "fovea": ("palm", {"fovea_visible": False}, "`fovea_visible` is False"),
    "label": ("palm", {"pm_label": 2}, "no class"),
    "null": ("palm", {"image": None}, "`image` is null"),
    "size": ("palm", {"width": 60}, "`image` is RGB (61, 48)"),
    "JPEG": ("palm", {"image": picture(PALM[0].jpeg[:-200])}, "does not decode"),
    "PNG photograph": (
        "palm",
        {"image": picture(encode(rectangle((61, 48), (10, 20, 20, 28)), "PNG")[:-30])},
        "`image` does not decode. Replace its source file if that is damaged too.",
    ),
    "mask value": (
        "palm",
        {"disc_mask": picture(encode(rectangle((61, 48), (10, 20, 20, 28), 1), "PNG"))},
        "other than 0 and 255",
    ),
    "mask value, as we store masks": (
        "palm",
        {"disc_mask": picture(unfiltered_png(rectangle((61, 48), (10, 20, 20, 28), 254)))},
        "other than 0 and 255",
    ),
    "empty mask": (
        "palm",
        {"disc_mask": picture(unfiltered_png(rectangle((61, 48), None)))},
        "`disc_mask` is empty",
    ),
    "mask size": (
        "palm",
        {"disc_mask": picture(unfiltered_png(rectangle((48, 61), (10, 20, 20, 28))))},
        "`disc_mask` is L (48, 61), not L (61, 48)",
    ),
    "coloured mask": (
        "palm",
        {"disc_mask": picture(encode(Image.new("RGB", (61, 48), "white"), "PNG"))},
        "`disc_mask` is RGB (61, 48), not L",
    ),
    "mask bytes": (
        "palm",
        {"disc_mask": picture(unfiltered_png(rectangle((61, 48), (1, 2, 3, 4)))[:-40])},
        "`disc_mask` does not decode",
    ),
    "B-scan size": (
        "gamma",
        {"oct": [picture(photograph("a", size)) for size in ((63, 48), (64, 48))]},
        "B-scans differ in size",
    ),
    "vcdr": ("gamma", {"vcdr": 0.9}, "`vcdr` is 0.8999"),
    "B-scan": ("gamma", {"oct": [picture(b"x")]}, "B-scan 0 does not decode"),
}


@pytest.mark.parametrize("fault", ROWS)
def test_a_bad_row_is_named(fault):
    name, values, cause = ROWS[fault]

    def change(table):
        first, *rest = table.to_pylist()
        return pa.Table.from_pylist([first | values, *rest], table.schema)

    rewrite(build(name), change)
    (problem,) = json.loads(cli("verify", name, "--json", status=1).out)["problems"]
    assert cause in problem
    assert f"row {'H0001' if name == 'palm' else '0001'}:" in problem


def test_rows_share_a_message_only_if_they_have_the_same_fault_in_the_same_column():
    changes = {
        "H0001": {"disc_fraction": 0.5},
        "N0001": {"disc_fraction": 0.6},
        "P0001": {"atrophy_fraction": 0.5},
    }

    def change(table):
        rows = [row | changes.get(row["image_id"], {}) for row in table.to_pylist()]
        return pa.Table.from_pylist(rows, table.schema)

    folder = build("palm")
    for number in (0, 1):
        rewrite(folder, change, number)
    disc, atrophy = eyesets.verify(folder).problems
    assert disc.endswith("2 in all: H0001, N0001.")
    assert "row P0001: `atrophy_fraction`" in atrophy


def test_scans_of_two_sizes_are_not_exported_as_one_volume():
    def change(table):
        rows = [row | ROWS["B-scan size"][1] for row in table.to_pylist()]
        return pa.Table.from_pylist(rows, table.schema)

    rewrite(build("gamma"), change)
    result = cli("export", "gamma", "--to", "nifti", "--out", "volumes", status=1)
    assert places(result) == {"scan-size": "The B-scans of 0001"}


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new, 1))


FILES = {
    "flipped": (
        lambda f: edit(first_shard(f), b"JFIF", b"JFIX"),
        "train-00000.arrow does not have the manifest's SHA-256",
    ),
    "cut off": (lambda f: first_shard(f).write_bytes(b"x"), "train-00000.arrow has 1 bytes"),
    "missing": (lambda f: first_shard(f).unlink(), "train-00000.arrow is missing"),
    "extra": (
        lambda f: shutil.copy(first_shard(f), first_shard(f).with_stem("train-9")),
        "train-9.arrow would be loaded",
    ),
    "schema": (lambda f: rewrite(f, lambda table: table.drop_columns("device")), "card's columns"),
    "features": (
        lambda f: edit(f / "README.md", b"dtype: int32", b"dtype: int64"),
        "other features",
    ),
    "paths": (lambda f: edit(f / "README.md", b"/test-*", b"/train-*"), "other data files"),
    "no card": (lambda f: (f / "README.md").unlink(), "README.md is missing"),
    "counts": (
        lambda f: edit(f / "manifest.json", b'"pm_label=1": 2', b'"pm_label=1": 3'),
        "other counts",
    ),
    "not partial": (
        lambda f: edit(f / "manifest.json", b'"partial": true', b'"partial": false'),
        "not the published 400",
    ),
}


@pytest.mark.parametrize("fault", FILES)
def test_a_bad_file_is_named(fault):
    damage, cause = FILES[fault]
    damage(build("palm"))
    assert cause in cli("verify", "palm", status=1).out


def test_a_newer_format_and_a_plain_folder_are_explained():
    edit(build("palm") / "manifest.json", b'"format_version": 4', b'"format_version": 5')
    assert Path(places(cli("verify", "palm", status=1))["newer-format"]).name == "manifest.json"
    assert places(cli("verify", "source", status=1)) == {"not-built": "source"}


NOISE = np.random.RandomState(0).randint(40, 220, (96, 96, 3), np.uint8)


@pytest.mark.parametrize(
    "options", [{}, {"restart_marker_rows": 1}, {"progressive": True}], ids=lambda o: "".join(o)
)
def test_a_jpeg_that_ends_early_is_a_fault_even_with_its_end_marker(options):
    whole = encode(NOISE, "JPEG", **options)
    ends = {"half": len(whole) // 2, "nearly": len(whole) - 60}
    ends |= {"scans": whole.rindex(b"\xff\xda")} if "progressive" in options else {}
    files = {"whole.jpg": whole, "padded.jpg": whole[:-2] + bytes(9) + whole[-2:] + b"more"}
    eyesets.build("custom", write_tree("in", files), out="good")
    assert eyesets.verify(eyesets.resize("good", size=8, out="small")).ok
    for name, end in ends.items():
        source = write_tree(name, {f"{name}.jpg": whole[:end] + b"\xff\xd9", "whole.jpg": whole})
        (problem,) = eyesets.verify(eyesets.build("custom", source, out=f"{name}-built")).problems
        assert f"row {name}: `image` does not decode" in problem
        said = cli("resize", f"{name}-built", "--size", 8, "--out", "tiny", status=1).err
        assert f"{name} has a picture that does not decode" in said
