"""Finds the root folders of a dataset's releases among the sources, and the files in each."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from eyesets._plan.patterns import PLACEHOLDER, Patterns, expanded, regex_of
from eyesets._plan.releases import PHOTOGRAPHS, Dataset, Release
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
_Named = tuple[Member, str]
"""A file, and its name without a mark such as "(1)"."""


@dataclass(frozen=True, slots=True)
class Placed:
    """A file that is in a release, or that the user has added to one."""

    member: Member
    key: str
    """The key in `Release.paths` whose pattern matched."""
    fields: dict[str, str]
    root: Root


def place_files(members: Sequence[Member], dataset: Dataset) -> list[Placed]:
    """Return the files of every root, in the order of the releases, and then the named ones."""
    matcher, folders = _Matcher(dataset), defaultdict[tuple[str, ...], list[_Named]](list)
    for member in members:
        location = member.location
        folder, _, name = location.key.rpartition("/")
        name = name if location.is_marked_as_copy else location.plain_name
        folders[location.source, folder, name.rpartition(".")[2]].append((member, name))
    roots = defaultdict[Root, list[tuple[_Rule, list[_Named]]]](list)
    for files in folders.values():
        for rule in matcher.rules_for(files[0][0].location, files[0][1]):
            roots[rule.root].append((rule, files))
    taken: set[Member] = set()

    def matches(root: Root, keys: Container[str] | None = None) -> Iterator[Placed]:
        for rule, files in (pair for pair in roots[root] if keys is None or pair[0].key in keys):
            for member, name in files:
                if member not in taken and (fields := matcher.fields(rule, name)) is not None:
                    yield Placed(member, rule.key, fields, root)

    placed: dict[tuple[Member, str], Placed] = {}
    for release in (*dataset.RELEASES, None):
        known_by = list(expanded(release.known_by if release else ()))
        for root in (root for root in roots if root[0] is release):
            if not known_by or (any(matches(root, [PHOTOGRAPHS])) and any(matches(root, known_by))):
                for item in matches(root):
                    placed.setdefault((item.member, item.key), item)
        taken.update(member for member, _ in placed)
    return list(placed.values())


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
        name = key.rpartition("/")[2]
        rules = matcher.rules_for(Location((), "", key[1:], key), name)
        return {rule.key for rule in rules if matcher.fields(rule, name)}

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


class _Matcher:
    """Matches paths to the releases' patterns. Each folder is matched only once."""

    def __init__(self, dataset: Dataset) -> None:
        self._id = cache(dataset.IDS.find) if dataset.IDS else str
        self._in_folder = cache(self._patterns_for)
        self._with_suffix = cache(partial(_patterns_with_suffix, dataset))
        photographs = (p for r in dataset.RELEASES for p in expanded(r.paths[PHOTOGRAPHS]))
        self._common = {name for pattern in photographs for name in pattern.lower().split("/")}

    def rules_for(self, location: Location, name: str) -> list[_Rule]:
        """Return the patterns that fit a file's folders and its suffix."""
        folder, suffix = location.key.rpartition("/")[0], name.rpartition(".")[2]
        return self._in_folder(location.folder, folder, len(location.above), suffix)

    def fields(self, rule: _Rule, name: str) -> dict[str, str] | None:
        """Return the text of each field, or None if the file's name does not fit."""
        if not (match := rule.regex.fullmatch(rule.start + name)):
            return None
        if "id" in (fields := match.groupdict()):
            fields["id"] = self._id(fields["id"]) or ""
        return None if fields.get("id") == "" else fields

    def _tells(self, folder: str) -> bool:
        """Return whether a pattern's folder says what its files are, unlike `test` or `*`."""
        return folder.lower() not in self._common and not PLACEHOLDER.search(folder)

    def _patterns_for(self, parts: FolderParts, key: str, above: int, suffix: str) -> list[_Rule]:
        numbered = key.split("/")[1:]
        names = [_DRIVE_PART.sub("", name) for name in numbered]
        path, own = _without_doubles(names), _without_doubles(names[above:])
        inside = (name for name, part in zip(names, parts, strict=False) if is_archive(part))
        wrappers = {*names[above : above + 1], *inside}
        later = (n for n, m in enumerate(map(_DRIVE_PART.search, numbered)) if m and m[1] > "001")
        apart = _without_doubles(names[max([above, *later]) :])
        found: list[_Rule] = []
        for folders, files in self._with_suffix(suffix).items():
            cut, end = len(path) - len(folders), folders[-len(apart) :]
            if cut >= 0 and _fits(path[cut:], folders):
                root = _root(own[: max(len(own) - len(folders), 0)], wrappers) or path[:cut]
                found += (_rule(path[cut:], (*folders, n), k, (r, root)) for r, k, n in files)
            # A folder such as `Disc_Masks` counts alone if it is a source, or Drive split it off.
            if len(apart) < len(folders) and _fits(apart, end) and any(map(self._tells, end)):
                masks = ((k, n) for _, k, n in files if k != PHOTOGRAPHS and "{id}" in n)
                found += (_rule(apart, (*end, name), key, OUTSIDE) for key, name in masks)
        return found


def _patterns_with_suffix(
    dataset: Dataset, suffix: str
) -> dict[FolderParts, list[tuple[Release, str, str]]]:
    """Return the release, key and file name of each pattern for that suffix, by its folders."""
    found = defaultdict(list)
    for release in dataset.RELEASES:
        for key, patterns in release.paths.items():
            for pattern in expanded(patterns):
                *folders, name = pattern.split("/")
                if re.fullmatch(_suffix_of(pattern), f".{suffix}", re.IGNORECASE):
                    found[_without_doubles(folders)].append((release, key, name))
    return found


def _suffix_of(pattern: str) -> str:
    """Return the regex of a pattern's suffix. `.*` is any picture, or without `{id}` any sheet."""
    if pattern.endswith(".*"):
        return (PHOTOGRAPH_ENDING if "{id}" in pattern else _SHEET).pattern
    return regex_of(f".{pattern.rpartition('.')[2]}")


def _fits(folders: FolderParts, pattern: FolderParts) -> bool:
    return _regex("/".join(pattern)).fullmatch("/".join(folders)) is not None


def _rule(folders: FolderParts, pattern: FolderParts, key: str, root: Root) -> _Rule:
    # The suffix is known to fit. It must be the only one, so that `a.tif.aux.xml` is no `a.*`.
    regex = _regex("/".join(pattern).rpartition(".")[0], r"\.\w+")
    return _Rule(regex, "/".join((*folders, "")), key, root)


def _root(names: FolderParts, wrappers: set[str]) -> FolderParts:
    """Return a root's path without its sources and archives, so that its parts share one root.

    The last name always stays. Otherwise an archive of predictions could join a release.
    """
    return (*(name for name in names[:-1] if name not in wrappers), *names[-1:])


def _without_doubles(names: Iterable[str]) -> FolderParts:
    """Unpacking often puts a folder inside another of the same name."""
    return tuple(name for name, _ in groupby(names))


@cache
def _regex(pattern: str, ending: str = "") -> re.Pattern[str]:
    def literal(text: str) -> str:
        return _SEPARATOR.join(map(re.escape, re.split(_SEPARATOR, text)))

    return re.compile(f"{regex_of(pattern, literal)}{ending}$", re.IGNORECASE)
