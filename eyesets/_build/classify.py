"""Says what each member is, by the dataset's table of rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from eyesets._plan.layout import Kind, Rule
from eyesets._sheets.grids import SHEET_NAME
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources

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


def open_sources(
    paths: Sequence[Path], rules: Iterable[Rule], spool_near: Path | None = None
) -> Sources:
    table = _with_defaults(rules)
    passed_over = [r for r in table if r.kind in (Kind.IGNORED, Kind.UNKNOWN) and r is not _UNKNOWN]

    def is_wanted(key: str) -> bool:
        rule = next(rule for rule in table if not rule.beside and rule.regex.search(key))
        return rule.kind in (Kind.PHOTOGRAPH, Kind.MASK, Kind.SCAN, Kind.SHEET)

    return Sources(
        paths, is_wanted, spool_near, lambda key: any(r.regex.search(key) for r in passed_over)
    )


def _with_defaults(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    return (*rules, _DOCUMENT, _SHEET, _UNKNOWN)
