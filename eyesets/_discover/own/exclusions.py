"""Leaves out the cases that `[exclude]` in dataset.toml lists."""

from collections.abc import Iterable, Iterator, Mapping

from eyesets._discover.own.cases import Gathered
from eyesets._discover.own.headers import Headers
from eyesets._errors import EyesetsError
from eyesets._sheets.cells import value_key
from eyesets._sheets.format import bare_name
from eyesets._sheets.records import Record
from eyesets._text import nearest, printable, quoted, toml_key


def exclude(gathered: Gathered, headers: Headers, orphans: list[Record]) -> list[Record]:
    """Remove the excluded cases from `gathered`, and count them.

    `orphans` are the rows without a photograph. Return those of them that are not excluded.
    """
    for name, values in gathered.description.exclude.items():
        header = headers.require(name, f"exclude.{toml_key(name)}")
        wanted, is_dropped = {value_key(v): v for v in values}, gathered.description.drops(name)
        cases = [(case, case.cell(header).text) for case in gathered.cases]
        rows = [(row, _text_in(row, header)) for row in orphans]
        for text in _likely_typos(
            wanted, (text for _, text in (*cases, *rows) if text is not None)
        ):
            what = "one of its values." if is_dropped else text
            gathered.warnings.append(f"`exclude.{toml_key(name)}`: no case has {what}")
        for _, text in cases:
            if (value := wanted.get(value_key(text))) is not None:
                shown = "a value that is not stored" if is_dropped else quoted(value)
                gathered.excluded[f"{printable(name)} is {shown}"] += 1
        gathered.cases = [case for case, text in cases if value_key(text) not in wanted]
        orphans = [row for row, text in rows if text is None or value_key(text) not in wanted]
    if not gathered.cases:
        raise EyesetsError(f"{gathered.file}: `exclude` leaves no case. List fewer values.")
    used = {member for case in gathered.cases for _, member in case.masks}
    for masks in gathered.masks.values():
        masks.members[:] = [member for member in masks.members if member in used] or masks.members
    return orphans


def _text_in(row: Record, header: str) -> str | None:
    if header == "{id}":
        return bare_name(row.file_name)
    return row.cell(header).text if header in (*row.cells, row.id_header) else None


def _likely_typos(wanted: Mapping[str, str], texts: Iterable[str]) -> Iterator[str]:
    """Yield each listed value that no cell has and that may be mistyped, with a hint.

    A correct value may simply not occur. So a value is reported only if a similar one occurs, or if
    none of the listed values occurs.
    """
    there = {value_key(text): text for text in texts}
    others = [text for key, text in there.items() if key not in wanted]
    for value in (value for key, value in wanted.items() if key not in there):
        if (hint := nearest(value, others)) or there.keys().isdisjoint(wanted):
            yield f"{quoted(value)}.{hint}"
