"""Works out a label's classes, from the list in dataset.toml or else from the cells."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._errors import option, refusal
from eyesets._sheets.cells import Cell, plain, value_key
from eyesets._text import listing, nearest, quoted, toml_line

_MOST_CLASSES = 100
# In alphabetical order `glaucoma` would be 0 and `normal` 1, which inverts every risk score.
_HEALTHY = "normal|healthy|control|negative|neg|absent|false|none|no|n|-"
_NEGATION = re.compile(r"non[\W_]*(.*)|not?[\W_]+(.*)")
_NO_ANSWER = re.compile(r"\?+|#[a-z0-9/]+[!?]")
_MAY_BE_UNKNOWN = re.compile(
    r"[^\w+-]+|--+|un(?:known|sure|clear|certain)|missing|(?:un|not?[\W_]*|non[\W_]*)grad.*"
)


@dataclass
class Classes:
    names: list[str]
    values: dict[str, int]
    """Each case's class number, by id."""
    are_numbers: bool
    """Whether the cells were numbers, which are known to be in order."""
    are_named: bool = True
    doubts: list[str] = field(default_factory=list)
    """Warnings about the classes. Each lacks its subject, which is the column's name."""
    unknown: list[str] = field(default_factory=list)
    """The cell values that may mean "unknown" instead of a class."""
    strays: dict[str, str] = field(default_factory=dict)
    """By id, the error for each cell that is none of the listed classes."""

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


def is_healthy(text: str) -> bool:
    return _health(plain(text) or " ", {}) < 2


def may_be_unknown(text: str) -> bool:
    return bool(_MAY_BE_UNKNOWN.fullmatch(plain(text)) or _NO_ANSWER.fullmatch(plain(text)))


def read_classes(cells: Mapping[str, Cell], table: LabelTable, names: Mapping[str, str]) -> Classes:
    """Return a label's classes, and each case's class number.

    `cells` and `names` are by id, and `names` come from a column `class_name`. The caller completes
    an error: it gives the column as the place, and ends the remedy with "under [labels.NAME] in
    dataset.toml".
    """
    listed = table.classes or list(map(str, range(len(table.names))))
    # In a label, `none` is a class and not an empty cell. So is `-`, if other cells have `+`.
    findings = {"none", "-"} if any("+" in cell.text for cell in cells.values()) else {"none"}
    findings |= set(map(value_key, listed))
    unknown = set(map(value_key, table.unknown))
    filled = {
        id: cell
        for id, cell in cells.items()
        if (key := value_key(cell.text)) not in unknown and (key in findings or not cell.is_empty)
    }
    if listed:
        return _as_listed(filled, listed, table.names)
    non_answers = sorted(
        {cell.text for cell in filled.values() if _NO_ANSWER.fullmatch(plain(cell.text))}
    )
    filled = {id: cell for id, cell in filled.items() if cell.text not in non_answers}
    numbers = {id: number_in(cell) for id, cell in filled.items()}
    if filled and set(numbers.values()) == {None}:
        classes = _by_words({id: cell.text for id, cell in filled.items()})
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
        classes.doubts.append(
            f"holds {listing(map(quoted, non_answers))}, which is read as unknown."
        )
        classes.unknown += non_answers
    return classes


def _as_listed(cells: Mapping[str, Cell], listed: Sequence[str], names: Sequence[str]) -> Classes:
    places = {value_key(text): place for place, text in enumerate(listed)}
    are_numbers = all(re.fullmatch(r"-?[0-9.]+", key) for key in places)
    classes = Classes(list(names or listed), {}, are_numbers)
    for id, cell in cells.items():
        if (place := places.get(value_key(cell.text))) is not None:
            classes.values[id] = place
        else:
            classes.strays[id] = (
                f"{cell}, which matches no listed class.{nearest(cell.text, listed)}"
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
        classes.doubts.append(
            "holds no 0. The numbers are not shifted, so class 0 has no photographs but still "
            "counts as a class."
        )
    gaps = [n for n in range(1, len(used)) if used[n] - used[n - 1] > 2]
    if gaps and not named:
        classes.unknown = list(map(str, used[gaps[-1] :]))
        classes.doubts.append(
            f"holds {listing(map(str, used))}. The gap suggests that {listing(classes.unknown)} "
            "may stand for unknown. For now, every number up to the highest counts as a class."
        )
    return classes


def _by_words(texts: Mapping[str, str]) -> Classes:
    keys = {id: " ".join(plain(text).split()) for id, text in texts.items()}
    spellings = {keys[id]: str(texts[id]) for id in sorted(texts, key=texts.__getitem__)}
    if len(spellings) > _MOST_CLASSES:
        raise refusal(
            "bad-classes",
            "",
            f"holds {len(spellings):,} different words, over the limit of {_MOST_CLASSES} classes.",
            f"Name another column with {option('label', ...)}, or list the `classes`",
        )
    ranks = {key: _health(key, spellings) for key in spellings}
    order = sorted(spellings, key=lambda key: (ranks[key], key))
    values = {id: order.index(key) for id, key in keys.items()}
    classes = Classes([spellings[key] for key in order], values, are_numbers=False)
    classes.unknown = [spellings[key] for key in order if _MAY_BE_UNKNOWN.fullmatch(key)]
    classes.doubts += _word_doubts(classes, order, [ranks[key] for key in order])
    return classes


def _health(key: str, others: Mapping[str, str]) -> int:
    """Return 0 for a word like `normal`, 1 for one like `non-AMD` or `GON-`, and 2 otherwise."""
    if re.fullmatch(_HEALTHY, key):
        return 0
    return 1 if _NEGATION.fullmatch(key) or (key[-1] == "-" and f"{key[:-1]}+" in others) else 2


def _word_doubts(classes: Classes, order: Sequence[str], ranks: Sequence[int]) -> Iterator[str]:
    negated = _NEGATION.fullmatch(order[0])
    denies_health = negated and re.fullmatch(_HEALTHY, negated[1] or negated[2] or "")
    is_plain = len(order) <= 2 and ranks[0] < min([2, *ranks[1:]]) and not denies_health
    if not is_plain:
        numbered = (f"{quoted(name)} is {number}" for number, name in enumerate(classes.names))
        yield f"holds classes whose order is not known. For now, {listing(numbered)}."
    if classes.unknown:
        yield f"holds {listing(map(quoted, classes.unknown))} as a class, which may mean unknown."
