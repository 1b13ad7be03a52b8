"""Finds the root folders of a dataset's releases among the sources, and the files in each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

from eyesets._discover.patterns import Patterns, expanded, regex_of
from eyesets._discover.releases import PHOTOGRAPHS, Dataset, Release
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, DOCUMENT, PHOTOGRAPH_ENDING
from eyesets._sources.member import FolderParts, Location, Member, is_archive
from eyesets._sources.walk import EVERYTHING, Interest

_SHEET = re.compile(rf"{ANY_SHEET_SUFFIX}|\.json$", re.IGNORECASE)
_SEPARATOR = "[ _&-]"
_DRIVE_PART = re.compile("-[0-9]{8}t[0-9]+z(?:-[0-9])?-([0-9]{3})$")
"""The end of the name of a part of a Google Drive download, with the part's number."""

Root = tuple[Release | None, FolderParts]
"""A release, and the folder that holds one copy of it. Files outside all releases have None."""
OUTSIDE: Root = None, ()


@dataclass(frozen=True, slots=True)
class Placed:
    """A file that is in a release, or that the user has added to one."""

    member: Member
    key: str
    """The key in `Release.paths` whose pattern matched."""
    fields: dict[str, str]
    root: Root
    is_any_sheet: bool = False
    """Whether the pattern leaves the sheet's name open, as `*.xlsx` does."""


def place_files(members: Sequence[Member], dataset: Dataset) -> list[Placed]:
    """Return the files of every root, in the order of the releases, and then the named ones."""
    matcher, roots = _Matcher(dataset), defaultdict[Root, list[Placed]](list)
    for member in members:
        for rule, fields in matcher.matches(member.location):
            if not (rule.is_any_sheet and member.location.is_named):
                item = Placed(member, rule.key, fields, rule.root, rule.is_any_sheet)
                roots[rule.root].append(item)
    placed: list[Placed] = []
    for release in (*dataset.RELEASES, None):
        taken, found = {item.member for item in placed}, dict[tuple[Member, str], Placed]()
        for (owner, _), items in roots.items():
            free = [item for item in items if item.member not in taken] if owner is release else []
            keys, known_by = {item.key for item in free}, release.known_by if release else ()
            if not known_by or (PHOTOGRAPHS in keys and keys.intersection(known_by)):
                for item in free:
                    found.setdefault((item.member, item.key), item)
        placed += found.values()
    return placed


def is_at(location: Location, patterns: Patterns) -> bool:
    """Return whether the end of a path fits one of the patterns."""
    path = _DRIVE_PART.sub("", location.key)
    return any(_regex(f"/{pattern}").search(path) for pattern in expanded(patterns))


def interest_in(dataset: Dataset, *, dry_run: bool) -> Interest:
    """Return what to keep from a compressed tar, and which archives must open."""
    if not dataset.RELEASES:
        return EVERYTHING
    matcher = _Matcher(dataset)
    archives = [name for release in dataset.RELEASES for name in expanded(release.archives)]

    def keys_at(key: str) -> set[str]:
        matches = matcher.matches(Location((), "", key[1:], key))
        return {rule.key for rule, fields in matches if fields}

    def reads(key: str) -> bool:
        if dry_run and PHOTOGRAPH_ENDING.search(key):
            return PHOTOGRAPHS in keys_at(key)
        return bool(PHOTOGRAPH_ENDING.search(key) or _SHEET.search(key))

    return Interest(
        reads,
        knows=lambda key: bool(EVERYTHING.knows(key) or _SHEET.search(key) or _is_document(key)),
        needs=lambda location: is_at(location, archives) or bool(keys_at(location.key)),
    )


def _is_document(key: str) -> bool:
    return DOCUMENT.search(key.rpartition("/")[2]) is not None


class _Rule(NamedTuple):
    """A pattern whose folders fit a certain folder of the sources."""

    regex: re.Pattern[str]
    start: str
    """The folders that fit, to put before a file's name."""
    key: str
    root: Root
    is_any_sheet: bool


