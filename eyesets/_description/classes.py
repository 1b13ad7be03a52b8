"""Works out a label's classes, from the list in dataset.toml or else from the cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._errors import option, refusal
from eyesets._sheets.cells import Cell, plain, value_key
from eyesets._sheets.class_words import (
    NO_ANSWER,
    SPEAKS_OF_GRADES,
    denies_health,
    health,
    may_be_unknown,
    mentions_health,
)
from eyesets._text import listing, nearest, quoted, toml_line

_MOST_CLASSES = 100


@dataclass
class Classes:
    names: list[str]
    values: dict[str, int]
    """Each case's class number, by id."""
    are_numbers: bool
    """Whether the cells were numbers, which are known to be in order."""
    are_named: bool = True
    doubts: list[str] = field(default_factory=list)
    """Why the build has to stop. Each sentence lacks its subject, which is the column's name."""
    notes: list[str] = field(default_factory=list)
    """Warnings about classes that are right, in the same form."""
    unknown: list[str] = field(default_factory=list)
    """The cell values that may mean "unknown" instead of a class."""
    strays: dict[str, str] = field(default_factory=dict)
    """By id, the error for each cell that gives no class."""

    def proposed(self) -> list[object]:
        """Return the `classes` to propose for dataset.toml, without those that may mean unknown."""
        used = [n for n in sorted(set(self.values.values())) if self.names[n] not in self.unknown]
        if self.are_numbers and used:
            return list(range(used[0], max(used[-1], 1) + 1))
        return [self.names[number] for number in used]

    def settling_lines(self) -> list[str]:
        """Return the lines for dataset.toml that would answer the doubts."""
        lines = [toml_line("classes", self.proposed())]
        return [*lines, toml_line("unknown", self.unknown)] if self.unknown else lines


def read_classes(cells: Mapping[str, Cell], table: LabelTable, names: Mapping[str, str]) -> Classes:
    """Return a label's classes, and each case's class number.

    `cells` and `names` are by id, and `names` come from a column `class_name`. The caller completes
    an error: it gives the column as the place, and ends the remedy with "under [labels.NAME] in
    dataset.toml".
    """
    listed = table.classes or [[str(number)] for number in range(len(table.names))]
    # In a label, `none` is a class and not an empty cell. So is `-`, if other cells have `+`.
    findings = {"none", "-"} if any("+" in cell.text for cell in cells.values()) else {"none"}
    findings |= set(map(value_key, chain(*listed)))
    unknown = set(map(value_key, table.unknown))
    filled = {
        id: cell
        for id, cell in cells.items()
        if (key := value_key(cell.text)) not in unknown and (key in findings or not cell.is_empty)
    }
    if listed:
        return _as_listed(filled, listed, table.names)
    non_answers = sorted(
        {cell.text for cell in filled.values() if NO_ANSWER.fullmatch(plain(cell.text))}
    )
    filled = {id: cell for id, cell in filled.items() if cell.text not in non_answers}
    numbers = {id: number_in(cell) for id, cell in filled.items()}
    if filled and set(numbers.values()) == {None}:
        classes = _by_words(filled, table.ordered)
    elif odd := [filled[id].text for id, n in numbers.items() if n not in range(_MOST_CLASSES)]:
        odd = list(dict.fromkeys(odd))
        raise refusal(
            "bad-classes",
            "",
            f"holds {listing(map(quoted, odd), 4)}, but a label's values must be all words, or "
            f"all whole numbers from 0 to {_MOST_CLASSES - 1}.",
            f"Name another column with {option('label', ...)}, or list its `classes`, and any "
            f"codes for unknown as {toml_line('unknown', odd[:4])},",
        )
    else:
        classes = _by_numbers({id: int(n or 0) for id, n in numbers.items()}, names)
    if non_answers:
        classes.notes.append(
            f"holds {listing(map(quoted, non_answers))}, which is read as unknown."
        )
        classes.unknown += non_answers
    return classes


