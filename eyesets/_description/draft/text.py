"""Collects the keys and comments of a drafted dataset.toml, and formats them as text."""

import textwrap
from dataclasses import dataclass, field

from eyesets._text import printable, toml_key, toml_line, toml_value

_WIDTH = 100
_INTRODUCTION = """\
# This file says what the files and columns of your folder mean. `eyesets describe` drafted it.
# A comment that starts with CONFIRM marks a guess. Check each guess, and correct it if it is wrong.
# A line that starts with # has no effect. To use such a line, remove the #."""


@dataclass
class Block:
    """The lines at the top of the file, or of one table. Unless `is_on`, they are commented out."""

    lines: list[str] = field(default_factory=list)
    is_on: bool = True

    def comment(self, text: str) -> None:
        self.lines += textwrap.wrap(
            printable(" ".join(text.split())), _WIDTH, initial_indent="# ", subsequent_indent="# "
        )

    def confirm(self, text: str) -> None:
        self.comment(f"CONFIRM: {text}")

    def key(self, name: str, value: object, *, on: bool = True) -> None:
        line = toml_line(name, value)
        if isinstance(value, list) and len(line) > _WIDTH:
            line = "\n".join([f"{name} = [", *(f"  {toml_value(item)}," for item in value), "]"])
        self.lines += [("" if on and self.is_on else "# ") + part for part in line.split("\n")]

    def patterns(self, name: str, patterns: list[str]) -> None:
        self.key(name, patterns if len(patterns) > 1 else patterns[0])


@dataclass
class Draft:
    top: Block = field(default_factory=Block)
    tables: list[Block] = field(default_factory=list)

    def table(self, *names: str, on: bool = True) -> Block:
        title = f"{'' if on else '# '}[{'.'.join(map(toml_key, names))}]"
        self.tables.append(Block([title], on))
        return self.tables[-1]

    def __str__(self) -> str:
        blocks = ("\n".join(block.lines) for block in (self.top, *self.tables))
        return "\n\n".join([_INTRODUCTION, *blocks]) + "\n"
