"""Draws synthetic cases under the names of HRF's files, at a quarter of their width."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for number in (1, 2, 6):
        for kind, suffix in (("h", "jpg"), ("g", "jpg"), ("dr", "JPG")):
            id, disc = f"{number:02d}_{kind}", (200 if number % 2 else 676, 280)
            eye = Eye(id, (876, 584), 410, disc_centre=disc, fovea=(438, 300))
            patches = [(eye.blob(disc, 0.12), (255, 185, 110))]
            if kind == "g":
                patches.append((eye.blob(disc, 0.09), (255, 235, 190)))
            if kind == "dr":
                patches.append((eye.blob((500, 230), 0.04, roughness=0.5), (240, 220, 120)))
            yield f"images/{id}.{suffix}", eye.photograph(patches)
            yield f"manual1/{id}.tif", encode_picture(eye.vessel_mask(), "TIFF")
            yield f"mask/{id}_mask.tif", encode_picture(eye.field_mask().convert("RGB"), "TIFF")
