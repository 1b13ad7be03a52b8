"""Finds the column that a flag or dataset.toml names, among sheets, fields and DICOM tags."""

from eyesets._description.photographs import SIDE
from eyesets._description.table import Gathered
from eyesets._errors import refusal
from eyesets._pictures.dicom import BURNED_IN_TAG, is_keyword
from eyesets._sheets.cells import Cell, plain
from eyesets._sheets.records import header_for, is_called
from eyesets._text import listing, nearest, quoted


class Headers:
    """The columns that the cases have, and which of them are already in use.

    A pattern's field has a header like `{site}`, and a DICOM tag has one like `(PatientID)`.
    """

    def __init__(self, gathered: Gathered) -> None:
        self._gathered = gathered
        self.own = list(dict.fromkeys(h for case in gathered.cases for h in case.own_cells))
        self.fields = [h for h in self.own if h[0] == "{" and h not in ("{id}", "{split}")]
        self.used: set[str] = set()

    @property
    def unread(self) -> list[str]:
        """The sheets' columns that are not yet used as a label, a split, a point or the like."""
        return [header for header in self._gathered.headers if header not in self.used]

    def use(self, *headers: str) -> None:
        self.used.update(headers)

    def find(self, name: str) -> str | None:
        """Return the header that a name refers to, or None.

        A sheet's exact header is tried first, then a field, then a sheet's header in another
        spelling, and then a DICOM tag.
        """
        gathered = self._gathered
        field = next((h for h in self.own if h in (f"{{{name.lower()}}}", name)), None)
        column = header_for(name, gathered.headers) or header_for(name, gathered.id_headers)
        if field in self.fields and column and name != field:
            pairs = ((case.cell(field), case.cell(column)) for case in gathered.cases if case.rows)
            if any(plain(ours.text) != plain(theirs.text) for ours, theirs in pairs):
                raise refusal(
                    "ambiguous-column",
                    gathered.file,
                    f": {quoted(name)} could be the field {field} or the sheet's column "
                    f"{quoted(column)}, and they differ.",
                    "Give the field another name.",
                )
        tag = next((header for header in self.own if header == f"({name})"), None)
        return column if column == name else field or column or tag

    def take(self, name: str) -> str | None:
        """Return the free column or field with a standard name like `label`, and mark it used."""
        free = [header for header in self.unread if not self._gathered.description.drops(header)]
        header = header_for(name, free) or next((h for h in self.own if h == f"{{{name}}}"), None)
        self.used.update(filter(None, [header]))
        return header

    def require(self, name: str, key: str) -> str:
        """Return the column's header, or raise an error that names this key of the description."""
        if header := self.find(name):
            return header
        gathered = self._gathered
        there = [*gathered.headers, *map(self.title, self.fields)]
        flag = gathered.flags.get(key)
        place, setting = (gathered.source, flag) if flag else (gathered.file, f"`{key}`")
        cause = f": {setting} names {quoted(name)}, but there is no such column."
        if not gathered.sheets and gathered.description.photographs:
            cause += " No sheet is read, since `sheet.files` names none."
        elif not gathered.sheets:
            cause += " No sheet has it."
        remedy = f"The columns are: {listing(map(quoted, there), 20) or 'none'}."
        raise refusal("no-column", place, cause + nearest(name, there), remedy)

    def check_keep_and_drop(self) -> None:
        """Refuse an unknown name, since a typo in `drop` would let private data be stored."""
        gathered = self._gathered
        known = [*gathered.headers, *gathered.id_headers, *self.own]
        for key in ("keep", "drop"):
            for name in getattr(gathered.description, key):
                is_tag = (SIDE in known or name == BURNED_IN_TAG) and is_keyword(name)
                if not (is_tag or any(is_called(header, name) for header in known)):
                    self.require(name, key)

    def cells(self, header: str) -> dict[str, Cell]:
        return {case.id: case.cell(header) for case in self._gathered.cases}

    def title(self, header: str) -> str:
        """Return the header as the user would write it, without a field's or a tag's brackets."""
        return header[1:-1] if header in self.own else header
