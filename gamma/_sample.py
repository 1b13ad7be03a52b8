"""Draws synthetic cases in the folder layout of the full release."""

from collections.abc import Iterator, Mapping
from random import Random

from eyesets.synthetic import Eye, b_scans, encode_picture, ordered_map, workbook
from gamma._facts import EARLY, NORMAL, PROGRESSIVE, VOLUME_SHAPE

_FOLDERS = ("Training", "Validation", "Testing")
_GRADES = {
    1: NORMAL,
    2: EARLY,
    3: PROGRESSIVE,
    4: NORMAL,
    5: EARLY,
    6: PROGRESSIVE,
    101: NORMAL,
    102: EARLY,
    103: PROGRESSIVE,
    201: NORMAL,
    202: EARLY,
    203: PROGRESSIVE,
}
_TWINS = {5: 2}
_HIDDEN_FOVEA = 6


def draw_sample() -> Iterator[tuple[str, bytes]]:
    return draw_archive(_GRADES, _TWINS, scans=16)


def draw_archive(
    grades: Mapping[int, int], twins: Mapping[int, int], scans: int, quality: int = 60
) -> Iterator[tuple[str, bytes]]:
    eyes = {number: _eye(twins.get(number, number)) for number in grades}

    def pictures(number: int) -> list[tuple[str, bytes]]:
        eye, id = eyes[number], f"{number:04d}"
        disc = eye.blob(eye.disc_centre, 0.14)
        cup = eye.blob(eye.disc_centre, 0.14 * (0.4, 0.62, 0.82)[grades[number]])
        case = f"{_folder(number)}/multi-modality_images/{id}/{id}"
        volume = b_scans(id, (scans, *VOLUME_SHAPE[1:]), quality)
        return [
            (f"{case}.jpg", eye.photograph([(disc, (255, 175, 105)), (cup, (255, 235, 190))])),
            (
                f"{_folder(number)}/Disc_Cup_Mask/{id}.png",
                encode_picture(eye.mask((disc, 128), (cup, 0)), "PNG"),
            ),
            *((f"{case}/{index}_image.jpg", scan) for index, scan in enumerate(volume)),
        ]

    for files in ordered_map(pictures, grades):
        yield from files
    for folder in dict.fromkeys(map(_folder, grades)):
        numbers = [number for number in grades if _folder(number) == folder]
        one_hot = [(f"{n:04d}", *(int(grades[n] == grade) for grade in range(3))) for n in numbers]
        foveas = [(f"{n:04d}", *((0, 0) if n == _HIDDEN_FOVEA else eyes[n].fovea)) for n in numbers]
        yield (
            f"{folder}/glaucoma_grading_GT.xlsx",
            workbook([("data", "non", "early", "mid_advanced"), *one_hot]),
        )
        yield (
            f"{folder}/fovea_localization_GT.xlsx",
            workbook([("data", "Fovea_X", "Fovea_Y"), *foveas]),
        )


def _folder(number: int) -> str:
    return f"Glaucoma_grading/{_FOLDERS[(number - 1) // 100]}"


def _eye(number: int) -> Eye:
    random = Random(number)
    width, height = (1956, 1934) if number % 100 == 1 else (2992, 2000)
    x, y = (round(side / 2 + random.uniform(-50, 50), 2) for side in (width, height))
    radius = 0.48 * height
    disc = x + random.choice((-0.62, 0.62)) * radius, y - random.uniform(0.02, 0.1) * radius
    return Eye(f"gamma{number}", (width, height), radius, disc, (x, y))
