"""Turns the paths of a folder's photographs, masks and sheets into patterns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from eyesets._patients.details import DATE
from eyesets._patients.doubts import could_be_people
from eyesets._plan.case_files import File
from eyesets._plan.names import inner_folders, split_named, stem
from eyesets._plan.patterns import matches
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import side_of
from eyesets._sources.member import Member
from eyesets._text import common_end, common_start

_FEW, _MOST_TARGETS = 12, 30
SPLIT_WORD = re.compile(
    rf"(?<![a-z])(?:{'|'.join(sorted(SPLIT_WORDS, key=len, reverse=True))})(?![a-z])", re.IGNORECASE
)
_WORD = re.compile(r"[0-9]+|[^\W\d_]+|.", re.DOTALL)
_WITH_A_TAIL = re.compile(r"(.*[0-9])([ _-]?)([a-z]+)", re.IGNORECASE)
_WITH_A_SIDE = re.compile(r"[^\W_]+([ _-])([a-z]+)(?:([ _-])|[0-9])", re.IGNORECASE)
_CODE = re.compile(r"(?:[a-z]{1,3}|patient|subject)[ _-]?[0-9]+|[0-9]{2,}", re.IGNORECASE)

Roles = Mapping[Member, Mapping[int, str]]
"""For each photograph, the levels of its path that are known to be `split`, `label` or `id`."""


def literal(text: str) -> str:
    """Return a pattern that matches this text. What a pattern cannot hold becomes `*`."""
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"[{}*\\\ud800-\udfff]+|(?<=^\w):|(?<![^/])\.\.?(?=/|$)", "*", text)


def suffix_of(member: Member) -> str:
    return unicodedata.normalize("NFC", member.location.name)[len(stem(member)) :].lower()


def edges_of(name: str) -> list[int]:
    """Return the places at which a name's words, numbers and marks start or end."""
    return [0, *(match.end() for match in _WORD.finditer(name))]


def distinct(patterns: Iterable[str]) -> list[str]:
    """Return the patterns without repeats. If they are many, folders that vary become `*`."""
    found, groups = sorted({p.lower(): p for p in patterns}.values()), defaultdict(list)
    for parts in (pattern.split("/") for pattern in found if len(found) > _FEW):
        groups[parts[-1], *(part[:1] == "{" and part for part in parts)].append(parts)
    levels = (zip(*group, strict=True) for group in groups.values())
    return ["/".join("*" if len({*ns}) > 1 else ns[0] for ns in group) for group in levels] or found


def photograph_files(
    roles: Roles, paths: Mapping[Member, str], name: str, *, is_free: bool
) -> list[File]:
    """Return the photographs with their patterns and fields. `name` is the pattern of a stem."""
    groups, by_pattern = defaultdict(list), defaultdict[str, dict[Member, str]](dict)
    if name == "*" and all(side_of(stem(member)) for member in roles):
        name = "{eye}"
    for member, known in roles.items():
        groups[paths[member].count("/"), *known.items()].append(member)
    for members in groups.values():
        folder = "".join(f"{part}/" for part in _levels(members, roles[members[0]], is_free))
        for member in members:
            by_pattern[folder + name + suffix_of(member)][member] = paths[member]
    return [
        File(stem(member), {"id": stem(member)} | match.groupdict(), [member], pattern)
        for pattern, fitting in by_pattern.items()
        for member, match in matches(pattern, fitting, "^").items()
    ]


def _levels(members: Sequence[Member], known: Mapping[int, str], is_free: bool) -> Iterator[str]:
    """Yield the pattern of each folder level. Only a free draft makes a column of a folder."""
    levels, used = list(zip(*map(inner_folders, members), strict=True)), Counter[str]()
    splits = next((levels[n] for n in known if known[n] == "split"), [""] * len(members))
    for place, level in enumerate(levels):
        names, name = set(level), known.get(place)
        if len(set(map(str.lower, names))) == 1 and not name:
            yield literal(min(names))
        elif name in ("split", "id") or (name and not is_free):
            yield f"{{{name}}}"
        elif not is_free or (
            len({*zip(splits, level, strict=True)}) == len(set(splits)) and not name
        ):
            yield "*"
        else:
            are_codes = all(map(_CODE.fullmatch, names)) or len(names) > _FEW
            are_people = are_codes and len(members) <= _FEW * len(names)
            if (are_people or could_be_people(names, len(members))) and not used["patient"]:
                name = "patient"
            name = "eye" if all(map(side_of, names)) else name or "group"
            used[name] += 1
            yield f"{{{name}{used[name] if used[name] > 1 else ''}}}"


