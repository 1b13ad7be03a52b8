"""Draws synthetic cases under the names of DRIVE's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for split, numbers in (("training", range(21, 27)), ("test", range(1, 4))):
        for number in numbers:
            id, folder = f"{number:02d}_{split}", f"DRIVE/{split}"
            eye = Eye.typical(id, size=(565, 584))
            yield f"{folder}/images/{id}.tif", saved_as(eye.fundus(), "TIFF")
            masks = {
                f"mask/{id}_mask": eye.field_mask(),
                f"1st_manual/{number:02d}_manual1": eye.vessel_mask(),
            }
            if split == "test":
                masks[f"2nd_manual/{number:02d}_manual2"] = eye.vessel_mask(thinnest=2)
            for name, mask in masks.items():
                yield f"{folder}/{name}.gif", encode_picture(mask, "GIF")
