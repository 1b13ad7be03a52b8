"""Draws small synthetic B-scans under the names of the files of Kermany's version 3."""

from collections.abc import Iterator

from eyesets.synthetic import b_scans

_CLASSES = "CNV", "DME", "DRUSEN", "NORMAL"
_PATIENTS = {"train": range(1001, 1009), "test": range(2001, 2005)}


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for split, patients in _PATIENTS.items():
        for patient in patients:
            name, width = _CLASSES[patient % 4], 256 if patient % 3 else 384
            for number, scan in enumerate(b_scans(f"kermany {patient}", (2, 248, width)), 1):
                yield f"CellData/OCT/{split}/{name}/{name}-{patient}-{number}.jpeg", scan
