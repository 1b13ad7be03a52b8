"""Says what each member is, by the dataset's table of rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from eyesets._sheets.grids import SHEET_NAME
from eyesets._sources.member import Member
from eyesets._spec.layout import Kind, Rule

_DOCUMENT = Rule(Kind.IGNORED, r"/[^/]*(?:licen[cs]e|readme|copying|citation|terms)[^/]*$")
_UNKNOWN = Rule(Kind.UNKNOWN, "")
_SHEET = Rule(Kind.SHEET, SHEET_NAME.pattern + r"|\.txt$")


def classify(
    members: Sequence[Member], rules: Iterable[Rule]
) -> Iterator[tuple[Member, Rule, re.Match[str]]]:
    @cache
    def has_folder(folder: str) -> bool:
        return any(member.key.startswith(folder) for member in members)

    table = _with_defaults(rules)
    for member in members:
        for rule in table:
            match = rule.regex.search(member.key)
            if match and (not rule.beside or has_folder(member.key[: match.start()] + rule.beside)):
                yield member, rule, match
                break


def is_wanted(rules: Iterable[Rule], key: str) -> bool:
    """Whether a member with this key might have to be read."""
    rule = next(r for r in _with_defaults(rules) if not r.beside and r.regex.search(key))
    return rule.kind in (Kind.PHOTOGRAPH, Kind.MASK, Kind.SCAN, Kind.SHEET)


def _with_defaults(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    return (*rules, _DOCUMENT, _SHEET, _UNKNOWN)