def core_pattern(photographs: Sequence[Member]) -> str:
    """Return a pattern whose `{id}` omits the start and the end that all stems share.

    For `21_training` and `01_test`, it is `{id}_*`.
    """
    words = [_WORD.findall(SPLIT_WORD.sub("*", literal(stem(m)))) for m in photographs]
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
        return _side_pattern(photographs)
    shared = "".join(common_start(match[1] for match in found))
    start, mark = re.split("[0-9]", shared)[0], min(marks)
    start = re.sub(r"[^\W_]+$", "", start)  # The P of P07 is part of the patient's name.
    widths = set(map(len, tails))
    is_cut_short = any(mark in match[1][len(start) :] for match in found)
    if any(map(split_named, tails)) or (is_cut_short and len(widths) > 1):
        return None
    head, tail = ("{patient}", "eye") if all(map(side_of, tails)) else ("*", "kind")
    heads = {match[1][len(start) :] for match in found}
    firsts = {text.split(mark)[0] for text in heads} if mark else heads
    if (
        tail == "eye"
        and {text.count(mark) for text in heads} == {1}
        and 3 < len(firsts) < len(heads)
    ):
        head += "" if any(map(DATE.search, firsts)) else f"{mark}{{visit}}"
    width = f":{min(widths)}" if is_cut_short else ""
    return f"{literal(start)}{head}{mark}{{{tail}{width}}}"


def _side_pattern(photographs: Sequence[Member]) -> str | None:
    """Return a pattern for stems like `07_OD_2` or `07_l1`, which go on after the side."""
    found = [match for member in photographs if (match := _WITH_A_SIDE.match(stem(member)))]
    if len(found) < len(photographs) or {side_of(match[2]) for match in found} != {"L", "R"}:
        return None
    # A field takes as little as it can, so before a number the side needs a width.
    ends = {f"{m[1]}{{eye}}{m[3]}*" if m[3] else f"{m[1]}{{eye:{len(m[2])}}}*" for m in found}
    return None if len(ends) > 1 else "{patient}" + min(ends)


def linked_masks(masks: Sequence[Member], photographs: Sequence[File]) -> dict[str, list[Member]]:
    """Group the masks whose paths contain a photograph's id, by pattern without the suffix."""
    photographs = photographs if masks else ()
    ids, found = {file.fields["id"].lower() for file in photographs}, defaultdict(list)
    values = field_values(photographs)
    for member in masks:
        name, folder, edges = stem(member), folder_pattern(member, values), edges_of(stem(member))
        if spans := [(a, b) for a in edges for b in edges if a < b and name[a:b].lower() in ids]:
            a, b = max(spans, key=lambda span: span[1] - span[0])
            before, after = (SPLIT_WORD.sub("*", literal(text)) for text in (name[:a], name[b:]))
            id, name = name[a:b], f"{before}{{id}}{after}".replace("**", "*")
        else:
            id = next((part for part in inner_folders(member)[::-1] if part.lower() in ids), "")
            name = literal(name)
        if id:
            parts = ("{id}" if part == literal(id) else part for part in folder.split("/"))
            found["/".join(parts) + name].append(member)
    joined: dict[str, list[Member]] = defaultdict(list)
    for pattern, members in found.items():
        # Many patterns are more likely numbered folders or files than different structures.
        numbers = r"\**[0-9]+\**(?![^{]*\})" if len(found) > _MOST_TARGETS else "(?!)"
        joined[re.sub(numbers, "*", pattern)] += members
    return dict(joined)


def field_values(photographs: Iterable[File]) -> dict[str, str]:
    """Return the field that matched each folder of the photographs, by lower-case folder name."""
    return {
        value.lower(): name
        for file in photographs
        for name, value in file.fields.items()
        if name != "id" and value in inner_folders(file._copies[0])
    }


def folder_pattern(member: Member, values: Mapping[str, str]) -> str:
    """Return the pattern of a file's folders, with the fields of the photographs' folders."""
    parts: list[str] = []
    for name in inner_folders(member):
        field = values.get(name.lower()) or ("split" if split_named(name) else "")
        is_new = field in values.values() and f"{{{field}}}/" not in parts
        parts.append(f"{{{field}}}/" if is_new else f"{literal(name)}/")
    return "".join(parts)


def with_split(pattern: str) -> str:
    """Put `{split}` in place of a word such as `train` in a pattern's file name."""
    folder, slash, name = pattern.rpartition("/")
    return pattern if "{split}" in pattern else folder + slash + SPLIT_WORD.sub("{split}", name, 1)


def ignoring(unwanted: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return a few patterns for `ignore` that match the unwanted paths, and no wanted one."""
    wanted = wanted if unwanted else ()
    needed = {path[: cut.end()].lower() for path in wanted for cut in re.finditer("/", path)}
    patterns, rest = set(), defaultdict(list)
    for path in unwanted:
        folders = (path[: cut.end()] for cut in re.finditer("/", path))
        if folder := next((folder for folder in folders if folder.lower() not in needed), None):
            patterns.add(f"{literal(folder)}*")
        else:
            rest[path.rpartition("/")[0], path.rpartition(".")[2]].append(path)
    for paths in rest.values():
        start = "".join(common_start(paths))
        end = "".join(common_end(path[len(start) :] for path in paths))
        fits = (
            p.lower().startswith(start.lower()) and p.lower().endswith(end.lower()) for p in wanted
        )
        is_short = len(paths) > 3 and not any(fits)
        patterns.update([literal(f"{start}*{end}")] if is_short else map(literal, paths))
    return sorted(patterns)
