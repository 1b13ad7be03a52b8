"""Sorts members into cases, and checks all that names alone can show."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from eyesets._build.annotate import annotate
from eyesets._build.cases import Case, Index
from eyesets._build.classify import classify
from eyesets._errors import EyesetsError
from eyesets._plan.layout import Kind, Release, Rule
from eyesets._registry import all_specs
from eyesets._schema.dataset import SPLITS, DatasetSpec
from eyesets._sources.member import Member
from eyesets._text import listing, printable


def index_members(spec: DatasetSpec, members: Sequence[Member], source_names: str) -> Index:
    cases: dict[str, Case] = {}
    sheets, unknown, pictures = [], [], []
    found = sorted(classify(members, spec.rules), key=lambda item: _rank(spec, item[1]))
    for member, rule, match in found:
        if rule.kind is Kind.SHEET:
            sheets.append(member)
        elif rule.kind is not Kind.IGNORED:
            sample = None if rule.kind is Kind.UNKNOWN else spec.sheets.id_in(match["id"])
            if sample and (split := spec.split_of(sample)):
                _file(cases.setdefault(sample, Case(sample, split)), member, rule, match)
                pictures += [member] * (rule.kind in (Kind.PHOTOGRAPH, Kind.MASK))
            else:
                unknown.append(member)
    if not any(case.photographs for case in cases.values()):
        raise EyesetsError(
            f"{source_names} holds {_contents(spec, members)}, but no {spec.title} photograph; "
            f"expected {spec.expected_files}."
        )
    ordered = sorted(cases.values(), key=lambda case: (SPLITS.index(case.split), case.id))
    real = [case for case in ordered if case.photographs or case.masks or case.scans]
    index = Index(real, _releases(spec, pictures), unknown)
    _mark_known_masks(spec, index)
    for case in index.cases:
        case.problems += _file_problems(spec, case)
    annotate(spec, index, sheets)
    return index


def _rank(spec: DatasetSpec, rule: Rule) -> int:
    return spec.rules.index(rule) if rule.kind is Kind.PHOTOGRAPH else 0


def _file(case: Case, member: Member, rule: Rule, match: re.Match[str]) -> None:
    match rule.kind:
        case Kind.PHOTOGRAPH:
            case.photographs.append(member)
        case Kind.MASK:
            case.masks.append((rule, member))
        case Kind.SCAN:
            case.scans.setdefault(rule, {}).setdefault(int(match["number"]), []).append(member)
        case Kind.RAW_VOLUME:
            case.raw_volumes.append(member)


def _file_problems(spec: DatasetSpec, case: Case) -> list[str]:
    problems = []
    if not case.photographs:
        orphans = [str(member) for _, member in case.masks]
        orphans += [_folder(volume) for volume in case.scans.values()]
        problems += [
            f"{o} has no photograph {case.id}. Add the source that has it." for o in orphans
        ]
    if case.masks and not spec.masks_can_be_absent:
        problems += [
            f"{case.masks[0][1]} is there, but {case.id} has no file for `{name}`. Restore it."
            for name in sorted(case.known_masks)
            if not case.has_mask_file(name)
        ]
    if case.raw_volumes and not case.scans:
        problems.append(
            f"{case.raw_volumes[0]}: {case.id} has its OCT only as an .mhd volume, which cannot be "
            "stored as the original B-scans. Add the source that has its numbered JPEGs."
        )
    for rule, volume in case.scans.items():
        first = min(min(volume), max(rule.first_numbers))
        if gaps := [str(number) for number in range(first, max(volume)) if number not in volume]:
            problems.append(
                f"{_folder(volume)} has a gap: {case.id} lacks B-scan {listing(gaps)}. Download or "
                "copy that folder again."
            )
    return problems


def _folder(volume: dict[int, list[Member]]) -> str:
    return str(next(iter(volume.values()))[0]).rpartition("/")[0]


def _releases(spec: DatasetSpec, pictures: Sequence[Member]) -> list[Release]:
    found = {next(r for r in spec.releases if re.search(r.pattern, m.key)) for m in pictures}
    return [release for release in spec.releases if release in found]


def _mark_known_masks(spec: DatasetSpec, index: Index) -> None:
    for split in SPLITS:
        cases = [case for case in index.cases if case.split == split]
        known = {name for case in cases for rule, _ in case.masks for name in rule.masks}
        for group in spec.masks_shipped_together:
            known |= set(group) if known.intersection(group) else set()
        for case in cases:
            case.known_masks = frozenset(spec.columns.masks if index.complete else known)


def _contents(spec: DatasetSpec, members: Sequence[Member]) -> str:
    if not members:
        return "no files"
    for other in all_specs():
        kinds = (rule.kind for _, rule, _ in classify(members, other.rules))
        if other is not spec and Kind.PHOTOGRAPH in kinds:
            return f"what looks like {other.title} (try `eyesets build {other.name}`)"
    suffixes = Counter(PurePosixPath(member.key).suffix or "other" for member in members)
    kinds_found = listing((f"{n:,} {printable(suffix)}" for suffix, n in suffixes.most_common()), 4)
    return f"{kinds_found} files, such as {printable(members[0].path or members[0].source)}"
