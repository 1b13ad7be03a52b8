"""Turns the paths of a folder's photographs, masks and sheets into patterns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from eyesets._description.names import SIDES, inner_folders, split_named, stem
from eyesets._description.table import OwnCase
from eyesets._plan.patterns import regex_of
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sources.member import Member
from eyesets._text import common_end, common_start

_FEW, _MOST_TARGETS = 12, 30
_SPLIT_WORD = re.compile(
    rf"(?<![a-z])(?:{'|'.join(sorted(SPLIT_WORDS, key=len, reverse=True))})(?![a-z])", re.IGNORECASE
)
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|.", re.DOTALL)
_WITH_A_TAIL = re.compile(r"(.*[0-9])([ _-]?)([a-z]+)", re.IGNORECASE)
_CODE = re.compile(r"(?:[a-z]{1,3}|patient|subject)[ _-]?[0-9]+|[0-9]{2,}", re.IGNORECASE)


def literal(text: str) -> str:
    """Return a pattern that matches this text. Characters that patterns reserve become `*`."""
    return re.sub(r"[{}*\\]+", "*", unicodedata.normalize("NFC", text))


def suffix_of(member: Member) -> str:
    return unicodedata.normalize("NFC", member.location.name)[len(stem(member)) :].lower()


def distinct(patterns: Iterable[str]) -> list[str]:
    return sorted({pattern.lower(): pattern for pattern in patterns}.values())


def cases_of(photographs: Sequence[Member], names: Sequence[str]) -> dict[str, list[OwnCase]]:
    """Return the photographs as cases, grouped by the pattern that matches them.

    `names` are patterns for the file's stem. The first one that gives each photograph its own id
    within its split is used, or else the last one.
    """
    by_depth = defaultdict(list)
    for member in photographs:
        by_depth[len(inner_folders(member))].append(member)
    for name in names:
        found = defaultdict(list)
        for members in by_depth.values():
            folder = "".join(f"{part}/" for part in _folder_parts(members))
            for member in members:
                pattern = folder + name + suffix_of(member)
                path = unicodedata.normalize("NFC", member.location.path)
                if match := re.fullmatch(regex_of(pattern), path, re.IGNORECASE):
                    found[pattern].append(OwnCase.of(member, match.groupdict()))
        keys = {
            (split_named(case.fields.get("split", "")), case.id.lower())
            for cases in found.values()
            for case in cases
        }
        if len(keys) == len(photographs):
            break
    return dict(found)


def _folder_parts(members: Sequence[Member]) -> Iterator[str]:
    """Yield the pattern of each folder level: a fixed name, or a field such as `{split}`."""
    levels = [set(names) for names in zip(*map(inner_folders, members), strict=True)]
    splits = [sum(split_named(name) is not None for name in names) for names in levels]
    used = Counter[str]()
    for names, count in zip(levels, splits, strict=True):
        if 2 * count >= len(names) and count == max(splits) and not used["split"]:
            name = "split"
        elif len(set(map(str.lower, names))) == 1:
            yield literal(min(names))
            continue
        elif all(name.lower() in SIDES for name in names):
            name = "eye"
        else:
            are_codes = all(_CODE.fullmatch(name) for name in names)
            is_small = len(members) <= _FEW * len(names)
            name = (
                "patient"
                if is_small and not used["patient"] and (are_codes or len(names) > _FEW)
                else "group"
            )
        used[name] += 1
        yield f"{{{name}{used[name] if used[name] > 1 else ''}}}"


def core_pattern(photographs: Sequence[Member]) -> str:
    """Return a pattern whose `{id}` omits the start and the end that all stems share.

    For `21_training` and `01_test`, it is `{id}_*`.
    """
    words = [_WORD.findall(_SPLIT_WORD.sub("*", literal(stem(m)))) for m in photographs]
    start = common_start(words)
    end = common_end(parts[len(start) :] for parts in words)
    return f"{''.join(start)}{{id}}{''.join(end)}"


def tail_pattern(photographs: Sequence[Member]) -> str | None:
    """Return a pattern for stems like `07_OD` or `07_healthy`, or None if the stems are not so.

    Each stem must be a number followed by one of a few endings.
    """
    found = [match for member in photographs if (match := _WITH_A_TAIL.fullmatch(stem(member)))]
    marks, tails = {match[2] for match in found}, {match[3].lower() for match in found}
    if len(found) < len(photographs) or len(marks) > 1 or not 1 < len(tails) <= _FEW:
        return None
    shared = "".join(common_start(match[1] for match in found))
    start, mark = re.split("[0-9]", shared)[0], min(marks)
    start = re.sub(r"[^\W_]+$", "", start)  # The P of P07 is part of the patient's name.
    widths = set(map(len, tails))
    is_cut_short = any(mark in match[1][len(start) :] for match in found)
    if any(map(split_named, tails)) or (is_cut_short and len(widths) > 1):
        return None
    head, tail = ("{patient}", "eye") if tails <= SIDES.keys() else ("*", "kind")
    width = f":{min(widths)}" if is_cut_short else ""
    return f"{literal(start)}{head}{mark}{{{tail}{width}}}"


def mask_patterns(masks: Iterable[Member], cases: Sequence[OwnCase]) -> dict[str, list[Member]]:
    """Group the masks whose paths contain a photograph's id, by pattern without the suffix."""
    by_id, found = defaultdict(list), defaultdict(list)
    for case in cases:
        by_id[case.id.lower()].append(case)
    values = field_values(cases)
    for member in masks:
        name = stem(member)
        edges = [0, *(match.end() for match in _WORD.finditer(name))]
        spans = [(a, b) for a in edges for b in edges if a < b and name[a:b].lower() in by_id]
        folder = folder_pattern(member, values)
        if spans:
            a, b = max(spans, key=lambda span: span[1] - span[0])
            before, after = (_SPLIT_WORD.sub("*", literal(text)) for text in (name[:a], name[b:]))
            parts = ("{id}" if p == literal(name[a:b]) else p for p in folder.split("/"))
            found["/".join(parts) + f"{before}{{id}}{after}"].append(member)
        elif ids := [part for part in inner_folders(member) if part.lower() in by_id]:
            parts = ("{id}" if part == literal(ids[-1]) else part for part in folder.split("/"))
            found["/".join(parts) + literal(name)].append(member)
    if len(found) <= _MOST_TARGETS:
        return dict(found)
    # This many patterns are more likely numbered folders or files than different structures.
    joined: dict[str, list[Member]] = defaultdict(list)
    for pattern, members in found.items():
        joined[re.sub(r"\**[0-9]+\**(?![^{]*\})", "*", pattern)] += members
    return dict(joined)


