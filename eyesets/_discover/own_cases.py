"""Joins photographs, masks and rows by their names, before a pixel is read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from eyesets._discover.own_files import (
    Files,
    choose_photographs,
    inner_folders,
    shown,
    sort_files,
    split_by_folder,
    stem,
    target_name,
)
from eyesets._errors import EyesetsError, option
from eyesets._schema.plan_table import PassedOver
from eyesets._sheets.cells import word
from eyesets._sheets.format import KnownIds
from eyesets._sheets.records import Record, read_records
from eyesets._sources.member import FolderParts, Member
from eyesets._text import counted, listing, printable, quoted

_MASK_HEADER = re.compile(r"(.+?)[ _-]*file[ _-]*name", re.IGNORECASE)


@dataclass(slots=True)
class CustomCase:
    id: str
    photograph: Member
    split: str | None
    record: Record | None = None
    masks: dict[str, Member] = field(default_factory=dict)
    """By target."""
    values: dict[str, Any] = field(default_factory=dict)
    mask_foreground: int | None = None
    problems: list[str] = field(default_factory=list)


@dataclass
class CustomPlan:
    cases: dict[str, CustomCase]
    sheets: list[Member]
    headers: list[str]
    """Of the sheets, but for those that name files."""
    passed_over: list[PassedOver]
    warnings: list[str]
    gaps: list[str] = field(default_factory=list)
    """What does not join up, which a partial build accepts."""

    def targets(self) -> list[str]:
        found = {target for case in self.cases.values() for target in case.masks}
        first = [name for name in ("disc", "disc_cup", "cup") if name in found]
        return first + sorted(found - set(first))


def join_files(
    members: Sequence[Member], mask_folders: Mapping[FolderParts, str], name: str
) -> CustomPlan:
    files = sort_files(members, mask_folders)
    sheets = [read_records(sheet) for sheet in files.sheets]
    records = [record for found, _ in sheets for record in found]
    headers = list(dict.fromkeys(header for record in records for header in record.cells))
    mask_headers = {h: target_name(m[1]) for h in headers if (m := _MASK_HEADER.fullmatch(h))}
    named_masks = _named(files, ((r, r.cells.get(h, "")) for r in records for h in mask_headers))
    named = _named(files, ((record, record.file_name) for record in records))
    photographs, passed_over = choose_photographs(files, named, named_masks)
    if not photographs:
        passed = "".join(f" Passed over {item.where}: {item.reason}." for item in passed_over[:3])
        raise EyesetsError(
            f"{name} holds no photographs. Put JPEG, PNG or TIFF files under images/.{passed}"
        )
    plan = CustomPlan(
        _cases(photographs),
        files.sheets,
        [header for header in headers if header not in mask_headers],
        passed_over,
        [note for _, notes in sheets for note in notes],
    )
    ids = KnownIds(plan.cases)
    _join_records(plan, files, ids, records)
    for case in plan.cases.values():
        for header, target in mask_headers.items():
            _join_named_mask(case, files, header, target)
    for target, masks in files.masks.items():
        _join_masks(plan, ids, target, [mask for mask in masks if mask not in named_masks])
    return plan


def _named(files: Files, paths: Iterable[tuple[Record, str]]) -> set[Member]:
    return {member for record, path in paths if path and (member := files.at(record.folder, path))}


def _cases(photographs: Sequence[Member]) -> dict[str, CustomCase]:
    # Stems that differ only in case would be one file on Windows and macOS.
    alike: dict[str, list[Member]] = defaultdict(list)
    for member in photographs:
        alike[stem(member).lower()].append(member)
    cases = {}
    for first, *others in alike.values():
        id = stem(first)
        case = cases[id] = CustomCase(id, first, split_by_folder(first))
        if others:
            names = listing(map(str, (first, *others)), 4)
            case.problems.append(f"{names} have one stem, which is the id. Rename all but one.")
        if re.search("[\ud800-\udfff]", id):
            raise EyesetsError(f"{first} has a name that is not UTF-8. Rename it.")
    return dict(sorted(cases.items()))


def _join_records(plan: CustomPlan, files: Files, ids: KnownIds, records: Sequence[Record]) -> None:
    orphans = []
    for record in records:
        member = files.at(record.folder, record.file_name)
        case = plan.cases.get(ids.find(member.location.name if member else record.file_name) or "")
        if case is None or not (member or _could_lie_at(case.photograph, record.file_name)):
            orphans.append(f"{quoted(record.file_name)} ({record.where})")
        elif case.record and case.record.cells != record.cells:
            case.problems.append(
                f"{case.record.where} and row {record.number} both describe {case.id}, and differ. "
                "Keep one."
            )
        else:
            case.record = record
    if orphans:
        plan.gaps.append(
            f"{counted(len(orphans), 'row')} without a photograph: {listing(orphans)}."
        )
    if plan.sheets and (lone := [id for id, case in plan.cases.items() if not case.record]):
        plan.gaps.append(
            f"{counted(len(lone), 'photograph')} without a row in "
            f"{listing(map(str, plan.sheets))}: {listing(lone)}."
        )


def _could_lie_at(photograph: Member, path: str) -> bool:
    """Files get moved, but `right/1.jpg` is not `left/1.jpg`."""
    given = [
        word(name) for name in re.split(r"[/\\]", path)[-2:-1] if word(name) not in ("", "images")
    ]
    own = [word(name) for name in inner_folders(photograph) if word(name) != "images"]
    return not given or not own or given[0] in own


def _join_named_mask(case: CustomCase, files: Files, header: str, target: str) -> None:
    if case.record is None or (cell := case.record.cell(header)).is_empty:
        return
    if member := files.at(case.record.folder, cell.text):
        case.masks[target] = member
    else:
        case.problems.append(
            f"{case.record.where}: {cell}, which is no picture there. Give the path from the "
            "sheet's folder, or leave it empty. If that column names no masks, rename it."
        )


def _join_masks(plan: CustomPlan, ids: KnownIds, target: str, masks: Sequence[Member]) -> None:
    orphans = []
    for member in masks:
        case = plan.cases.get(ids.find(member.location.name) or "")
        if case is None or len({case.split, split_by_folder(member)} - {None}) > 1:
            orphans.append(member)
        elif case.masks.setdefault(target, member) is not member:
            case.problems.append(
                f"{case.masks[target]} and {member} are both the {target} mask of {case.id}. Keep "
                f"one, or give them different targets with {option('mask', ...)}."
            )
    if orphans:
        names = listing(printable(member.location.name) for member in orphans)
        plan.gaps.append(
            f"{counted(len(orphans), 'mask')} in {shown(orphans)} without a photograph of the same "
            f"stem: {names}."
        )
