"""Draws synthetic cases under the names of STARE's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for number in (1, 2, 3, 4, 5, 162, 163, 235):
        id = f"im{number:04d}"
        eye = Eye.typical(id, size=(700, 605))
        yield f"stare-images/{id}.ppm", saved_as(eye.fundus(), "PPM")
        for observer, thinnest in (("ah", 2), ("vk", 0)):
            mask = encode_picture(eye.vessel_mask(thinnest), "PPM")
            yield f"labels-{observer}/{id}.{observer}.ppm", mask
