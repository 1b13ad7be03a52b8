"""Finds the photograph that a sheet's cell or a mask's file name refers to."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from eyesets._description.names import inner_folders, split_by_folder, split_named, stem
from eyesets._description.table import OwnCase
from eyesets._sheets.cells import word
from eyesets._sheets.format import KnownIds
from eyesets._sources.member import FolderParts, Member

_MOST_COMPARED = 20


def path_key(folder: FolderParts, path: str = "") -> str:
    joined = posixpath.normpath("/".join((*folder, path.replace("\\", "/"))))
    return unicodedata.normalize("NFC", joined).lower()


class Lookup:
    def __init__(self, cases: Sequence[OwnCase]) -> None:
        self.cases = cases
        self._by_path = {path_key(case.photograph.location.parts): case for case in cases}
        self._by_name: dict[str, list[OwnCase]] = defaultdict(list)
        self._by_hint: dict[str, dict[str, list[OwnCase]]] = {}
        for case in cases:
            for name in dict.fromkeys((stem(case.photograph), case.fields["id"])):
                self._by_name[name].append(case)
        self._ids = KnownIds(self._by_name)

    def identify(self, text: str) -> int | None:
        """Return a key that is equal for all spellings of one photograph's name, or else None."""
        name = self._ids.find(text)
        return None if name is None else id(self._by_name[name][0])

    def at(self, sheet: Member, text: str) -> OwnCase | None:
        """Return the case at a path that is relative to the sheet's folder or to the source."""
        location = sheet.location
        starts = location.folder, (*location.above, location.source)
        return next(filter(None, (self._by_path.get(path_key(s, text)) for s in starts)), None)

    def named(self, text: str, folders: Iterable[str], split: str | None) -> list[OwnCase]:
        """Return the cases with this name. If it repeats, `folders` and `split` filter them."""
        if (name := self._ids.find(text)) is None:
            return []
        cases = self._by_name[name]
        if len(cases) > 1:
            index = self._hints(name)
            hints = {hint for hint in (*map(word, folders), f"/{split}") if hint in index}
            cases = min((index[hint] for hint in sorted(hints)), key=len, default=cases)
            if len(cases) <= _MOST_COMPARED:
                cases = [case for case in cases if hints <= self._hints_of(case)]
        return cases[:_MOST_COMPARED]

    def in_row(
        self, sheet: Member, text: str, split: str | None, folders: Iterable[str]
    ) -> list[OwnCase]:
        if case := self.at(sheet, text):
            return [case]
        given = re.split(r"[/\\]", text)[:-1]
        split = split or split_by_folder(sheet, loosely=True)
        cases = self.named(text, [*(given or inner_folders(sheet)), *folders], split)
        cases = [case for case in cases if _could_lie_in(case.photograph, given)]
        return [case for case in cases if text.endswith(case.photograph.location.name)] or cases

    def _hints(self, name: str) -> dict[str, list[OwnCase]]:
        if name not in self._by_hint:
            index = self._by_hint[name] = defaultdict(list)
            for case in self._by_name[name]:
                for key in self._hints_of(case):
                    index[key].append(case)
        return self._by_hint[name]

    @staticmethod
    def _hints_of(case: OwnCase) -> set[str]:
        split = case.split or split_by_folder(case.photograph, loosely=True)
        return {*map(word, inner_folders(case.photograph)), *([f"/{split}"] if split else [])}


def _could_lie_in(photograph: Member, folders: Sequence[str]) -> bool:
    """Return whether the folders in a sheet's path fit the photograph.

    For example, `right/1.jpg` cannot mean `left/1.jpg`.
    """

    def telling(names: Iterable[str]) -> list[str]:
        return [split_named(n) or word(n) for n in names if word(n) not in ("", "images")]

    given, own = telling(folders[-1:]), telling(inner_folders(photograph))
    return not given or not own or given[0] in own
