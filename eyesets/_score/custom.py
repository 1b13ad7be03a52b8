"""How a custom build is scored, which no challenge has laid down."""

import re
from functools import partial

from eyesets._pictures.masks import MaskFormat
from eyesets._plan.places import Masks
from eyesets._plan.scoring import Metric, Scoring
from eyesets._schema.columns import Column, Columns, target
from eyesets._score.metrics import accuracy, auc, kappa
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sheets.format import Annotation

_FOLDER_ENDING = "(?:[ _-]?(?:masks?|seg[^/]*|pred[^/]*))?"


def custom_scoring(columns: Columns) -> Scoring:
    label, pairs = columns.label, (c.height_ratio for c in columns.ratios if c.height_ratio)
    formats = [MaskFormat((mask,)) for mask in columns.masks]
    formats += [MaskFormat(pair[::-1], (255, 128, 0)) for pair in pairs]
    metrics: dict[str, Metric] = {"auc": auc} if len(label.classes) == 2 else {"accuracy": accuracy}
    if len(label.classes) > 2 and label.dtype != "class":  # Only numbers are known to be in order.
        metrics["kappa"] = kappa
    return Scoring(
        label=_ways_to_predict(label),
        label_metrics=metrics,
        masks=tuple(Masks(f"{_folder(f)}{_FOLDER_ENDING}/{{id}}", f) for f in formats),
    )


def _folder(format: MaskFormat) -> str:
    return "[ _-]".join(re.escape(part) for m in format.columns for part in target(m).split("_"))


def _ways_to_predict(label: Column) -> tuple[Annotation, ...]:
    names = [(name, str(n)) if word(name) else (str(n),) for n, name in enumerate(label.classes)]
    as_a_class = Annotation(label.name, ((label.name,),), partial(_class_or_risk, label))
    if len(names) != 2:
        return as_a_class, Annotation(label.name, tuple(names), _likeliest)
    as_a_risk = Annotation(label.name, (("risk", *names[1]),), as_a_class.parse, is_risk=True)
    return as_a_risk, as_a_class, Annotation(label.name, tuple(names), _second_probability)


def _second_probability(*cells: Cell) -> float:
    first, second = (cell.number() for cell in cells)
    if min(first, second) < 0 or abs(first + second - 1) > 0.02:
        raise CellError(f"{' and '.join(map(str, cells))}, which are not probabilities")
    return second


def _class_or_risk(label: Column, cell: Cell) -> float:
    names = list(map(plain, label.classes))
    if plain(cell.text) in names:
        return names.index(plain(cell.text))
    if len(names) == 2:
        return cell.number()
    return cell.choice(
        {word(name): n for n, name in enumerate(names)} | {str(n): n for n in range(len(names))}
    )


def _likeliest(*cells: Cell) -> int:
    values = [cell.number() for cell in cells]
    if values.count(max(values)) > 1:
        raise CellError(f"no one class is the likeliest ({', '.join(map(str, cells))})")
    return values.index(max(values))
