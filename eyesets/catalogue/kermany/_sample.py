"""Draws small synthetic B-scans under the names of the files of Kermany's version 3."""

from collections.abc import Iterator

from eyesets.synthetic import b_scans

_CLASSES = "CNV", "DME", "DRUSEN", "NORMAL"
_PATIENTS = {"train": range(1001, 1009), "test": range(2001, 2005)}


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for split, patients in _PATIENTS.items():
        for patient in patients:
            name, width = _CLASSES[patient % 4], 256 if patient % 3 else 384
            volume = list(b_scans(f"kermany {patient}", (7, 248, width)))
            for number, scan in enumerate(volume[2:4], 1):
                yield f"CellData/OCT/{split}/{name}/{name}-{patient}-{number}.jpeg", scan
