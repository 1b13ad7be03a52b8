"""Sorts a user's files into photographs, masks and sheets, and joins them by their names."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eyesets._discover.plan import PlannedCase, shown
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._pictures.masks import MaskSet
from eyesets._schema.columns import MASK_FOREGROUND, SPLIT_WORDS
from eyesets._schema.names import CUP, DISC
from eyesets._schema.plan_table import PassedOver
from eyesets._sheets.cells import Cell, word
from eyesets._sheets.format import KnownIds
from eyesets._sheets.records import Record, read_records
from eyesets._sources.kinds import OTHER_FORMAT, PICTURE_ENDING, RARE_SUFFIX, STORED_SUFFIX
from eyesets._sources.member import FolderParts, Member
from eyesets._text import counted, listing, printable, quoted

_SHEET_NAME = re.compile(r"/(?:metadata|labels)\.(?:xlsx|xlsm|xls|csv|tsv|txt|jsonl|parquet)$")

_MASK_FOLDER = re.compile(r"(.+?)[ _-]*masks?", re.IGNORECASE)
_DRAWN = re.compile(
    r"(?<![a-z])(?:mask|annotation|overlay|segmentation)s?(?![a-z])|^(?:labels?|gts?)$",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(r"/(?:readme|licen[cs]e)[^/]*$")
_MASK_HEADER = re.compile(r"(.+?)[ _-]*file[ _-]*name", re.IGNORECASE)

_ADVICE = f", or give the structure's value in a column `{MASK_FOREGROUND}` of the sheet"


@dataclass
class SortedFiles:
    """Sorted by their paths alone. A sheet may still name some of them."""

    sheets: list[Member] = field(default_factory=list)
    masks: dict[str, list[Member]] = field(default_factory=lambda: defaultdict(list))
    """By target."""
    pictures: list[Member] = field(default_factory=list)
    passed: dict[Member, str] = field(default_factory=dict)
    """Why each file that is not used was passed over."""
    _by_path: dict[str, Member] = field(default_factory=dict)

    def at(self, folder: FolderParts, path: str) -> Member | None:
        """The picture at a path that a sheet in this folder gives."""
        return self._by_path.get(_path_key((*folder, path.replace("\\", "/"))))


def sort_files(members: Sequence[Member], mask_folders: Mapping[FolderParts, str]) -> SortedFiles:
    files = SortedFiles()
    for member in members:
        if _SHEET_NAME.search(member.key) and not member.location.is_marked_as_copy:
            files.sheets.append(member)
        elif not PICTURE_ENDING.search(member.key):
            if not _DOCUMENT.search(member.key):
                files.passed[member] = "it is no picture, and no sheet by its name"
        else:
            files._by_path[_path_key(member.location.parts)] = member
            target = _target_of(member, mask_folders)
            (files.masks[target] if target else files.pictures).append(member)
    folders = [sheet.location.folder for sheet in files.sheets]
    if rivals := [str(s) for s in files.sheets if folders.count(s.location.folder) > 1]:
        raise EyesetsError(f"{' and '.join(rivals)} lie side by side. Keep one sheet.")
    return files


def choose_photographs(
    files: SortedFiles, named: Collection[Member], masks: Collection[Member], rows: Iterable[str]
) -> list[Member]:
    """Those under `images/` or named in a sheet. With no such folder, all but what was drawn."""
    pictures = [member for member in files.pictures if member not in masks]
    usual = [member for member in pictures if re.search(STORED_SUFFIX, member.key)]
    has_folder = any(map(is_under_images, usual or pictures))
    chosen: list[Member] = []
    for member in pictures:
        if member not in named and any(map(_DRAWN.search, inner_folders(member))):
            files.passed[member] = (
                "for masks, the folder has to be called TARGET_masks, or be named with "
                + option("mask", ...)
            )
        elif member not in named and has_folder and not is_under_images(member):
            files.passed[member] = "it is neither under images/ nor in a folder of masks"
        else:
            chosen.append(member)
    files.passed |= _doubtful_formats(chosen, rows if files.sheets else None)
    return [member for member in chosen if member not in files.passed]


def _doubtful_formats(pictures: Sequence[Member], rows: Iterable[str] | None) -> dict[Member, str]:
    """Beside JPEG, PNG or TIFF photographs, another format may be a logo, a copy or a mask."""
    others = dict.fromkeys(m for m in pictures if not re.search(STORED_SUFFIX, m.key))
    usual = [member for member in pictures if member not in others]
    if not (others and usual):
        return {}
    stems, folders = {stem(m).lower() for m in usual}, {m.location.folder for m in usual}
    listed = set(map(KnownIds(map(stem, pictures)).find, rows or ()))
    reasons = {}
    for member in others:
        lies_among_them = is_under_images(member) or member.location.folder in folders
        if stem(member).lower() in stems:
            reasons[member] = f"it is {OTHER_FORMAT.removesuffix('.')}"
        elif not (lies_among_them if rows is None else stem(member) in listed):
            reasons[member] = "it has another format than the photographs, and no row in a sheet"
    return reasons


def inner_folders(member: Member) -> list[str]:
    return member.location.path.split("/")[:-1]


def is_under_images(member: Member) -> bool:
    return "images" in map(word, inner_folders(member))


def split_by_folder(member: Member) -> str | None:
    words = (SPLIT_WORDS.get(word(name)) for name in inner_folders(member))
    return next(filter(None, words), None)


def stem(member: Member) -> str:
    return unicodedata.normalize("NFC", PICTURE_ENDING.sub("", member.location.name))


def target_name(text: str) -> str:
    name = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", text).lower()).strip("_")
    name = re.sub(r"(?:^|_)masks?$", "", name) or "structure"
    if name == "has" or name.startswith("has_"):
        raise UsageError(f"A mask cannot be called {quoted(text)}, like its flag. Rename it.")
    return name


def _target_of(member: Member, mask_folders: Mapping[FolderParts, str]) -> str | None:
    folder = member.location.folder
    for named, target in mask_folders.items():
        if folder[: len(named)] == named:
            return target
    names = [name for name in inner_folders(member) if _MASK_FOLDER.fullmatch(name)]
    return target_name(names[-1]) if names else None


def _path_key(parts: FolderParts) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath("/".join(parts))).lower()


def passed_by_folder(reasons: Mapping[Member, str]) -> list[PassedOver]:
    groups: dict[tuple[str, str], list[Member]] = defaultdict(list)
    for member, reason in reasons.items():
        groups["".join(inner_folders(member)[:1]), reason].append(member)
    return [
        PassedOver(where=shown(members), files=len(members), reason=reason)
        if len(members) > 3
        else PassedOver(where=", ".join(map(str, members)), files=1, reason=reason)
        for (_, reason), members in groups.items()
    ]


@dataclass
class Joined:
    cases: dict[str, PlannedCase]
    """A split is empty until it is known."""
    files: SortedFiles
    headers: list[str]
    """Of the sheets, but for those that name files."""
    warnings: list[str]
    records: dict[str, Record] = field(default_factory=dict)
    masks: dict[str, MaskSet] = field(default_factory=dict)
    """By target."""
    gaps: list[str] = field(default_factory=list)
    """What does not join up, which a partial build accepts."""

    def add_mask(self, case: PlannedCase, target: str, member: Member) -> None:
        columns = (DISC, CUP) if target == "disc_cup" else (f"{target}_mask",)
        rival = next((m for masks, m in case.masks if set(masks.columns) & set(columns)), None)
        if rival is None:
            masks = self.masks.setdefault(target, MaskSet(columns, advice=_ADVICE))
            case.add_mask(masks, member)
        elif re.search(RARE_SUFFIX, member.key) and not re.search(RARE_SUFFIX, rival.key):
            self.files.passed[member] = f"it is {OTHER_FORMAT.removesuffix('.')}"
        else:
            case.problems.append(
                f"{rival} and {member} are both the {target} mask of {case.id}. Keep one, or give "
                f"them different targets with {option('mask', ...)}."
            )


def join_files(
    members: Sequence[Member], mask_folders: Mapping[FolderParts, str], name: str
) -> Joined:
    files = sort_files(members, mask_folders)
    sheets = [read_records(sheet) for sheet in files.sheets]
    records = [record for found, _ in sheets for record in found]
    headers = list(dict.fromkeys(header for record in records for header in record.cells))
    mask_headers = {h: target_name(m[1]) for h in headers if (m := _MASK_HEADER.fullmatch(h))}
    named_masks = _named(files, ((r, r.cells.get(h, "")) for r in records for h in mask_headers))
    named = _named(files, ((record, record.file_name) for record in records))
    photographs = choose_photographs(files, named, named_masks, (r.file_name for r in records))
    if not photographs:
        items = passed_by_folder(files.passed)[:3]
        passed = "".join(f" Passed over {item.where}: {item.reason}." for item in items)
        raise EyesetsError(f"{name} holds no photographs. Put them under images/.{passed}")
    joined = Joined(
        _cases(photographs),
        files,
        [header for header in headers if header not in mask_headers],
        [note for _, notes in sheets for note in notes],
    )
    ids = KnownIds(joined.cases)
    _join_records(joined, ids, records)
    for id, record in joined.records.items():
        for header, target in mask_headers.items():
            _join_named_mask(joined, joined.cases[id], record.cell(header), target)
    for is_rare in (False, True):  # Rare formats come last, since they yield to the others.
        for target, masks in files.masks.items():
            free = (mask for mask in masks if mask not in named_masks)
            chosen = [m for m in free if bool(re.search(RARE_SUFFIX, m.key)) == is_rare]
            _join_masks(joined, ids, target, chosen, may_be_left=is_rare)
    return joined


def _named(files: SortedFiles, paths: Iterable[tuple[Record, str]]) -> set[Member]:
    return {member for record, path in paths if path and (member := files.at(record.folder, path))}


def _cases(photographs: Sequence[Member]) -> dict[str, PlannedCase]:
    # Stems that differ only in case would be one file on Windows and macOS.
    alike: dict[str, list[Member]] = defaultdict(list)
    for member in photographs:
        alike[stem(member).lower()].append(member)
    cases = {}
    for first, *others in alike.values():
        id = stem(first)
        case = cases[id] = PlannedCase(id, split_by_folder(first) or "", [first])
        if others:
            names = listing(map(str, (first, *others)), 4)
            case.problems.append(f"{names} have one stem, which is the id. Rename all but one.")
        if re.search("[\ud800-\udfff]", id):
            raise EyesetsError(f"{first} has a name that is not UTF-8. Rename it.")
    return dict(sorted(cases.items()))


def _join_records(joined: Joined, ids: KnownIds, records: Sequence[Record]) -> None:
    orphans = []
    for record in records:
        member = joined.files.at(record.folder, record.file_name)
        case = joined.cases.get(
            ids.find(member.location.name if member else record.file_name) or ""
        )
        if case is None or not (member or _could_lie_at(case.photographs[0], record.file_name)):
            orphans.append(f"{quoted(record.file_name)} ({record.where})")
        elif (first := joined.records.setdefault(case.id, record)).cells != record.cells:
            case.problems.append(
                f"{first.where} and row {record.number} both describe {case.id}, and differ. "
                "Keep one."
            )
    if orphans:
        joined.gaps.append(
            f"{counted(len(orphans), 'row')} without a photograph: {listing(orphans)}."
        )
    if joined.files.sheets and (lone := [id for id in joined.cases if id not in joined.records]):
        joined.gaps.append(
            f"{counted(len(lone), 'photograph')} without a row in "
            f"{listing(map(str, joined.files.sheets))}: {listing(lone)}."
        )


def _could_lie_at(photograph: Member, path: str) -> bool:
    """Whether a sheet's path can mean this photograph. `right/1.jpg` cannot mean `left/1.jpg`."""
    given = [
        word(name) for name in re.split(r"[/\\]", path)[-2:-1] if word(name) not in ("", "images")
    ]
    own = [word(name) for name in inner_folders(photograph) if word(name) != "images"]
    return not given or not own or given[0] in own


def _join_named_mask(joined: Joined, case: PlannedCase, cell: Cell, target: str) -> None:
    if cell.is_empty:
        return
    record = joined.records[case.id]
    if member := joined.files.at(record.folder, cell.text):
        joined.add_mask(case, target, member)
    else:
        case.problems.append(
            f"{record.where}: {cell}, which is no picture there. Give the path from the "
            "sheet's folder, or leave it empty. If that column names no masks, rename it."
        )


def _join_masks(
    joined: Joined, ids: KnownIds, target: str, masks: Sequence[Member], *, may_be_left: bool
) -> None:
    orphans = []
    for member in masks:
        case = joined.cases.get(ids.find(member.location.name) or "")
        if case and len({case.split, split_by_folder(member)} - {"", None}) < 2:
            joined.add_mask(case, target, member)
        elif may_be_left:
            joined.files.passed[member] = "no photograph has its stem"
        else:
            orphans.append(member)
    if orphans:
        names = listing(printable(member.location.name) for member in orphans)
        joined.gaps.append(
            f"{counted(len(orphans), 'mask')} in {shown(orphans)} without a photograph of the same "
            f"stem: {names}."
        )
