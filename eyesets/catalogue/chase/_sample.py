"""Draws synthetic cases under the names of CHASE_DB1's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for child in (1, 2, 3, 4, 5, 11, 12):
        for side in ("L", "R"):
            id = f"Image_{child:02d}{side}"
            eye = Eye.typical(id, side, size=(999, 960), on_disc=True)
            yield f"{id}.jpg", eye.fundus()
            for observer, thinnest in (("1stHO", 0), ("2ndHO", 4)):
                mask = eye.vessel_mask(thinnest).convert("1")
                yield f"{id}_{observer}.png", encode_picture(mask, "PNG")
