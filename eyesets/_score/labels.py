"""The ways in which a sheet may predict a label."""

from functools import partial

from eyesets._schema.columns import Column
from eyesets._schema.names import subject_of
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sheets.format import Annotation


def usual_way(label: Column, headers: tuple[tuple[str, ...], ...], *, risk: bool) -> Annotation:
    """One cell holds a risk or a class, and several cells hold a number for each class."""
    parse = partial(_class_or_risk, label, risk) if len(headers) == 1 else _likeliest
    return Annotation(label.name, headers, parse, is_risk=risk)


def usual_ways(label: Column, prefix: str) -> tuple[Annotation, ...]:
    """For a label that no challenge has rules for. Among several, each header names its label."""
    names = tuple(
        (prefix + name, f"{prefix}{n}") if word(name) else (f"{prefix}{n}",)
        for n, name in enumerate(label.classes)
    )
    own = label.name, subject_of(label.name)
    if len(names) != 2:
        return usual_way(label, (own,), risk=False), usual_way(label, names, risk=False)
    as_a_risk = usual_way(label, ((f"{prefix}risk", *names[1], *own),), risk=True)
    as_a_class = Annotation(label.name, (own,), as_a_risk.parse)
    return as_a_risk, as_a_class, Annotation(label.name, names, _second_probability)


def _second_probability(*cells: Cell) -> float:
    first, second = (cell.number() for cell in cells)
    if min(first, second) < 0 or abs(first + second - 1) > 0.02:
        raise CellError(f"{' and '.join(map(str, cells))}, which are not probabilities")
    return second


def _class_or_risk(label: Column, is_risk: bool, cell: Cell) -> float:
    names = list(map(plain, label.classes))
    if plain(cell.text) in names:
        return names.index(plain(cell.text))
    if is_risk:
        return cell.number()
    return cell.choice(
        {word(name): n for n, name in enumerate(names)} | {str(n): n for n in range(len(names))}
    )


def _likeliest(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise CellError(f"no one class is the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))
