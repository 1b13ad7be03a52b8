"""The `Files` of a user's folder. Each key of the description stands for the files it names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from eyesets._columns.names import SLICE
from eyesets._description.folder import OwnFolder, is_readme, is_sheet
from eyesets._description.keys import Description
from eyesets._errors import EyesetsError, Problem, one_per_cause, raise_all, refusal
from eyesets._limits import OWN_SHEET_BYTES
from eyesets._pictures.outline_files import parse_outlines
from eyesets._plan.case_files import File
from eyesets._plan.copies import Copies
from eyesets._plan.files import Files
from eyesets._plan.names import inner_folders, split_by_folder, stem
from eyesets._plan.patterns import PLACEHOLDER, matches
from eyesets._plan.plan import shown
from eyesets._plan.volumes import volumes_in
from eyesets._schema.plan_table import PassedOver
from eyesets._sources.kinds import OUTLINE_ENDING
from eyesets._sources.member import ARCHIVE_SUFFIX, Member
from eyesets._text import listing, printable, toml_key
from eyesets._volumes.header import Stated

PHOTOGRAPHS = "photographs"
OR_IGNORE = "If it is not needed, name it under `ignore` at the top of dataset.toml."
_PATHS_COMPARED = 300
_ANY_SUFFIX = rf"(?:{ARCHIVE_SUFFIX}|\.\w+)$"


def key_of_mask(name: str) -> str:
    return f"masks.{toml_key(name)}.files"


def key_of_volume(name: str) -> str:
    return f"volumes.{toml_key(name)}.files"


def _bare(member: Member) -> str:
    return member.key.rpartition(".")[0]


class FolderFiles(Files):
    """Unlike a builder's patterns, these match whole paths, and no two files count as copies."""

    _HAS_COPIES = False

    def __init__(self, folder: OwnFolder, description: Description, file: str) -> None:
        self.folder, self.description, self.file = folder, description, file
        self._masks = {key_of_mask(name): table.files for name, table in description.masks.items()}
        sheets = {f"{name}.files": table.files for name, table in description.sheets.items()}
        self._paired = {key_of_volume(n): table.files for n, table in description.volumes.items()}
        patterns = {PHOTOGRAPHS: description.photographs} | sheets | self._paired
        super().__init__((), Copies(), patterns | self._masks, None, description.splits.translate)
        self._ignored = folder.ignoring(description.ignore)
        self.paths = folder.paths
        if description.ignore:
            self.paths = {m: p for m, p in folder.paths.items() if not self._ignored.match(p)}
        self.won_by: dict[Member, str] = {}
        """For each photograph, the pattern that it is read by."""
        self._fixed: dict[File, int] = {}
        self._mistakes: list[Problem] = []
        for key, listed in (patterns | self._masks).items():
            self._found[key] = self._files(key, listed)
        raise_all(self._mistakes)
        self._part_masks_from_photographs()
        self._fixed.clear()
        self.masks = {file._copies[0] for key in self._masks for file in self.find(key)}
        self.matched = {file._copies[0] for files in self._found.values() for file in files}

    def open_volumes(self) -> None:
        """Read the headers of the volumes. From here on, B-scans stand for their files."""
        stated = self.description
        if not (stated.modality == "oct" or self._paired):
            return
        self._stated = Stated(stated.axes, stated.bit_depth, stated.first_slice, stated.keywords)
        if not self._paired:
            self._b_scans(PHOTOGRAPHS)
        for key in self._paired:
            # A DICOM export has photographs and volumes side by side, under names alike.
            known = {name for file in self.find(PHOTOGRAPHS) for name in file.fields}
            self._found[volumes_in(key)] = [*self._volumes(key).paired(known, None)]
            taken = {member for member, _ in self._matches(key) if member not in self._passed}
            self._found[PHOTOGRAPHS] = [
                f for f in self.find(PHOTOGRAPHS) if f._copies[0] not in taken
            ]
            self._indexes.clear()
        if not self._found[PHOTOGRAPHS]:
            cause = f": `photographs` matches no {'photograph' if self._paired else 'B-scan'}."
            raise refusal("nothing-found", self.file, cause, "Check that pattern and `modality`.")

    def forget_the_sheets(self) -> None:
        """Free what was needed only to give each photograph its rows and masks."""
        for index in (self._lookups, self._indexes, self._owners, self.folder.grids):
            index.clear()

    def _matches(self, pattern: str) -> list[tuple[Member, dict[str, str]]]:
        return [(file._copies[0], dict(file.fields)) for file in self._found.get(pattern, ())]

    def _files(self, key: str, patterns: Sequence[str]) -> list[File]:
        """Return the files of one key. Of two patterns, the one with more fixed text is used."""
        fits: Callable[[Member], bool] = self.folder.pictures.__contains__
        fits, found = is_sheet if key.startswith("sheet") else fits, dict[Member, File]()
        for pattern in sorted(patterns, key=lambda p: -len(PLACEHOLDER.sub("", p))):
            fitting = matches(pattern, self.paths, self.folder.start)
            if pattern.endswith(("*", "}")):
                fitting = {member: match for member, match in fitting.items() if fits(member)}
            if not fitting:
                self._mistakes.append(self._no_match(key, pattern))
            length = len(PLACEHOLDER.sub("", pattern))
            for member in fitting.keys() - found.keys():
                name, fields = stem(member), fitting[member].groupdict()
                is_of_a_volume = self.description.modality == "oct" and SLICE in fields
                if key == PHOTOGRAPHS and not is_of_a_volume:
                    fields = {"id": name} | fields
                found[member] = File(name, fields, [member], key)
                self._fixed[found[member]] = length
                if key == PHOTOGRAPHS:
                    self.won_by[member] = pattern
        return [found[member] for member in self.paths if member in found]

    def _no_match(self, key: str, pattern: str) -> Problem:
        """Return a problem that shows similar paths, each from another folder or suffix."""
        kinds = {re.sub(r"[^/.]*(\.\w*)?$", r"\1", p): p for p in reversed(self.paths.values())}
        paths = sorted(kinds.values())[:_PATHS_COMPARED]
        closest = get_close_matches(PLACEHOLDER.sub("", pattern), paths, 8, 0)
        closest.sort(key=lambda path: path[-4:].lower() != pattern[-4:].lower())
        return Problem(
            "no-match",
            self.file,
            f": `{key}` has the pattern {printable(pattern)}, which matches no file.",
            "A pattern must match the whole path, from the top of the source folder. These paths "
            f"are there: {listing(map(printable, closest[:4])) or 'none'}.",
        )

    def _part_masks_from_photographs(self) -> None:
        """Decide about each file that the patterns of both a photograph and a mask match."""
        photographs, dropped = {file._copies[0]: file for file in self.find(PHOTOGRAPHS)}, set()
        for mask in (file for key in self._masks for file in self.find(key)):
            if rival := photographs.get(mask._copies[0]):
                serves = set(self._partners(mask.fields, PHOTOGRAPHS)) - {rival}
                dropped.add(rival if serves or self._fixed[mask] >= self._fixed[rival] else mask)
        for key, files in self._found.items():
            self._found[key] = [file for file in files if file not in dropped]
        self._indexes.clear()
        if photographs and not self._found[PHOTOGRAPHS]:
            cause = ": each file that `photographs` matches is a mask too."
            raise refusal(
                "nothing-found", self.file, cause, "Give the masks a pattern of their own."
            )

    def unread(self) -> Iterator[Problem]:
        """Yield a problem for each place that the patterns reach, but that stays unread."""
        description = self.description
        others = (p for patterns in (self._masks | self._paired).values() for p in patterns)
        patterns = [*description.photographs, *others]
        beside = self._paths_at(p.rpartition("/")[0] + "/*" if "/" in p else "*" for p in patterns)
        above = self._paths_at(p[: cut.start()] for p in patterns for cut in re.finditer("/", p))
        yield from self.closed(
            lambda path: beside(path) or above(path) or above(re.sub(_ANY_SUFFIX, "", path))
        ).values()
        yield from self.other_pictures(beside)
        for name, table in description.masks.items():
            if table.missing == "negative" and table.files:
                yield from self._misnamed_masks(name, table.files)

    def other_pictures(self, is_needed: Callable[[str], bool]) -> list[Problem]:
        """Return a problem for each format that cannot be read, with the paths as its `ids`."""
        return one_per_cause(
            (self.paths[member], replace(problem, remedy=f"{problem.remedy} {OR_IGNORE}"))
            for member, problem in self.folder.other_pictures.items()
            if member in self.paths and member not in self.matched and is_needed(self.paths[member])
        )

    def closed(self, is_needed: Callable[[str], bool]) -> dict[str, Problem]:
        """Return a problem for each folder, link and archive that cannot be opened, by its path."""
        return {
            path: replace(problem, remedy=f"{problem.remedy} {OR_IGNORE}")
            for path, problem in self.folder.closed.items()
            if is_needed(path) and not self._ignored.match(path)
        }

    def _paths_at(self, patterns: Iterable[str]) -> Callable[[str], bool]:
        regexes = [self.folder.ignoring([pattern]) for pattern in set(patterns)]
        return lambda path: any((m := r.match(path)) and m[0] == path for r in regexes)

    def _misnamed_masks(self, name: str, patterns: Sequence[str]) -> Iterator[Problem]:
        """Yield a problem if files that no pattern matches may be masks of this table.

        They lie in its folders, have its kind of name, or are in a split that has no such mask.
        """
        splits, kin = self.description.splits, self.folder.pictures
        if endings := tuple(m[0].lower() for m in map(OUTLINE_ENDING.search, patterns) if m):
            kin = dict.fromkeys(
                m for m in self.paths if m.key.endswith(endings) and not is_readme(m)
            )
        free = {m: path for m, path in self.paths.items() if m in kin and m not in self.matched}
        served = {splits.translate(f.fields.get("split", "")) for f in self.find(key_of_mask(name))}
        missed = set()
        for folder, _, file in (pattern.rpartition("/") for pattern in patterns):
            inside = self.folder.ignoring([folder]).match if folder else re.compile("[^/]*$").match
            missed |= {member for member, path in free.items() if inside(path)}
            is_telling = re.search(r"[^\W\d_]", PLACEHOLDER.sub("", file.rpartition(".")[0]))
            for member in matches(file, free, "(?:^|/)"):
                if is_telling or (
                    None not in served and split_by_folder(member) not in {None, *served}
                ):
                    missed.add(member)
            missed |= {m for m, path in self.paths.items() if inside(path) and self._is_unread(m)}
        if paths := sorted(printable(self.paths[member]) for member in missed):
            yield Problem(
                "misnamed-mask",
                self.folder.name,
                f": no pattern matches {listing(paths, 3)}, which may belong to [masks.{name}]. A "
                "photograph without a mask would count as negative.",
                f"If a file is such a mask, rename it, or add a pattern to `files`. {OR_IGNORE}",
            )

    def _is_unread(self, member: Member) -> bool:
        """Return whether a file has shapes, but is neither read nor exported as a mask."""
        if member in self.matched or not OUTLINE_ENDING.search(member.key):
            return False
        with suppress(EyesetsError):
            pictures = parse_outlines(member.peek(OWN_SHEET_BYTES), member).pictures
            return any(p.shapes for p in pictures) and _bare(member) not in self._mask_names
        return False

    @cached_property
    def _mask_names(self) -> set[str]:
        return set(map(_bare, self.masks))

    def passed_over(self, used: set[Member], written: Description) -> list[PassedOver]:
        """Return the files that no case uses, by their top folder and the reason."""
        groups, ignored = defaultdict(list), self.folder.ignoring(written.ignore)
        for member in (m for m in self.folder.sources.members if m not in used):
            if member in self._passed:
                reason = self._passed[member]
            elif member in self.folder.builds:
                reason = "it belongs to a build of eyesets"
            elif ignored.match(self.folder.paths[member]):
                reason = "`ignore` names it"
            elif is_readme(member):
                continue
            elif not (member in self.folder.pictures or is_sheet(member)):
                reason = "it is neither a picture nor a sheet that can be read"
            elif written.photographs:
                reason = "no pattern in dataset.toml matches it"
            else:
                reason = "a plain folder has no use for it. To read it, name it in dataset.toml"
            groups["".join(inner_folders(member)[:1]), reason].append(member)
        return [
            PassedOver(where=shown(members), files=len(members), reason=reason)
            if len(members) > 3
            else PassedOver(where=", ".join(map(str, members)), files=1, reason=reason)
            for (_, reason), members in groups.items()
        ]