def _as_listed(
    cells: Mapping[str, Cell], listed: Sequence[list[str]], names: Sequence[str]
) -> Classes:
    places = {value_key(text): place for place, texts in enumerate(listed) for text in texts}
    are_numbers = all(re.fullmatch(r"-?[0-9.]+", key) for key in places)
    classes = Classes(list(names or map(" or ".join, listed)), {}, are_numbers)
    for id, cell in cells.items():
        if (place := places.get(value_key(cell.text))) is not None:
            classes.values[id] = place
        else:
            classes.strays[id] = (
                f"{cell}, which matches no listed class.{nearest(cell.text, chain(*listed))}"
            )
    return classes


def _by_numbers(values: dict[str, int], names: Mapping[str, str]) -> Classes:
    """Return classes whose numbers are the cells' own numbers, without closing any gaps."""
    named = {(values[id], name) for id, name in names.items() if name and id in values}
    if not len(named) == len(dict(named)) == len({name for _, name in named}):
        remedy = "Give each number exactly one name of its own, or list the `classes`"
        raise refusal("bad-classes", "", "and `class_name` do not match one to one.", remedy)
    used = sorted(set(values.values()))
    texts = [dict(named).get(n, str(n)) for n in range(max([1, *used]) + 1)]
    classes = Classes(texts, values, are_numbers=True, are_named=bool(named))
    if used and used[0] > 0 and len(texts) > 2:
        classes.notes.append(
            "holds no 0. The numbers are not shifted, so class 0 has no photographs but still "
            "counts as a class."
        )
    gaps = [n for n in range(1, len(used)) if used[n] - used[n - 1] > 2]
    if gaps and not named:
        classes.unknown = list(map(str, used[gaps[-1] :]))
        classes.doubts.append(
            f"holds {listing(map(str, used))}. The gap suggests that {listing(classes.unknown)} "
            "may stand for unknown."
        )
    return classes


def _by_words(cells: Mapping[str, Cell], ordered: bool | None) -> Classes:
    texts = {id: cell.text for id, cell in cells.items()}
    keys = {id: " ".join(plain(text).split()) for id, text in texts.items()}
    spellings = {keys[id]: str(texts[id]) for id in sorted(texts, key=texts.__getitem__)}
    if len(spellings) > _MOST_CLASSES:
        raise refusal(
            "bad-classes",
            "",
            f"holds {len(spellings):,} different words, over the limit of {_MOST_CLASSES} classes.",
            f"Name another column with {option('label', ...)}, or list the `classes`",
        )
    ranks = {key: health(key, spellings) for key in spellings}
    order = sorted(spellings, key=lambda key: (ranks[key], key))
    values = {id: order.index(key) for id, key in keys.items()}
    classes = Classes([spellings[key] for key in order], values, are_numbers=False)
    if unknown := [name for name in classes.names if may_be_unknown(name)]:
        classes.unknown = unknown
        classes.doubts.append(f"holds {listing(map(quoted, unknown))}, which may mean unknown.")
    first, second, *_ = *(ranks[key] for key in order), 2, 2
    starts_healthy = first < second and not denies_health(order[0])
    are_numbered = len({key[0] for key in order if re.match(r"[0-9]\D", key)}) == len(order)
    if ordered is None:
        ordered = any(map(SPEAKS_OF_GRADES.search, (next(iter(cells.values())).header, *order)))
    hints = [mentions_health(key) for key in order]
    is_reversed = any(hints) and not (starts_healthy or hints[0])
    if (is_reversed or (ordered and len(order) > 1 + starts_healthy)) and not are_numbered:
        names = listing(map(quoted, classes.names))
        classes.doubts.append(f"holds {names}, whose order is not known.")
    elif not (starts_healthy or are_numbered or hints[0]):
        numbered = (f"{quoted(name)} is {number}" for number, name in enumerate(classes.names))
        classes.notes.append(
            f"does not show which class is the healthy one, so {listing(numbered)}."
        )
    return classes