def field_values(cases: Iterable[OwnCase]) -> dict[str, str]:
    """Return the field that matched each folder of the photographs, by lower-case folder name."""
    return {
        value.lower(): name
        for case in cases
        for name, value in case.fields.items()
        if name != "id" and value in inner_folders(case.photograph)
    }


def folder_pattern(member: Member, values: Mapping[str, str]) -> str:
    def part(name: str) -> str:
        is_split = "split" in values.values() and split_named(name)
        field = values.get(name.lower()) or ("split" if is_split else None)
        return f"{{{field}}}/" if field else f"{literal(name)}/"

    return "".join(map(part, inner_folders(member)))


def sheet_patterns(sheets: Sequence[Member], cases: Sequence[OwnCase]) -> list[str]:
    """Return the sheets' patterns, with `{split}` if their names contain different splits."""
    values, patterns = field_values(cases), []
    words = [_SPLIT_WORD.findall(sheet.location.name) for sheet in sheets]
    has_splits = len({split_named(found[0]) for found in words if len(found) == 1}) > 1
    for sheet, found in zip(sheets, words, strict=True):
        folder, name = folder_pattern(sheet, values), literal(sheet.location.name)
        if has_splits and len(found) == 1 and "{split}" not in folder:
            name = _SPLIT_WORD.sub("{split}", name)
        patterns.append(folder + name)
    return distinct(patterns)
