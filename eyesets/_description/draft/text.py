"""Collects the keys, comments and doubts of a drafted dataset.toml, and formats them as text."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from eyesets._columns.picture import NOUNS
from eyesets._errors import Problem
from eyesets._text import printable, toml_key, toml_line, toml_value
from eyesets._types import Modality

_WIDTH = 100
_WRAPPER = textwrap.TextWrapper(_WIDTH - 2, break_long_words=False, break_on_hyphens=False)
_INTRODUCTION = """\
# This file says what the files and columns of your folder mean. `eyesets describe` drafted it.
# A line that starts with # has no effect. To use such a line, remove the #."""
_HAS_DOUBTS = "\n# CONFIRM marks a doubtful guess. Check each one, and correct it if it is wrong."


@dataclass
class Block:
    """The lines at the top of the file, or of one table. Unless `is_on`, they are commented out."""

    lines: list[str] = field(default_factory=list)
    is_on: bool = True

    def comment(self, text: str, *, is_sure: bool = True) -> None:
        text = printable(" ".join(text.split()))
        text = text if is_sure else f"CONFIRM: {text}"
        self.lines += (f"# {line}" for line in _WRAPPER.wrap(text))

    def confirm(self, text: str) -> None:
        self.comment(text, is_sure=False)

    def key(self, name: str, value: object, *, on: bool = True) -> None:
        self.lines.append(("" if on and self.is_on else "# ") + toml_line(name, value))

    def patterns(self, name: str, on: Sequence[str], off: Sequence[str] = ()) -> None:
        """Add a key with a list of patterns, in which those of `off` are commented out."""
        if not on:
            self.key(name, list(off), on=False)
        elif off or len(toml_line(name, on)) > _WIDTH:
            items = [*(f"  {toml_value(p)}," for p in on), *(f"  # {toml_value(p)}," for p in off)]
            self.lines += [f"{name} = [", *items, "]"]
        else:
            self.key(name, on if on[1:] else on[0])


@dataclass
class Draft:
    top: Block = field(default_factory=Block)
    tables: list[Block] = field(default_factory=list)
    doubts: list[Problem] = field(default_factory=list)
    """What keeps the folder from building until the user has saved or corrected the draft."""
    unopened: list[Problem] = field(default_factory=list)
    """What keeps it from building until the user has converted, unpacked or ignored a file."""
    is_free: bool = False
    """Whether the user will confirm the draft, so that it may propose more than it is sure of."""
    modality: Modality | None = None
    """It is set if the user has written it, or once B-scans are found."""

    @property
    def noun(self) -> str:
        return NOUNS[self.modality or "fundus"]

    def table(self, *names: str, on: bool = True, repeats: bool = False) -> Block:
        name = ".".join(map(toml_key, names))
        title = ("" if on else "# ") + (f"[[{name}]]" if repeats else f"[{name}]")
        self.tables.append(Block([title], on))
        return self.tables[-1]

    def doubt(self, code: str, place: object, cause: str) -> None:
        self.doubts.append(Problem(code, str(place), cause, ""))
        self.top.confirm(str(self.doubts[-1]))
        self.is_free = True

    def __str__(self) -> str:
        text = "\n\n".join("\n".join(block.lines) for block in (self.top, *self.tables))
        return f"{_INTRODUCTION}{_HAS_DOUBTS * ('# CONFIRM: ' in text)}\n\n{text}\n"
