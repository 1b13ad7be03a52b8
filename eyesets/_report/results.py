"""Each case's predictions and mistake, for the page.

A case's mistake runs from 0 (all correct) to 1. It only orders the cases, and is not a metric.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from statistics import fmean

from eyesets._report.fields import Field, title_of
from eyesets._score import metrics
from eyesets._score.labels import LabelTask
from eyesets._score.masks import MaskTask, RatioTask
from eyesets._score.patients import PatientTask
from eyesets._score.points import PointTask
from eyesets._score.risks import RiskTask
from eyesets._score.run import Run
from eyesets._score.task import CaseResult, Task
from eyesets._types import Row

MISTAKE = ":mistake"
# A predicted point that misses by this share of the photograph's width has an error of 0.5.
_HALF_A_MISS = 0.1
_OUTCOMES = {(1, 1): "found", (1, 0): "missed", (0, 1): "false alarm", (0, 0): "correctly absent"}

Scales = Mapping[LabelTask, Callable[[float], float]]


def predicted_labels(run: Run) -> dict[str, Row]:
    """Return, by the label's name, the keys of its class as scored and of its prediction."""
    return {
        task.name: {
            "truth": f":{task.pair[0]}",
            "prediction": f":{task.pair[1]}",
            "sides": task.ranking if isinstance(task, RiskTask) else None,
            "hasProbabilities": f"{task.prefix}brier" in run.metrics,
        }
        for task in run.labels
    }


def worst_first(run: Run, cases: Mapping[str, Row]) -> list[str]:
    return sorted(run.ids, key=lambda id: -(cases[id][MISTAKE] or 0))


def add_results(run: Run, cases: Mapping[str, Row]) -> list[Field]:
    """Add the model's results to `cases`, and return the new fields that have any value."""
    scales = {label: _to_probability(risks) for label, risks in risks_of(run).items()}
    for item in run.cases:
        case = cases[item.id]
        case |= {f":{name}": value for name, value in item.values.items()}
        for task in run.tasks:
            case |= _shown(run, task, item)
        errors = [float(e) for task in run.tasks if (e := _error(task, item, scales)) is not None]
        case[MISTAKE] = fmean(errors) if errors else None
    fields = [Field(MISTAKE, "mistake", "measure", "of 1")]
    fields += (each for task in run.tasks for each in _fields(task))
    return [f for f in fields if any(cases[id].get(f.key) is not None for id in run.ids)]


def risks_of(run: Run) -> dict[LabelTask, list[float]]:
    labels = (task for task in run.tasks if isinstance(task, RiskTask))
    return {t: list(map(t.scored_guess, run.given.tasks[t.name].values())) for t in labels}


def _to_probability(risks: list[float]) -> Callable[[float], float]:
    if min(risks) < 0:
        return lambda logit: 0.5 + 0.5 * math.tanh(logit / 2)
    largest = max(1, *risks)
    return lambda risk: risk / largest


def _shown(run: Run, task: Task, case: CaseResult) -> Row:
    """Return a case's prediction as the page shows it. Points are on the build's photograph."""
    if isinstance(task, PointTask) and (place := run.given.point(case.id, task.name, case.frame)):
        seen = case.frame.seen_point(place)
        return {f":{axis}_pred": value for axis, value in zip(task.columns, seen, strict=True)}
    if isinstance(task, MaskTask) and task.name in case.details:
        truth, found = (case.values[key] for key in task.pair)
        return {f":{task.subject}_outcome": _OUTCOMES[truth, found]}
    return {}


def _error(task: Task, case: CaseResult, scales: Scales) -> float | None:
    """Return an error from 0 (correct) to 1, or None if the case was not scored on this task."""
    values, error = case.values, None
    if isinstance(task, LabelTask) and None not in map(values.get, task.pair):
        truth, guess = (values[key] for key in task.pair)
        error = truth != guess
        if task in scales:
            error = abs(truth - scales[task](guess))
        elif metrics.kappa in task.statistics:
            error = abs(truth - guess) / (len(task.classes) - 1)
    elif isinstance(task, PatientTask) and None not in map(values.get, task.pairs[0]):
        error = fmean(min(abs(values[true] - values[guess]), 1) for true, guess in task.pairs)
    elif isinstance(task, PointTask) and values.get(task.distance) is not None:
        miss = math.dist(
            *([values[f"{c}_{end}"] for c in task.columns] for end in ("true", "pred"))
        )
        error = miss / (miss + _HALF_A_MISS * case.frame.native[0])
    elif isinstance(task, MaskTask) and task.name in case.details:
        truth, found = (values[key] for key in task.pair)
        error = 1 - values[f"{task.subject}_dice"] if truth else found
    return error


def _fields(task: Task) -> Iterator[Field]:
    if isinstance(task, LabelTask):
        yield from _label_fields(task)
    elif isinstance(task, PointTask):
        unit = "of the frame" if task.is_relative else "px"
        yield Field(f":{task.distance}", f"{task.name} distance", "measure", unit, plotted=True)
        yield Field(f":{task.distance}_mm", f"{task.name} distance in mm", "measure")
    elif isinstance(task, MaskTask):
        name = task.subject
        yield Field(f":{name}_dice", f"{title_of(name)} Dice", "measure", plotted=True)
        yield Field(f":{name}_outcome", f"{title_of(name)} detection")
    elif isinstance(task, RatioTask):
        name = task.name
        yield Field(f":{name}_pred", f"predicted {title_of(name)}", "measure")
        yield Field(f":{name}_error", f"{title_of(name)} error", "measure", plotted=True)


def _label_fields(task: LabelTask) -> Iterator[Field]:
    (truth, guess), prefix = (f":{key}" for key in task.pair), title_of(task.prefix)
    if not isinstance(task, RiskTask):
        yield Field(guess, f"predicted {prefix}class", classes=task.classes, label=task.name)
        return
    yield Field(
        guess, f"risk of {_positive_in_words(prefix, task.ranking[-1])}", "risk", label=task.name
    )
    if task.is_chosen:
        yield Field(truth, f"{prefix}class as scored", classes=task.ranking, label=task.name)


def _positive_in_words(prefix: str, top: str) -> str:
    if top.lower() == prefix.strip().lower():
        return top
    if prefix and top == "yes":
        return prefix.strip()
    return prefix + "class " * top.split(" or ")[-1].isdecimal() + top
