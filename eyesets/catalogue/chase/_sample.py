"""Draws synthetic cases under the names of CHASE_DB1's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for child in (1, 2, 3, 4, 5, 11, 12):
        for side, fovea_x in (("L", 880), ("R", 120)):
            id = f"Image_{child:02d}{side}"
            eye = Eye(id, (999, 960), 455, disc_centre=(500, 480), fovea=(fovea_x, 500))
            yield f"{id}.jpg", eye.photograph([(eye.blob(eye.disc_centre, 0.2), (255, 185, 110))])
            for observer, thinnest in (("1stHO", 0), ("2ndHO", 5)):
                mask = eye.vessel_mask(thinnest).convert("1")
                yield f"{id}_{observer}.png", encode_picture(mask, "PNG")
