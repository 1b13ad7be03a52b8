"""Finds the photographs that a cell of a sheet names."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from eyesets._plan.case_files import BScan, File
from eyesets._plan.names import inner_folders, split_by_folder, split_named
from eyesets._plan.releases import Ids
from eyesets._sheets.cells import word
from eyesets._sheets.format import KnownIds
from eyesets._sources.member import FolderParts, Member

_MOST_COMPARED = 20
SplitOf = Callable[[str], str | None]


def path_key(folder: FolderParts, path: str = "") -> str:
    joined = posixpath.normpath("/".join((*folder, path.replace("\\", "/"))))
    return unicodedata.normalize("NFC", joined).lower()


class Lookup:
    """Photographs and volumes by path, stem and `{id}`. With published `ids`, only ids count."""

    def __init__(
        self, photographs: Sequence[File], ids: Ids | None = None, split_of: SplitOf = split_named
    ) -> None:
        self._published, self._split_of = ids, split_of
        volumes = (file._volume for file in photographs if isinstance(file, BScan))
        self._photographs = [*photographs, *filter(None, dict.fromkeys(volumes))]
        self._by_name: dict[str, list[File]] = defaultdict(list)
        self._by_hint: dict[str, dict[str, list[File]]] = {}
        for file in self._photographs:
            names = file._names
            for name in {ids.find(name) or name for name in names} if ids else set(names):
                self._by_name[name].append(file)
        self._ids = ids or KnownIds(self._by_name)

    @cached_property
    def _by_path(self) -> dict[str, File]:
        return {path_key(file._copies[0].location.parts): file for file in self._photographs}

    def identify(self, text: str) -> File | None:
        """Return the first photograph with this name, which stands for all its spellings."""
        return next(iter(self._by_name.get(self._ids.find(text) or "", ())), None)

    def in_row(self, sheet: Member, text: str, said: Mapping[str, str]) -> list[File]:
        """Return the photographs that a cell can mean.

        If a name repeats, the folders of the cell or the sheet decide. So does `said`, which holds
        the values that the row gives for the photographs' fields.
        """
        name, location = self._ids.find(text) or "", sheet.location
        found = self._by_name.get(name, [])
        if self._published or not found:
            return found
        given, fields = re.split(r"[/\\]", text)[:-1], {k: word(v) for k, v in said.items()}
        if not (given or fields or found[1:]):
            return found
        split = fields.pop("split", "") and self._split_of(said["split"])
        starts = location.folder, (*location.above, location.source)
        paths = (self._by_path.get(path_key(s, text)) for s in starts if given or found[1:])
        if file := next(filter(None, paths), None):
            found = [file]
        else:
            folders = map(word, (*(given or inner_folders(sheet)), *fields.values()))
            found = self._hinted(name, {*folders, f"/{split or split_by_folder(sheet)}"})
            found = [file for file in found if _could_lie_in(file._copies[0], given)]
            found = [f for f in found if text.endswith(f._copies[0].location.name)] or found
        return [f for f in found if all(word(f.fields.get(k, v)) == v for k, v in fields.items())]

    def _hinted(self, name: str, hints: set[str]) -> list[File]:
        files = self._by_name[name]
        if len(files) == 1:
            return files
        if name not in self._by_hint:
            self._by_hint[name] = defaultdict(list)
            for file in files:
                for hint in self._hints_of(file):
                    self._by_hint[name][hint].append(file)
        index = self._by_hint[name]
        hints &= index.keys()
        files = min((index[hint] for hint in sorted(hints)), key=len, default=files)
        if len(files) > _MOST_COMPARED:
            return files[:_MOST_COMPARED]
        return [file for file in files if hints <= self._hints_of(file)]

    def _hints_of(self, file: File) -> set[str]:
        split = self._split_of(file.fields.get("split", "")) or split_by_folder(file._copies[0])
        return {*map(word, inner_folders(file._copies[0])), *([f"/{split}"] if split else [])}


def _could_lie_in(photograph: Member, folders: Sequence[str]) -> bool:
    """Return whether the folders in a sheet's path fit the photograph.

    For example, `right/1.jpg` cannot mean `left/1.jpg`.
    """

    def telling(names: Iterable[str]) -> list[str]:
        return [split_named(n) or word(n) for n in names if word(n) not in ("", "images")]

    given = telling(folders[-1:])
    return not given or not (own := telling(inner_folders(photograph))) or given[0] in own
