"""A user's own folder: the paths that a description can name, and the description itself."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from eyesets._arguments import StrPath, named_values, user_path
from eyesets._description.keys import FILE_NAME, Description
from eyesets._description.names import target_name
from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._limits import MB, VOLUME_BYTES
from eyesets._pictures.jpeg import JPEG_START
from eyesets._plan.patterns import PLACEHOLDER, regex_of
from eyesets._sheets.grids import Grid
from eyesets._sheets.records import read_worksheets
from eyesets._sources.kinds import (
    ANY_SHEET_SUFFIX,
    DEVICE_SUFFIX,
    EXPORT_DICOM,
    OTHER_ARCHIVE_SUFFIX,
    OTHER_PICTURE_SUFFIX,
    PHOTOGRAPH_ENDING,
    is_dicom,
)
from eyesets._sources.member import Location, Member
from eyesets._sources.walk import Sources
from eyesets._store.manifest import MANIFEST
from eyesets._store.stand_in_table import TABLE_ENDING
from eyesets._text import printable

MaskFolders = Mapping[str, StrPath] | str | Sequence[str]
_STARTS = JPEG_START, b"\x89PNG"
_KEYS = "|".join(Description.model_fields)
_STARTS_A_KEY = re.compile(rf"(?m)^\W*(?:{_KEYS})(?: *=|\]|\.[\w.]+ *[=\]])".encode())
_CONVERT = "Convert it to PNG, or to a JPEG whose name ends in .jpg."


def own_sources(
    sources: Sequence[StrPath], mask: MaskFolders
) -> tuple[list[Path], dict[Path, str]]:
    """Return the paths to open, and the target of each mask folder that `--mask` names."""
    if len(sources) != 1:
        raise UsageError("A custom build takes one folder, which holds your photographs.")
    root, folders = _absolute(sources[0]), {}
    if not root.exists():
        raise refusal("not-found", printable(str(sources[0])), "does not exist.", "Check the path.")
    for name, folder in named_values("mask", mask, "TARGET=FOLDER"):
        places = (_absolute(root / user_path(folder)), _absolute(folder))
        found = next((place for place in places if place.is_dir()), None)
        if found is None or root.is_relative_to(found):
            remedy = "Name a folder that exists, and that is neither the source nor above it."
            raise refusal("not-found", printable(str(folder)), "is not a folder of masks.", remedy)
        folders[found] = target_name(name)
    return [root, *(path for path in folders if not path.is_relative_to(root))], folders


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100 - a link keeps its own name


class OwnFolder:
    def __init__(self, sources: Sources, root: Path, mask_folders: Mapping[Path, str]) -> None:
        self.sources, self.root, self.name = sources, root, sources.names
        self.mask_folders: dict[str, str] = {}
        """The target of each folder that `--mask` names, by the start of its files' paths."""
        self._outside = {}
        for path, target in mask_folders.items():
            if path.is_relative_to(root):
                start = unicodedata.normalize("NFC", f"{path.relative_to(root).as_posix()}/")
            else:
                start = self._outside[Location.of_source(path).parts] = f"<{target}>/"
            self.mask_folders[start] = target
        self.paths = {member: self._path(member.location) for member in sources.members}
        """Each file's path, as patterns match it."""
        self.builds = self._built_files()
        self.paths = {m: path for m, path in self.paths.items() if m not in self.builds}
        tops = {"".join(p.partition("/")[:2]) for p in self.paths.values()} - {*self.mask_folders}
        is_wrapped = len(tops) == 1 and min(tops).endswith("/") and not root.is_dir()
        self.start = f"^(?:{re.escape(min(tops))})?" if is_wrapped else "^"
        """The regex before a pattern, which may omit the one folder of an archive."""
        self.grids: dict[tuple[Member, str | None], list[Grid]] = {}

    def _path(self, location: Location) -> str:
        start = self._outside.get((*location.above, location.source), "") if self._outside else ""
        return unicodedata.normalize("NFC", start + (location.path or location.source))

    def _built_files(self) -> set[Member]:
        """Return the files of the builds that lie in the folder, and their tables of stand-ins."""
        starts = []
        for member, path in self.paths.items():
            with suppress(EyesetsError):
                if member.location.name == MANIFEST and b'"generator": "eyesets"' in member.peek():
                    starts.append(path.removesuffix(MANIFEST))
        if "" in starts:
            remedy = "Name the folder of photographs instead."
            raise refusal("built-folder", self.name, "is a built folder.", remedy)
        paths = self.paths.items()
        return {m for m, p in paths if p.startswith(tuple(starts)) or p.endswith(TABLE_ENDING)}

    @property
    def description(self) -> Member | None:
        regex = re.compile(self.start + re.escape(FILE_NAME), re.IGNORECASE)
        return next((member for member, path in self.paths.items() if regex.fullmatch(path)), None)

    def near_misses(self, members: Iterable[Member]) -> Iterator[Problem]:
        """Yield a problem for each of these files that seems meant to be the description."""
        for member in members:
            name = member.location.name.lower()
            if PHOTOGRAPH_ENDING.search(name) or not _is_named_like_a_description(member):
                continue
            if not (self.description and re.search(r"(?:~|\.toml|\.bak|\.old|\.orig)$", name)):
                yield Problem(
                    "unread-description",
                    str(member),
                    "looks like a description, but would not be read.",
                    f"Only a file called {FILE_NAME}, at the top of the source, is read. Rename or "
                    "move this file, or build from its folder.",
                )

    def ignoring(self, patterns: Sequence[str]) -> re.Pattern[str]:
        """Return a regex for the paths that match one of the patterns, or lie below one."""
        regexes = (regex_of(PLACEHOLDER.sub("*", pattern.rstrip("/"))) for pattern in patterns)
        return re.compile(rf"{self.start}(?:{'|'.join(regexes) or '(?!)'})(?:/|\Z)", re.IGNORECASE)

    @cached_property
    def pictures(self) -> dict[Member, None]:
        """The files that have a picture's suffix, and the DICOM files that have no suffix."""
        return dict.fromkeys(
            m for m in self.paths if PHOTOGRAPH_ENDING.search(m.key) or is_dicom(_bare_start(m))
        )

    @cached_property
    def closed(self) -> dict[str, Problem]:
        """The folders, links and archives that cannot be opened, by their paths."""
        cause, remedy = "is an archive of a kind that cannot be opened.", "Unpack it."
        return {self._path(place): problem for place, problem in self.sources.unopened.items()} | {
            path: Problem("wrong-format", str(member), cause, remedy)
            for member, path in self.paths.items()
            if re.search(OTHER_ARCHIVE_SUFFIX, member.key)
        }

    @cached_property
    def other_pictures(self) -> dict[Member, Problem]:
        """The pictures that cannot be read, unless they lie beside a converted copy."""
        converted = {m.key.rpartition(".")[0] for m in self.pictures}
        return {
            m: Problem("wrong-format", str(m), "is a picture that cannot be read.", _remedy(m))
            for m in self.paths
            if m not in self.pictures
            and re.sub(OTHER_PICTURE_SUFFIX, "", m.key) not in converted
            and (re.search(OTHER_PICTURE_SUFFIX, m.key) or _bare_start(m).startswith(_STARTS))
        }

    def worksheets(self, sheet: Member, encoding: str | None) -> list[Grid]:
        if (sheet, encoding) not in self.grids:
            self.grids[sheet, encoding] = read_worksheets(sheet, encoding)
        return self.grids[sheet, encoding]


def is_sheet(member: Member) -> bool:
    return re.search(ANY_SHEET_SUFFIX, member.key) is not None


def is_readme(member: Member) -> bool:
    return re.search(r"/(?:readme|licen[cs]e)[^/]*$", member.key) is not None


def _remedy(unreadable: Member) -> str:
    return EXPORT_DICOM if re.search(DEVICE_SUFFIX, unreadable.key) else _CONVERT


def _bare_start(member: Member) -> bytes:
    """Return the first bytes of a file without a suffix, such as IM0001, and else nothing."""
    with suppress(EyesetsError):
        if not re.search(r"\.[0-9]*[a-z]\w*$|/dicomdir$", member.key):
            return bytes(member.peek(VOLUME_BYTES)[:132])
    return b""


def _is_named_like_a_description(member: Member) -> bool:
    """`dataset.csv` or `dataset.json` is no near miss, but a `dataset.txt` in TOML is."""
    name = member.location.name.lower()
    if "dataset" not in name and not get_close_matches(name.split(".")[0], ["dataset"], 1, 0.75):
        return False
    with suppress(EyesetsError):
        return "toml" in name or _STARTS_A_KEY.search(member.peek(MB)) is not None
    return False
