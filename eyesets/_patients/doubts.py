"""Notices a column, or a part of the file names, that seems to name the patient."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from eyesets._patients.details import (
    DATE,
    Detail,
    are_four_digit_ids,
    said_by,
    says_group,
    says_id,
    says_patient,
)
from eyesets._sheets.cells import patient_key
from eyesets._sheets.class_words import is_healthy
from eyesets._sources.kinds import PHOTOGRAPH_ENDING

_USUAL_PHOTOGRAPHS, _MOST_PHOTOGRAPHS = 12, 50
_MOST_PATTERNS = 8
_CODE = re.compile(r"[0-9]{5}|[a-z][ _-]?[0-9]|^0[0-9]+$", re.IGNORECASE)
_FULL_NAME = re.compile(r"[^\W\d_]+(?:[-' ,._^]+[^\W\d_]+)+\.?")
_MOMENT = re.compile(rf"(?:{DATE.pattern})(?:[-_ T]?[0-9]{{2}}(?:[-_.:]?[0-9]{{2}}){{2}})?", re.I)
_SIDE = re.compile(r"(?<![a-z])(?:od|os|le|re|l|r|left|right)(?![a-z])", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"[1-9][0-9]{4,}")
_BEFORE_A_COUNTER = re.compile(r"(?<![^\W_])[^\W\d_]*[0-9]{2,}(?=[\W_].*[0-9])")


def could_be_the_patient(header: str, texts: Iterable[str]) -> bool:
    """Return whether several photographs share values of a column, in the way that patients do."""
    counts = Counter(texts)
    groups = Counter(map(patient_key, counts.elements()))
    if len(groups) == groups.total() or groups.keys() <= {"0", "1"} or says_group(header):
        return False
    if says_patient(header) or said_by(header) in (Detail.NAME, Detail.RECORD):
        return True
    if says_id(header):
        return _are_small(groups, least=2)
    are_codes = all(
        _CODE.search(text) and not (DATE.search(text) or re.search("[0-9][.,][0-9]*[1-9]", text))
        for text in counts
    )
    return _are_small(groups) and (
        are_codes or are_four_digit_ids(header, counts) or _look_like_names(counts)
    )


def has_a_date_or_record_number(name: str) -> bool:
    return bool(DATE.search(name) or _LONG_NUMBER.search(name))


def could_be_people(folders: Collection[str], photographs: int) -> bool:
    """Return whether folders may be named after patients or visits, and not after classes."""
    if any(map(has_a_date_or_record_number, folders)):
        return True
    if len(folders) < 3 or photographs > _USUAL_PHOTOGRAPHS * len(folders):
        return False
    could_be_surnames = len(folders) > 3 and all(map(str.isalpha, folders))
    return _look_like_names(folders) or (could_be_surnames and not any(map(is_healthy, folders)))


class SharedPart(NamedTuple):
    """A part of the photographs' paths that seems to name the patient, with one example."""

    path: str
    text: str
    patterns: list[str]
    """Patterns for dataset.toml that have the field {patient} in place of that part."""


def patient_in_paths(paths: Mapping[str, str]) -> SharedPart | None:
    """Look for the patient in the photographs' paths, each of which is given with its pattern."""
    by_rule: dict[str, list[tuple[str, str, slice]]] = defaultdict(list)
    for path in paths:
        for rule, key, start, end in _candidates(path):
            by_rule[rule].append((key.lower(), path, slice(start, end)))
    for rule in sorted(by_rule, key=lambda rule: (not rule.startswith("long"), rule)):
        found, is_strong = by_rule[rule], rule.startswith(("eye", "long"))
        groups = Counter(key for key, _, _ in found)
        most = _MOST_PHOTOGRAPHS if rule.startswith("long") else _USUAL_PHOTOGRAPHS
        if _are_small(groups, least=2 if is_strong else 4, most=most, among=len(paths)) and (
            not rule.startswith("named") or _look_like_names({p[part] for _, p, part in found})
        ):
            patterns = Counter(_pattern(path, part, paths[path]) for _, path, part in found)
            path, part = next((path, part) for key, path, part in found if groups[key] > 1)
            return SharedPart(
                path, path[part], [p for p, _ in patterns.most_common(_MOST_PATTERNS)]
            )
    return None


def _pattern(path: str, part: slice, known: str) -> str:
    """Return a pattern with {patient} for the part. It keeps the other folders of `known`."""
    before, after = path[: part.start], PHOTOGRAPH_ENDING.sub("", path[part.stop :])
    # A field takes as little text as it can, so a * after it could take the field's own end.
    needs_its_words = after[:1].isalnum() or after[:1] in path[part]
    start = re.sub(r"[^\W_]+", "*", before)
    end = re.sub("[0-9]+" if needs_its_words else r"[^\W_]+", "*", after)
    levels = f"{start}{{patient}}{end}{path[part.stop + len(after) :]}".split("/")
    for place, level in enumerate(reversed(known.split("/")[:-1]), 2):
        levels[-place] = levels[-place] if "{patient}" in levels[-place] else level
    return "/".join(levels)


def _candidates(path: str) -> Iterator[tuple[str, str, int, int]]:
    """Yield each rule that fits a path, the key of the path's group, and the part's place."""
    # Many patients are seen on one day, so dates are blanked out.
    text = _MOMENT.sub(lambda date: " " * len(date[0]), PHOTOGRAPH_ENDING.sub("", path))
    name = text.rfind("/") + 1
    folder = text.rfind("/", 0, max(name - 1, 0)) + 1
    if side := next(reversed(list(_SIDE.finditer(text))), None):
        before, after = text[: side.start()], text[side.end() :]
        if part := re.search(r"[^/]*[^\W_]", before[name:]):
            yield "eye after", before, name, name + part.end()
        elif part := re.search(r"[^\W_][^/]*$", after):
            yield "eye before", before + after, side.end() + part.start(), len(text)
        elif name:
            yield "eye alone", before, folder, name - 1
    for place, number in enumerate(_LONG_NUMBER.finditer(text)):
        start = re.search(r"[^\W_]*$", text[: number.start()])
        yield f"long {place}", number[0], start.start() if start else 0, number.end()
    for place, code in enumerate(_BEFORE_A_COUNTER.finditer(text)):
        yield f"short {place}", text[: code.end()], *code.span()
    if name:
        yield "named folder", text[:name], folder, name - 1
    if part := re.match(r"([^\W\d_]+(?:[-_ ,^]+[^\W\d_]+)*)[\W_]*[0-9]{1,2}\)?$", text[name:]):
        yield "named file", part[1], name, name + part.end(1)


def _are_small(
    groups: Counter[str], *, least: int = 4, most: int = _USUAL_PHOTOGRAPHS, among: int = 0
) -> bool:
    """Return whether there are enough groups, each of a few photographs, to be patients."""
    sharing = sum(count for count in groups.values() if count > 1)
    return (
        len(groups) >= least
        and groups.total() <= most * len(groups)
        and 4 * sharing >= max(among, groups.total())
    )


def _look_like_names(texts: Collection[str]) -> bool:
    """A few classes or sites may look like names too, but they share words or have only one."""
    if len(texts) > _USUAL_PHOTOGRAPHS:
        return all(_FULL_NAME.fullmatch(text) or text.isalpha() for text in texts)
    words = set(re.findall(r"[^\W\d_]+", " ".join(texts).lower()))
    return all(map(_FULL_NAME.fullmatch, texts)) and 2 * len(words) > 3 * len(texts)
