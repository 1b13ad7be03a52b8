"""Puts into words which folder or sheet gives each column of each split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from eyesets._plan.finds import Find
from eyesets._plan.layout import Layout
from eyesets._plan.places import Photographs, RawVolume
from eyesets._plan.sheets import Sheets
from eyesets._schema.columns import Columns
from eyesets._schema.plan_table import Origin
from eyesets._schema.splits import SPLITS
from eyesets._text import listing, printable


def origins_of(
    finds: Sequence[Find], sheets: Sheets, layout: Layout, columns: Columns
) -> list[Origin]:
    found = [*_of_files(finds, columns), *_of_sheets(sheets)]
    annotations = {item.name for item in layout.sheets.annotations if not item.optional}
    expected = {*annotations, *columns.masks, columns.volume, columns.label.name}
    names = ["fovea" if c.name == "fovea_x" else c.name for c in columns]
    origins = []
    for split in (split for split in SPLITS if any(origin.split == split for origin in found)):
        implied = {item.column: item.source for item in layout.implied if split in item.splits}
        for name in names:
            given = [o for o in found if (o.split, o.column) == (split, name)]
            if not given and (name in implied or name in expected):
                given = [
                    Origin(split=split, column=name, source=implied.get(name, "not in source"))
                ]
            origins += given
    return origins


def _of_files(finds: Sequence[Find], columns: Columns) -> Iterator[Origin]:
    groups: dict[object, list[Find]] = defaultdict(list)
    for found in finds:
        if not isinstance(found.place, RawVolume):
            source = None if found.location.is_named else found.location.source
            groups[found.split, found.place, source, found.root].append(found)
    for group in groups.values():
        first = group[0]
        if first.location.is_named or (first.is_loose and len(group) <= 3):
            source = listing((str(found.member) for found in group), 3)
        else:
            levels = zip(*{found.location.folder for found in group}, strict=False)
            shared = takewhile(lambda names: len(set(names)) == 1, levels)
            source = first.location.shown_to(len(list(shared)))
        values = first.place.values if isinstance(first.place, Photographs) else ()
        for column in (*first.columns(columns), *values):
            yield Origin(
                split=first.split,
                column=column,
                source=f"the name of {source}" if column in values else source,
                files=len(group),
                loose=first.is_loose,
            )


def _of_sheets(sheets: Sheets) -> Iterator[Origin]:
    for (split, name), sources in sheets.sources.items():
        for sheet in sources:
            yield Origin(
                split=split,
                column=name,
                source=str(sheet.member),
                headers=[printable(header) for header in sheet.table.headers.get(name, [])],
                loose=sheet.found.is_loose,
            )
