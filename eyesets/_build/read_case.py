"""Reads and checks one case's files, and makes its row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import mode

import numpy as np

from eyesets._build.cases import Case
from eyesets._errors import EyesetsError
from eyesets._pictures.greys import read_greys
from eyesets._pictures.jpeg import check_jpeg
from eyesets._pictures.masks import split_levels
from eyesets._pictures.png import encode_mask
from eyesets._schema.columns import Pixels, Row, Size, flag_of
from eyesets._schema.dataset import DatasetSpec, Draft
from eyesets._sources.member import Member


@dataclass
class Outcome:
    case: Case
    problems: list[str]
    row: Row | None = None
    warnings: list[str] = field(default_factory=list)
    inverted: dict[Member, bool] = field(default_factory=dict)
    """The polarity of each mask file that could be read."""

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except EyesetsError as error:
            self.problems.append(str(error))


def read_case(spec: DatasetSpec, case: Case, *, with_volume: bool) -> Outcome:
    outcome = Outcome(case, list(case.problems))
    photograph, size = None, None
    if case.photographs:
        with outcome.noting_problems():
            photograph, size = _photograph(spec, case, outcome)
    masks = _masks(case, size, outcome)
    scans = None
    if case.scans:
        scans = _volume(spec, case, outcome) if with_volume else []
    draft = Draft(case.id, size, dict(case.values), masks, outcome.warnings)
    try:
        spec.finish(draft)
    except EyesetsError as error:
        outcome.problems.append(f"{next(iter(case.photographs), case.id)} {error}")
    if size and not outcome.problems:
        columns = spec.columns
        flags = {flag_of(name): name in draft.masks for name in case.known_masks}
        values = draft.values | flags | _fovea(draft, size) | columns.measured(draft.masks, flags)
        values |= {columns.id: case.id, columns.photograph: photograph}
        values |= {"width": size[0], "height": size[1]}
        values |= {name: encode_mask(pixels) for name, pixels in draft.masks.items()}
        values |= {columns.volume: scans} if columns.volume else {}
        outcome.row = {column.name: values.get(column.name) for column in columns}
    return outcome


def _photograph(spec: DatasetSpec, case: Case, outcome: Outcome) -> tuple[bytes, Size]:
    kept, *copies = case.photographs
    data = kept.read()
    header = check_jpeg(data, kept)
    if header.channels != 3:
        raise EyesetsError(f"{kept} is not an RGB photograph. Replace it with the original.")
    for copy in copies:
        if (other := copy.read()) == data:
            continue
        if check_jpeg(other, copy).size != header.size or not spec.photograph_copies_may_differ:
            raise _differing(kept, copy)
        outcome.warnings.append(
            f"Copies of a photograph differ in bytes but not in size; {_where(case)} is kept"
        )
    return data, header.size


def _where(case: Case) -> str:
    return "the one beside the OCT" if case.scans else "the first by name"


def _masks(case: Case, size: Size | None, outcome: Outcome) -> dict[str, Pixels]:
    found: dict[str, tuple[Member, Pixels | None]] = {}
    for rule, member in case.masks:
        with outcome.noting_problems():
            file = split_levels(read_greys(member, size), len(rule.masks), member)
            if len(rule.masks) == 1:
                outcome.inverted[member] = file.inverted
            for name, pixels in zip(rule.masks, file.masks, strict=True):
                first, known = found.setdefault(name, (member, pixels))
                if known is not pixels and not np.array_equal(
                    np.asarray(known), np.asarray(pixels)
                ):
                    raise _differing(first, member)
    return {name: pixels for name, (_, pixels) in found.items() if pixels is not None}


def _volume(spec: DatasetSpec, case: Case, outcome: Outcome) -> list[bytes]:
    volumes = [[volume[number] for number in sorted(volume)] for volume in case.scans.values()]
    if len(set(map(len, volumes))) > 1:
        outcome.problems.append(str(_differing(volumes[0][-1][0], volumes[1][-1][0], "volume")))
        return []
    scans, sizes = [], {}
    for groups in zip(*volumes, strict=True):
        kept, *copies = (member for group in groups for member in group)
        with outcome.noting_problems():
            scans.append(kept.read())
            sizes[kept] = check_jpeg(scans[-1], kept).size
            for copy in copies:
                if (other := copy.read()) != scans[-1]:
                    check_jpeg(other, copy)
                    raise _differing(kept, copy)
    if sizes:
        width, height = mode(sizes.values())
        outcome.problems += [
            f"{member} is {size[0]}x{size[1]}, but the other B-scans of {case.id} are "
            f"{width}x{height}. Replace it with the original."
            for member, size in sizes.items()
            if size != (width, height)
        ]
        if (usual := spec.volume_shape) and usual != (len(scans), height, width):
            outcome.warnings.append(
                f"The volume has {len(scans)} B-scans of {width}x{height}, not the usual "
                f"{usual[0]} of {usual[2]}x{usual[1]}"
            )
    return scans


def _fovea(draft: Draft, size: Size) -> Row:
    if "fovea" not in draft.values:
        return {}
    x, y = draft.values["fovea"]
    if not (0 <= x < size[0] and 0 <= y < size[1]):
        draft.warnings.append("The fovea lies outside the photograph")
    return {"fovea_x": x, "fovea_y": y, "fovea_visible": (x, y) != (0, 0)}


def _differing(first: Member, second: Member, what: str = "file") -> EyesetsError:
    return EyesetsError(
        f"{first} and {second} should be copies of one {what}, but they differ. Remove the one "
        "that is not the original."
    )
