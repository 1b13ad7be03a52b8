"""Draws small synthetic cases under the names of RITE's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for id in ("21_training", "22_training", "23_training", "24_training", "01_test", "02_test"):
        eye, folder = Eye.typical(id), f"AV_groundTruth/{id[3:]}"
        yield f"{folder}/images/{id}.tif", saved_as(eye.fundus(), "TIFF")
        yield f"{folder}/av/{id}.png", encode_picture(eye.artery_vein_picture(), "PNG")
        yield f"{folder}/vessel/{id}.png", encode_picture(eye.vessel_mask(), "PNG")
