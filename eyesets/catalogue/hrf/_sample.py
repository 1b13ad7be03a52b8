"""Draws synthetic cases under the names of HRF's files, at a quarter of their width."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for number in (1, 2, 6):
        for kind, suffix in (("h", "jpg"), ("g", "jpg"), ("dr", "JPG")):
            id = f"{number:02d}_{kind}"
            eye = Eye.typical(id, size=(876, 584))
            photograph = eye.fundus(
                cup=0.75 if kind == "g" else 0.3, haemorrhages=6 * (kind == "dr")
            )
            yield f"images/{id}.{suffix}", photograph
            yield f"manual1/{id}.tif", encode_picture(eye.vessel_mask(), "TIFF")
            yield f"mask/{id}_mask.tif", encode_picture(eye.field_mask().convert("RGB"), "TIFF")
