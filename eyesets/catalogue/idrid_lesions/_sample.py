"""Draws synthetic cases under the names of IDRiD's part A, at a quarter of their width."""

from collections.abc import Iterator
from random import Random

from eyesets.synthetic import Eye, encode_picture

# For each lesion's code in the file names: its folder, how many to draw, their size and colour.
_LESIONS = {
    "MA": ("1. Microaneurysms", 12, 0.006, (100, 15, 15)),
    "HE": ("2. Haemorrhages", 4, 0.035, (110, 20, 15)),
    "EX": ("3. Hard Exudates", 8, 0.015, (245, 225, 120)),
    "SE": ("4. Soft Exudates", 1, 0.04, (230, 190, 150)),
}
_RED_ON_BLACK = [255, 0, 0] + [0, 0, 0] * 255


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for number in (1, 2, 3, 4, 55, 56):
        id, random = f"IDRiD_{number:02d}", Random(number)
        split = "a. Training Set" if number < 55 else "b. Testing Set"
        disc = (270 if number % 2 else 800, 340)
        eye = Eye(id, (1072, 712), 430, disc_centre=disc, fovea=(536, 370))
        drawn = {"OD": ("5. Optic Disc", [eye.blob(disc, 0.15)], (255, 200, 120))}
        for code, (folder, count, size, colour) in _LESIONS.items():
            centres = [(random.uniform(370, 700), random.uniform(90, 620)) for _ in range(count)]
            if code != "SE" or number % 2:
                drawn[code] = folder, [eye.blob(centre, size, 0.4) for centre in centres], colour
        patches = [(shape, colour) for _, shapes, colour in drawn.values() for shape in shapes]
        yield f"A. Segmentation/1. Original Images/{split}/{id}.jpg", eye.photograph(patches)
        for code, (folder, shapes, _) in drawn.items():
            mask = eye.mask(*((shape, 0) for shape in shapes))
            mask.putpalette(_RED_ON_BLACK)
            path = f"A. Segmentation/2. All Segmentation Groundtruths/{split}/{folder}"
            yield f"{path}/{id}_{code}.tif", encode_picture(mask, "TIFF")
