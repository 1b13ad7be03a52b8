"""Runs a build through every command and training function that takes a build of any shape."""

import json
from pathlib import Path

import numpy as np

import eyesets
from helpers import cli, loaded, snapshot, stored


def run_commands(folder):
    """Run the commands that need no predictions and no Hub."""
    rows, manifest = loaded(folder), json.loads(Path(folder, "manifest.json").read_bytes())
    verified = json.loads(cli("verify", folder, "--json").out)
    assert verified["counts"] == json.loads(cli("audit", folder, "--json").out)["counts"]
    assert list(verified["counts"]["test"].values()) == list(manifest["counts"]["test"].values())
    assert eyesets.audit(folder, against=folder).compared_against == len(rows)
    assert "Classes and masks" in cli("audit", folder).out
    page = eyesets.report(folder).read_text("utf-8")
    assert all(id in page for id in rows)
    has_masks = any(name.endswith("_mask") for name in next(iter(rows.values())))
    for layout in ("imagefolder", "coco", "nnunet")[: 3 if has_masks else 1]:
        assert len(snapshot(eyesets.export(folder, to=layout, out=layout))) > len(rows)
    table = eyesets.export(folder, to="table", out="cases.csv").read_text("utf-8-sig")
    assert len(table.splitlines()) == len(rows) + 1
    if "oct" in next(iter(rows.values())):
        assert snapshot(eyesets.export(folder, to="nifti", out="nifti"))
    if manifest["resize"]:
        assert "resized already" in cli("resize", folder, "--size", 8, "--out", "x", status=1).err
        return Path(folder)
    small = eyesets.resize(folder, size=16, out="small")
    assert eyesets.verify(small).ok
    return small


def run_training(folder, small):
    """Run the training functions on a build, and those that need one size on its resized copy."""
    data = eyesets.load(folder)
    rows = stored(data)
    assert rows == loaded(folder)
    assert list(rows) == eyesets.table(folder).iloc[:, 0].tolist()
    assert set(stored(eyesets.load(folder, deduplicate=True))) <= set(rows)
    pooled = eyesets.pool(**data)
    assert sum(len(held_out) for _, held_out in eyesets.folds(pooled, 2)) == len(rows)
    assert eyesets.show(data["test"][0]).mode == eyesets.show(data["test"]).mode == "RGB"
    if "oct" in data["test"].features:
        assert eyesets.volume(data["test"], 0, size=8).shape[1:] == (8, 8)
    resized = eyesets.load(small, split="test")
    row, side = resized[0], resized[0]["width"]
    mirrored = resized.with_transform(eyesets.augment(_mirror))
    plain, moved = (eyesets.collate([part[0]]) for part in (resized, mirrored))
    assert tuple(plain["image"].shape) == (1, 3, side, side)
    assert np.array_equal(np.asarray(plain["image"])[..., ::-1], moved["image"])
    middle = row["crop_x"] + row["crop_size"] / 2 - 0.5
    assert abs(eyesets.native_point(row, side / 2 - 0.5, 0)[0] - middle) < 0.01
    assert eyesets.native_mask(row, None).shape == (row["native_height"], row["native_width"])


def _mirror(image, masks, keypoints):
    points = [(image.shape[1] - 1 - x, y) for x, y in keypoints]
    flipped = [mask[:, ::-1] for mask in masks]
    return {"image": image[:, ::-1], "masks": flipped, "keypoints": points}
