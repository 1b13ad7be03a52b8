"""Records which files gave each column of each split, and which files were not used."""

from collections.abc import Iterator

from pydantic import BaseModel

from eyesets._text import counted, text_table

_MOST_SHOWN = 12


class Origin(BaseModel, frozen=True):
    """Where one column of one split came from."""

    split: str
    column: str
    source: str
    """A folder, a sheet, or a phrase such as "the size of the photograph"."""
    files: int = 0
    headers: list[str] = []
    loose: bool = False
    """Whether the source is outside the folders of every known release, and only fills a gap."""

    @property
    def in_words(self) -> str:
        details = [counted(self.files, "file")] if self.files else self.headers
        text = f"{self.source} ({', '.join(details)})" if details else self.source
        return f"{text}, loose" if self.loose else text


class PassedOver(BaseModel, frozen=True):
    """Files that look like part of the dataset, but were not used.

    Unrelated files are only counted, because their names would appear in a card that may be shared.
    """

    where: str
    files: int
    reason: str


class PlanTable(BaseModel, frozen=True):
    origins: list[Origin] = []
    passed_over: list[PassedOver] = []

    def rows(self, origins: list[Origin] | None = None) -> list[list[str]]:
        chosen = self.origins if origins is None else origins
        return [["split", "column", "from"], *([o.split, o.column, o.in_words] for o in chosen)]

    def passed_over_lines(self, most: int = _MOST_SHOWN) -> Iterator[str]:
        """Yield one line for each reason, which names up to `most` places."""
        for reason in dict.fromkeys(item.reason for item in self.passed_over):
            items = [item for item in self.passed_over if item.reason == reason]
            places = [
                f"{item.where} ({counted(item.files, 'file')})" if item.files > 1 else item.where
                for item in items[:most]
            ]
            more = f" and {len(items) - most:,} more" if len(items) > most else ""
            yield f"{'; '.join(places)}{more}: {reason}"

    def __str__(self) -> str:
        passed = "".join(f"\n- {line}" for line in self.passed_over_lines(len(self.passed_over)))
        return text_table(self.rows()) + (f"\n\nPassed over:{passed}" if passed else "")
