"""The ways in which a sheet may predict a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from eyesets._columns.column import Column
from eyesets._columns.names import subject_of
from eyesets._sheets.cells import Cell, CellError, value_key, word
from eyesets._sheets.class_words import is_healthy
from eyesets._sheets.format import Annotation
from eyesets._sheets.headers import bare, says_chance

CLASS_NAME, CLASS_NUMBER = "class_name", "class_number"
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


@dataclass(frozen=True)
class NameOrNumber:
    """A cell such as `1`, which may be the name of one class or the number of another.

    Only the whole column can show which is meant.
    """

    as_name: int | None
    as_number: float | None


def has_numbers_for_names(label: Column) -> bool:
    """Return whether a class is named by a number other than its index, as in grades 1 to 5."""
    keys = map(value_key, label.classes)
    return any(_NUMBER.fullmatch(key) and key != str(n) for n, key in enumerate(keys))


def usual_way(label: Column, headers: tuple[tuple[str, ...], ...], *, risk: bool) -> Annotation:
    """Return the default way to read a label under these headers.

    A single cell holds a risk or a class. Several cells hold a probability for each class.
    """
    parse = partial(class_or_risk, label, risk) if len(headers) == 1 else likeliest
    return Annotation(label.name, headers, parse, is_risk=risk)


def usual_ways(label: Column, prefix: str) -> tuple[Annotation, ...]:
    """Return the ways to read a label that no challenge has rules for.

    If the build has several labels, `prefix` makes each header name its label.
    """
    own = own_names(label)
    starts = (prefix, *(f"{name}_" for name in own))

    def headers(*ends: str) -> tuple[str, ...]:
        return tuple(start + end for end in ends if word(end) for start in starts)

    numbered = [(name, str(n)) for n, name in enumerate(label.classes)]
    each_class = [tuple(headers(*ends) for ends in numbered)]
    if has_numbers_for_names(label):
        own = (prefix + CLASS_NUMBER, prefix + CLASS_NAME, *own)
        each_class = [tuple(headers(ends[side]) for ends in numbered) for side in (1, 0)]
    if len(label.classes) != 2:
        return tuple(usual_way(label, cells, risk=False) for cells in [(own,), *each_class])
    only_positive = (end for end in numbered[1] if end not in numbered[0])
    as_a_risk = usual_way(label, ((f"{prefix}risk", *headers(*only_positive), *own),), risk=True)
    as_a_class = Annotation(label.name, (own,), as_a_risk.parse)
    as_pairs = (Annotation(label.name, cells, second_probability) for cells in each_class)
    return as_a_risk, as_a_class, *as_pairs


def own_names(label: Column) -> tuple[str, ...]:
    """Return the names that a header may call the label by, such as `dr_label` or `dr`."""
    header, classes = bare(label.header or ""), label.classes
    # The source's header is unusable if it describes class 0. For example, with the classes `yes`
    # and `no`, a header `prob_gradable` would hold the probability of class 0.
    means_class_0 = len(classes) == 2 and (is_healthy(classes[1]) or header == word(classes[0]))
    usable = [header] if header and not means_class_0 else []
    subject = subject_of(label.name)
    return label.name, subject, *usable, *[f"{subject}_grade"] * (len(classes) > 2)


def class_or_risk(label: Column, is_risk: bool, cell: Cell) -> float | NameOrNumber:
    named = class_named(label, cell.text)
    if has_numbers_for_names(label):
        if word(CLASS_NAME) in word(cell.header):
            return by_name(label, cell)
        if word(CLASS_NUMBER) in word(cell.header):
            return by_number(label, cell)
        if is_risk and says_chance(cell.header):
            return cell.number()
        is_a_word = named is not None and not _NUMBER.fullmatch(value_key(cell.text))
        return NameOrNumber(named, None if is_a_word else cell.number())
    if named is not None:
        return named
    if is_risk:
        return cell.number()
    names = {word(name): n for n, name in enumerate(label.classes)}
    return cell.choice(names | {str(n): n for n in range(len(label.classes))})


def settled(label: Column, cells: Sequence[NameOrNumber]) -> list[float] | None:
    """Return the classes or risks in a column, or None if it is ambiguous or inconsistent."""
    names = [float(cell.as_name) for cell in cells if cell.as_name is not None]
    numbers = [cell.as_number for cell in cells if cell.as_number is not None]
    are_names, are_numbers = len(names) == len(cells), len(numbers) == len(cells)
    if are_numbers and all(number in range(len(label.classes)) for number in numbers):
        return None if are_names and names != numbers else numbers
    return names if are_names else numbers if are_numbers and len(label.classes) == 2 else None


def class_named(label: Column, text: str) -> int | None:
    keys = list(map(value_key, label.classes))
    return keys.index(value_key(text)) if value_key(text) in keys else None


def by_name(label: Column, cell: Cell) -> int:
    if (named := class_named(label, cell.text)) is None:
        raise CellError(f"{cell}, which is none of {', '.join(label.classes)}")
    return named


def by_number(label: Column, cell: Cell) -> int:
    return cell.choice({str(n): n for n in range(len(label.classes))})


def second_probability(*cells: Cell) -> float:
    first, second = (cell.number() for cell in cells)
    if min(first, second) < 0 or abs(first + second - 1) > 0.02:
        both = " and ".join(map(str, cells))
        raise CellError(f"{both}, which are not probabilities (logits need a softmax first)")
    return second


def likeliest(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise CellError(f"several classes tie as the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))
