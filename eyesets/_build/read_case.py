"""Reads and checks one case's files, and makes its row."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import mode
from typing import Any

from eyesets._discover.layout import Layout
from eyesets._discover.release_cases import PlannedCase
from eyesets._errors import EyesetsError, UsageError
from eyesets._pictures.files import check_jpeg
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import split_levels
from eyesets._pictures.png import Band, BandsByName, encode_band
from eyesets._schema.columns import Pixels, Row, Schema, Size, flag_of
from eyesets._schema.features import value_faults
from eyesets._sources.member import Member


@dataclass
class Case:
    """One eye whose files have been read, for the dataset's own last word on it."""

    id: str
    split: str
    path: str
    """Of the photograph, from the source's name on."""
    size: Size
    values: dict[str, Any]
    """By column, and `fovea` as (x, y). At first, what the sheets and folders say."""
    masks: MutableMapping[str, Pixels | None]
    """By column. None says that there is nothing to draw; a mask that is left out is unknown."""
    warnings: list[str] = field(default_factory=list)
    """Equal texts are shown once, followed by the ids that they apply to."""


def row_of(case: Case, columns: Schema, photograph: bytes, scans: list[bytes] | None) -> Row:
    masks = case.masks.data if isinstance(case.masks, BandsByName) else case.masks
    bands = {n: m if isinstance(m, Band) else Band.of(m) for n, m in masks.items() if m is not None}
    drawn = {name: band.pixels for name, band in bands.items() if band.pixels.size}
    flags = {flag_of(name): name in drawn for name in case.masks}
    row: Row = dict.fromkeys(column.name for column in columns)
    row |= {name: value for name, value in case.values.items() if name != "fovea"}
    row |= {columns.id: case.id, columns.photograph: photograph}
    row |= {"width": case.size[0], "height": case.size[1]} | _fovea(case)
    row |= {name: encode_band(bands[name]) for name in drawn}
    row |= flags | columns.measured(drawn, flags, case.size)
    if columns.volume:
        row[columns.volume] = scans
    if faults := list(value_faults(row, columns)):
        raise UsageError(f"The builder's row for {case.id} is wrong: {'; '.join(faults)}.")
    return row


def _fovea(case: Case) -> Row:
    if case.values.get("fovea") is None:
        return {}
    x, y = case.values["fovea"]
    if not (0 <= x < case.size[0] and 0 <= y < case.size[1]):
        case.warnings.append("The fovea lies outside the photograph")
    elif 0 < max(x, y) <= 1:
        case.warnings.append("The fovea lies within the first pixel, as if it were not in pixels")
    return {"fovea_x": x, "fovea_y": y, "fovea_visible": (x, y) != (0, 0)}


@dataclass
class Outcome:
    case: PlannedCase
    problems: list[str]
    row: Row | None = None
    warnings: list[str] = field(default_factory=list)
    inverted: dict[Member, bool] = field(default_factory=dict)
    """The polarity of each black-and-white mask that could be read."""

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except EyesetsError as error:
            self.problems.append(str(error))


@dataclass(frozen=True)
class CaseReader:
    columns: Schema
    layout: Layout
    complete: Callable[[Case], None]
    with_volume: bool

    def read(self, planned: PlannedCase) -> Outcome:
        outcome = Outcome(planned, list(planned.problems))
        photograph, size = b"", None
        if planned.photographs:
            with outcome.noting_problems():
                photograph, size = self._photograph(planned, outcome)
        masks = _masks(planned, size, outcome)
        scans = None
        if planned.volumes:
            scans = self._volume(planned, outcome) if self.with_volume else []
        if size is None or outcome.problems:
            return outcome
        location = planned.photographs[0].location
        path = "/".join(location.parts[len(location.above) :])
        case = Case(
            planned.id, planned.split, path, size, dict(planned.values), masks, outcome.warnings
        )
        try:
            self.complete(case)
        except EyesetsError as error:
            outcome.problems.append(f"{location} {error}")
        else:
            outcome.row = row_of(case, self.columns, photograph, scans)
        return outcome

    def _photograph(self, planned: PlannedCase, outcome: Outcome) -> tuple[bytes, Size]:
        kept, *copies = planned.photographs
        data = kept.read()
        header = check_jpeg(data, kept)
        if header.channels != 3:
            raise EyesetsError(f"{kept} is not an RGB photograph. Replace it with the original.")
        for sibling in self.layout.siblings:
            if header.size in sibling.sizes.get(planned.split, ()):
                raise EyesetsError(
                    f"{kept} has the size of {sibling.dataset}'s photographs, which have the same "
                    f"ids. Replace it with {self.layout.marks.dataset}'s."
                )
        for copy in copies:
            if (other := copy.read()) == data:
                continue
            same_size = check_jpeg(other, copy).size == header.size
            if copy in planned.rivals or not (
                same_size and self.layout.photograph_copies_may_differ
            ):
                raise _differing(kept, copy)
            volume = str(self.columns.volume).upper()
            which = f"the one beside the {volume}" if planned.volumes else "the first by name"
            outcome.warnings.append(
                f"Copies of a photograph differ in bytes but not in size; {which} is kept"
            )
        return data, header.size

    def _volume(self, planned: PlannedCase, outcome: Outcome) -> list[bytes]:
        volumes = [[v[number] for number in sorted(v)] for v in planned.volumes.values()]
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
                f"{member} is {size[0]}x{size[1]}, but the other B-scans of {planned.id} are "
                f"{width}x{height}. Replace it with the original."
                for member, size in sizes.items()
                if size != (width, height)
            ]
            if (usual := self.layout.volume_shape) and usual != (len(scans), height, width):
                outcome.warnings.append(
                    f"The volume has {len(scans)} B-scans of {width}x{height}, not the usual "
                    f"{usual[0]} of {usual[2]}x{usual[1]}"
                )
        return scans


def _masks(planned: PlannedCase, size: Size | None, outcome: Outcome) -> BandsByName:
    found: dict[str, tuple[Member, Band | None]] = {}
    for format, member in planned.masks:
        with outcome.noting_problems():
            greys = read_greys(member)
            # Some releases have one blank for "nothing to draw", whichever camera took the eye.
            if size and greys.shape != size[::-1] and greys.min() != greys.max():
                check_size(greys, size, member)
            file = split_levels(greys, format, member)
            if file.inverted is not None:
                outcome.inverted[member] = file.inverted
            for name, band in zip(format.columns, file.masks, strict=True):
                first, known = found.setdefault(name, (member, band))
                if known is not band and known != band:
                    raise _differing(first, member)
    bands = {name: band for name, (_, band) in found.items()}
    return BandsByName(dict.fromkeys(planned.absent_masks) | bands)


def _differing(first: Member, second: Member, what: str = "file") -> EyesetsError:
    return EyesetsError(
        f"{first} and {second} should be copies of one {what}, but they differ. Remove the one "
        "that is not the original."
    )
