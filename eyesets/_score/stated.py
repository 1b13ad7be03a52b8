"""`--column NAME=HEADER`, with which a user states what a column of predictions holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from eyesets._arguments import named_values
from eyesets._errors import UsageError, option, refusal
from eyesets._score.predictions import Predictions
from eyesets._sheets.cells import word
from eyesets._sheets.headers import header_key
from eyesets._text import listing, printable, quoted

ColumnOption = str | Sequence[str] | Mapping[str, str] | None


@dataclass(frozen=True)
class Stated:
    names: Mapping[str, str]
    """Each NAME that may be given, by every spelling of it."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Each NAME that was given, with its HEADER. A NAME may occur several times."""

    def adding(self, given: ColumnOption) -> Self:
        names, pairs = {word(key): name for key, name in self.names.items()}, list(self.pairs)
        for name, header in named_values("column", given, "NAME=HEADER"):
            if word(name) not in names:
                raise UsageError(
                    f"{option('column', ...)} names {quoted(name)}, which a sheet cannot predict "
                    f"for this build. Choose from: {listing(dict.fromkeys(names.values()), 30)}."
                )
            pairs.append((names[word(name)], str(header)))
        return replace(self, pairs=tuple(pairs))

    def headers(self, *names: str) -> tuple[str, ...]:
        return tuple(header for name, header in self.pairs if name in names)

    def gives(self, header: str, *names: str) -> bool:
        return header_key(header) in map(header_key, self.headers(*names))

    def check_all_were_read(self, entries: Sequence[Predictions]) -> None:
        """Raise if a named header was not read from any sheet.

        One model's sheet is enough, since each model may have different headers.
        """
        read = {header_key(title) for entry in entries for title in entry.read_titles}
        for name, header in self.pairs:
            if header_key(header) not in read and set(map(header_key, header.split(","))) - read:
                titles = dict.fromkeys(title for entry in entries for title in entry.titles)
                found = f"The headers are {listing(map(quoted, titles), 30)}." if titles else ""
                cause = f"No sheet gives `{name}` under the header {quoted(header)}."
                remedy = f"Correct {option('column', ...)}, or leave it out. {found}"
                raise refusal("no-column", "", cause, remedy.strip())


def stating(headers: Mapping[str, str]) -> str:
    """Return the `--column` option that names these headers, for use in an error message."""
    return option("column", [f"{name}={printable(header)}" for name, header in headers.items()])
