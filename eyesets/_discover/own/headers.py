"""Finds the column that a flag or a description names: of a sheet, a pattern or a DICOM file."""

from eyesets._discover.own.cases import Gathered
from eyesets._discover.own.photographs import SIDE
from eyesets._errors import EyesetsError
from eyesets._sheets.cells import Cell, plain, word
from eyesets._sheets.records import header_for
from eyesets._text import listing, nearest, quoted


class Headers:
    """A field has a header like `{site}`, and a DICOM tag one like `(PatientID)`."""

    def __init__(self, gathered: Gathered) -> None:
        self._gathered = gathered
        self.own = list(dict.fromkeys(h for case in gathered.cases for h in case.own_cells))
        self.unread = dict.fromkeys(gathered.headers)
        """The sheets' columns that have no meaning yet."""

    def find(self, name: str) -> str | None:
        sheets = self._gathered
        if name in sheets.headers and f"{{{name}}}" not in self.own:
            return name
        field = next((h for h in self.own if h in (f"{{{name.lower()}}}", name)), None)
        column = header_for(name, sheets.headers) or header_for(name, sheets.id_headers)
        if field and column and name != field and field not in ("{id}", "{split}"):
            pairs = ((case.cell(field), case.cell(column)) for case in sheets.cases)
            if any(plain(a.text) != plain(b.text) for a, b in pairs):
                raise EyesetsError(
                    f"{sheets.file}: {quoted(name)} could be the field {field} or the sheet's "
                    f"column {quoted(column)}, and they differ. Give the field another name."
                )
        if field and name != column:
            return field
        return column or field or next((h for h in self.own if h == f"({name})"), None)

    def take(self, name: str) -> str | None:
        """The sheet's column with a usual name such as `label`, if it is still free."""
        free = [header for header in self.unread if not self._gathered.description.drops(header)]
        if header := header_for(name, free):
            del self.unread[header]
        return header or next((h for h in self.own if h == f"{{{name}}}"), None)

    def require(self, name: str, key: str) -> str:
        if header := self.find(name):
            return header
        gathered = self._gathered
        there = [*gathered.headers, *(h[1:-1] for h in self.own if h[0] == "{" and h != "{id}")]
        there += ["eye"] * (SIDE in self.own and "eye" not in map(word, there))
        message = f"{key} is {quoted(name)}, but there is no such column.{nearest(name, there)}"
        if not gathered.sheets and gathered.description.photographs:
            message += " No sheet is read, since `sheet.files` names none."
        elif not gathered.sheets:
            message += " No sheet has it."
        raise EyesetsError(
            f"{message} The columns are: {listing(map(quoted, there), 20) or 'none'}."
        )

    def cells(self, header: str) -> dict[str, Cell]:
        return {case.id: case.cell(header) for case in self._gathered.cases}

    def title(self, header: str) -> str:
        """As the user would write it."""
        return header[1:-1] if header in self.own else header
