"""Draws synthetic cases under the names of STARE's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture, saved_as


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for number in (1, 2, 3, 4, 5, 162, 163, 235):
        id, disc = f"im{number:04d}", (130 if number % 2 else 570, 290)
        eye = Eye(id, (700, 605), 325, disc_centre=disc, fovea=(350, 310))
        photograph = eye.photograph([(eye.blob(disc, 0.16), (255, 200, 120))])
        yield f"stare-images/{id}.ppm", saved_as(photograph, "PPM")
        for observer, thinnest in (("ah", 5), ("vk", 0)):
            mask = encode_picture(eye.vessel_mask(thinnest), "PPM")
            yield f"labels-{observer}/{id}.{observer}.ppm", mask
