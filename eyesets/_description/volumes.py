"""Gives each photograph the volume that a description names, and declares the columns of OCT."""

from collections import defaultdict
from collections.abc import Iterator

from eyesets._columns.column import Column
from eyesets._columns.names import MM_SLICE, MM_X, MM_Y, SLICE, VOLUME_ID, Role
from eyesets._columns.oct import oct_columns
from eyesets._description.files import key_of_mask, key_of_volume
from eyesets._description.kept import number_in
from eyesets._description.names import volume_name
from eyesets._description.table import Gap, Table
from eyesets._errors import Problem
from eyesets._pictures.depth import BIT_DEPTH
from eyesets._pictures.dicom import SERIES_TAG
from eyesets._plan.case_files import BScan
from eyesets._plan.patterns import fields_of
from eyesets._plan.plan import shown
from eyesets._plan.volumes import volumes_in
from eyesets._text import counted, listing, quoted
from eyesets._volumes.frames import Frame
from eyesets._volumes.header import LARGEST_PIXEL
from eyesets._volumes.order import are_placed

_LARGEST_STEP = 5
_SLICE_FIELD = f"{{{SLICE}}}"


def join_volumes(table: Table) -> None:
    files, description = table.files, table.description
    for key in map(key_of_volume, description.volumes):
        strays = dict.fromkeys(files.find(volumes_in(key)))
        for entry in table.entries:
            entry.scans = files._scans(entry.file, key, None)
            for volume in files._partners(entry.file.fields, volumes_in(key)):
                strays.pop(volume, None)
        if strays:
            start = f"{counted(len(strays), 'volume')} without a photograph"
            table.gaps.append(
                Gap("no-photograph", f"{start}.", f"{start}: {listing(map(str, strays))}.")
            )


def scattered_volumes(table: Table) -> Iterator[Problem]:
    """Yield a problem if files of one B-scan each are a volume, which a split could then part."""
    series = defaultdict(list)
    for frame in (entry.photograph for entry in table.entries if not entry.volume):
        if isinstance(frame, Frame) and (uid := frame.file.header.tags.get(SERIES_TAG)):
            series[uid, frame.location.folder].append(frame)
    for frames in series.values():
        if are_placed([frame.file.header.places[0] for frame in frames]):
            cause = f"and {frames[1]} are B-scans of one volume, as their DICOM tags tell."
            remedy = 'Say so with {slice} in the pattern, as in photographs = "{id}/{slice}.dcm".'
            yield Problem("scattered-volume", str(frames[0]), cause, remedy)
            return


def unclear_first_slice(table: Table) -> Iterator[Problem]:
    """Yield a problem if masks or rows number a file's frames, and might count in another way."""
    files, description = table.files, table.description
    framed = {
        entry: entry.file._volume
        for entry in table.entries
        if isinstance(entry.file, BScan)
        and entry.file._volume
        and SLICE not in fields_of(files.won_by[entry.photograph.whole])
    }
    if not framed or "first_slice" in description.model_fields_set:
        return
    starts = [entry for entry in framed if entry.own_cells[_SLICE_FIELD] == "0"]
    has_a_zero = {
        f"the column {quoted(header)}": any(entry.row_with(header) for entry in starts)
        for header in table.matched.get(_SLICE_FIELD, ())
    }
    masks = (file for name in description.masks for file in files.find(key_of_mask(name)))
    if numbers := {file.fields[SLICE].strip("0") for file in masks if SLICE in file.fields}:
        has_a_zero["the masks' {slice}"] = "" in numbers
    reordered = next((v for v in dict.fromkeys(framed.values()) if v._is_reordered), None)
    for what, is_clear in has_a_zero.items():
        if reordered or not is_clear:
            cause = f": {what} is never 0, so it may count the B-scans from 0 or from 1."
            if reordered:
                cause = f": {what} may count the B-scans of {reordered} as they are stored."
            remedy = (
                "It has to count them in their order in space. If it does, write first_slice = 0 "
                "or first_slice = 1 at the top of the file."
            )
            yield Problem("no-first-slice", files.file, cause, remedy)


def volume_columns(table: Table) -> Iterator[Column]:
    """Yield the volume's column, and those columns of OCT for which some file has a value."""
    description, entries = table.description, table.entries
    scans = [e.file for e in entries if isinstance(e.file, BScan)]
    scans += (scan for entry in entries for scan in entry.scans)
    for name in map(volume_name, description.volumes):
        files = [*dict.fromkeys(scan._copies[0].whole for scan in scans)]
        table.note(name, shown(files) if files else "not in source", files=len(files))
        yield Column(name, "images", "The B-scans, in order", Role.VOLUME, nullable=True)
    names = [BIT_DEPTH] * bool(description.volumes or description.modality == "oct")
    if any(entry.volume for entry in entries):
        names = [VOLUME_ID, SLICE, *names]
        table.used.update(table.matched.get(_SLICE_FIELD, ()))
    elif description.modality == "oct" and (header := table.take(VOLUME_ID)):
        names = [VOLUME_ID, *names]
        _read_volume_ids(table, header)
    scales = zip(*(scan._scale for scan in scans), strict=True)
    stated = [n for n, values in zip((MM_X, MM_Y, MM_SLICE), scales, strict=False) if any(values)]
    for name in stated:
        table.note(name, "the files' headers")
    for name in (MM_X, MM_Y, MM_SLICE) if description.modality == "oct" else ():
        if name not in stated and (header := table.take(name)):
            _read_scale(table, name, header)
            stated.append(name)
    yield from oct_columns(*names, *stated)


def _read_volume_ids(table: Table, header: str) -> None:
    table.note(VOLUME_ID, table.source_of(header), [header])
    table.titles[VOLUME_ID] = table.telling_title(header)
    for entry in table.entries:
        cell = entry.cell(header)
        entry.values[VOLUME_ID] = None if cell.is_empty else str(cell.text)


def _read_scale(table: Table, name: str, header: str) -> None:
    table.note(name, table.source_of(header), [header])
    for entry in table.entries:
        if not (cell := entry.cell(header)).is_empty:
            entry.values[name] = length = number_in(cell)
            if not 0 < (length or 0) < (_LARGEST_STEP if name == MM_SLICE else LARGEST_PIXEL):
                entry.refuse(header, f"{cell}, which OCT cannot have.", "Give it in millimetres.")
