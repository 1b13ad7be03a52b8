"""Decodes and formats text, and escapes text from a source so that it cannot act as code."""

import codecs
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import takewhile

import chardet

_MARKUP = re.compile(r"[&<>`*\[\]|\\!#~$@{}]|:(?=//)|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
# Windows takes these names for devices, whatever suffix follows.
_DEVICE = r"(?i:con|conin\$|conout\$|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(?:\.|$)"
_UNSAFE_IN_A_NAME = re.compile(rf'[<>:"/\\|?*\x00-\x1f]|^\.|^(?={_DEVICE}).')
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def decode(data: bytes) -> tuple[str | None, str | None]:
    """Return the text and its encoding. The text is None if the bytes are not text.

    The encoding is given only if it is a guess, so it is None for ASCII and the UTF encodings.
    """
    with suppress(UnicodeError):  # Colab's chardet 5 can mistake short UTF-8 for another encoding.
        if b"\0" not in data:
            return data.decode("utf-8-sig"), None
    try:
        encoding = codecs.lookup(chardet.detect(_telling_part(data))["encoding"] or "").name
        text = data.decode(encoding)
    except (LookupError, UnicodeError):
        return None, None
    return text, None if encoding.startswith("utf") or text.isascii() else encoding


def _telling_part(data: bytes) -> bytes:
    """Skip a long start in ASCII, since chardet looks only at the first 200 kB."""
    first = re.search(rb"[\0\x80-\xff]", data)
    return data[max(first.start() - 10_000, 0) if first else 0 :]


def printable(text: str) -> str:
    """Spell out control characters, line breaks included, so that a terminal cannot act on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    return f"'{printable(text if len(text) <= 60 else text[:57] + '...')}'"


def inert_markdown(text: str) -> str:
    """Escape the characters that Markdown would turn into formatting, HTML or links."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", printable(text))


def file_name(text: str) -> str:
    """Percent-encode the characters that a file system would refuse or read as part of a path."""
    return _UNSAFE_IN_A_NAME.sub(lambda match: f"%{ord(match[0]):02X}", text)


def no_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) else text


def listing(items: Iterable[str], most: int = 8, between: str = ", ") -> str:
    """Join the first `most` items, and say how many more there are."""
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def with_and(items: Iterable[str], word: str = "and") -> str:
    """Join items as in a sentence: "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def with_or(items: Iterable[str]) -> str:
    return with_and(items, "or")


def common_start(texts: Iterable[Sequence[str]]) -> list[str]:
    """Return the letters that all texts start with, or the words if each is a list of words."""
    alike = takewhile(lambda parts: len(set(parts)) == 1, zip(*texts, strict=False))
    return [parts[0] for parts in alike]


def common_end(texts: Iterable[Sequence[str]]) -> list[str]:
    return common_start(text[::-1] for text in texts)[::-1]


def nearest(text: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice closest to a mistyped text, or "" if none is."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(text.lower(), spellings, 1)
    return f" The nearest is {quoted(spellings[close[0]])}." if close else ""


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(toml_line(*item) for item in value.items())} }}"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)


def toml_line(key: str, value: object) -> str:
    return f"{toml_key(key)} = {toml_value(value)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(count: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return f"{count} B"


def text_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