class _Matcher:
    """Matches paths to the releases' patterns. The folders of a path are matched only once."""

    def __init__(self, dataset: Dataset) -> None:
        self._id = cache(dataset.IDS.find) if dataset.IDS else str
        self._in_folder = cache(self._patterns_for)
        self._patterns = defaultdict[FolderParts, list[tuple[Release, str, str]]](list)
        for release in dataset.RELEASES:
            for key, patterns in release.paths.items():
                for *folders, name in (pattern.split("/") for pattern in expanded(patterns)):
                    self._patterns[_without_doubles(folders)].append((release, key, name))

    def matches(self, location: Location) -> Iterator[tuple[_Rule, dict[str, str]]]:
        """Yield each pattern that fits a file, with the text of its fields."""
        folder, _, name = location.key.rpartition("/")
        name = name if location.is_marked_as_copy else location.plain_name
        for rule in self._in_folder(location.folder, folder, len(location.above)):
            if match := rule.regex.fullmatch(rule.start + name):
                fields = match.groupdict()
                if "id" in fields:
                    fields["id"] = self._id(fields["id"]) or ""
                if fields.get("id") != "":
                    yield rule, fields

    def _patterns_for(self, parts: FolderParts, key: str, above: int) -> list[_Rule]:
        numbered = key.split("/")[1:]
        names = [_DRIVE_PART.sub("", name) for name in numbered]
        path, own = _without_doubles(names), _without_doubles(names[above:])
        inside = (name for name, part in zip(names, parts, strict=False) if is_archive(part))
        wrappers = {*names[above : above + 1], *inside}
        later = (n for n, m in enumerate(map(_DRIVE_PART.search, numbered)) if m and m[1] > "001")
        apart = _without_doubles(names[max([above, *later]) :])
        found: list[_Rule] = []
        for folders, files in self._patterns.items():
            cut, end = len(path) - len(folders), folders[-len(apart) :]
            if cut >= 0 and _fits(path[cut:], folders):
                root = _root(own[: max(len(own) - len(folders), 0)], wrappers) or path[:cut]
                found += (_rule(path[cut:], (*folders, n), k, (r, root)) for r, k, n in files)
            # A folder such as `Disc_Masks` counts alone if it is a source, or Drive split it off.
            if 0 < len(apart) < len(folders) and _fits(apart, end):
                masks = ((k, n) for _, k, n in files if k != PHOTOGRAPHS and "{id}" in n)
                found += (_rule(apart, (*end, name), key, OUTSIDE) for key, name in masks)
        return found


def _fits(folders: FolderParts, pattern: FolderParts) -> bool:
    return _regex("/".join(pattern)).fullmatch("/".join(folders)) is not None


def _rule(folders: FolderParts, pattern: FolderParts, key: str, root: Root) -> _Rule:
    text = "/".join(pattern)
    is_any_sheet = pattern[-1].startswith("*.") and "{id}" not in text
    return _Rule(_regex(text), "/".join((*folders, "")), key, root, is_any_sheet)


def _root(names: FolderParts, wrappers: set[str]) -> FolderParts:
    """Return a root's path without its sources and archives, so that its parts share one root.

    The last name always stays. Otherwise an archive of predictions could join a release.
    """
    return (*(name for name in names[:-1] if name not in wrappers), *names[-1:])


def _without_doubles(names: Iterable[str]) -> FolderParts:
    """Unpacking often puts a folder inside another of the same name."""
    return tuple(name for name, _ in groupby(names))


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    def literal(text: str) -> str:
        return _SEPARATOR.join(map(re.escape, re.split(_SEPARATOR, text)))

    suffix = ""
    if pattern.endswith(".*"):
        suffix = (PHOTOGRAPH_ENDING if "{id}" in pattern else _SHEET).pattern
    stem = pattern.removesuffix(".*")
    return re.compile(f"{regex_of(stem, literal)}(?:{suffix})$", re.IGNORECASE)
