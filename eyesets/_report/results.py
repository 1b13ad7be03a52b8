"""A model's results for the page: its scores, and each case's predictions and mistake.

A case's mistake runs from 0 (all correct) to 1. It only orders the cases, and is not a metric.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from statistics import mean

from eyesets._audit.findings import Audit
from eyesets._report.fields import Field, field, label_keys, title_of
from eyesets._score import metrics
from eyesets._score.command import estimates, scores_of
from eyesets._score.labels import LabelTask
from eyesets._score.masks import MaskTask, RatioTask
from eyesets._score.patients import PatientTask
from eyesets._score.points import PointTask
from eyesets._score.risks import RiskTask
from eyesets._score.run import Run
from eyesets._score.scores import footnote, side_by_side
from eyesets._score.task import CaseResult, Task
from eyesets._text import counted
from eyesets._types import Row

MISTAKE = ":mistake"
# A predicted point that misses by this share of the photograph's width has an error of 0.5.
_HALF_A_MISS = 0.1
_OUTCOMES = {(1, 1): "found", (1, 0): "missed", (0, 1): "false alarm", (0, 0): "correctly absent"}

Scales = Mapping[LabelTask, Callable[[float], float]]


def score_section(run: Run, findings: Audit) -> Row:
    """Return the scores, their table and the table's notes.

    Unlike `score`, the report has run the audit, so it also gives the scores without near-copies.
    """
    scores, inside = scores_of({"": run}, {}), set(run.cohort.table.index)
    copied = {id for g in findings.groups if not inside.issuperset(g.ids) for id in g.ids}
    near = copied.intersection(run.ids).difference(scores.shared_ids)
    if run.cohort.built.manifest.key:  # Then the predictions' files may be named after patients.
        of_files = {*run.given.warnings, *run.given.notes}
        scores.warnings = [text for text in scores.warnings if text not in of_files]
        scores.notes, scores.read = [text for text in scores.notes if text not in of_files], {}
    columns, notes = scores.metric_columns(), [*scores.definitions, *scores.notes]
    noun = run.rules.columns.noun
    if scores.shared_ids:
        notes.append(
            f'"Without shared {noun}s" leaves out {counted(len(scores.shared_ids), "case")} '
            f"with a byte-identical {noun} in another split."
        )
    if near:
        rest = run.on(set(run.ids) - copied)
        columns["without any copies"] = estimates({n: rest[n] for n in run.printed if n in rest})
        notes.append(
            f'"Without any copies" {"also " * bool(scores.shared_ids)}leaves out '
            f"{counted(len(near), 'case')} with a near-copy in another split. The banner at the "
            f"top counts identical {noun}s and near-copies together."
        )
    for label, risks in _risks(run).items():
        if min(risks) < 0 or max(risks) > 1:
            how = "taken as logits" if min(risks) < 0 else "divided by the largest"
            notes.append(f"To put the worst case first, the risks of `{label.name}` are {how}.")
    table = side_by_side(columns)
    return {"scores": scores, "score_table": table, "score_notes": [*footnote(table), *notes]}


def page_metrics(run: Run) -> Iterator[Row]:
    """Yield what the page's script needs to compute each metric for the filtered cases."""
    for metric in (metric for _, metric in run.wanted if metric.name in run.printed):
        function = getattr(metric.statistic, "func", metric.statistic)
        yield {
            "name": metric.name,
            "statistic": getattr(function, "__name__", ""),
            "keys": [f":{key}" for key in metric.keys],
            **getattr(metric.statistic, "keywords", {}),
        }


def page_sides(run: Run) -> dict[str, Row]:
    """Return, by the key of its risk, the two classes of each label with chosen positive ones."""
    return {
        label_keys(run.rules.columns, task.column)["risk"]: {
            "truth": _side_key(task),
            "classes": task.ranking,
        }
        for task in run.labels
        if isinstance(task, RiskTask) and task.is_chosen
    }


def _side_key(task: Task) -> str:
    return f":{task.name}:side"


def add_results(run: Run, cases: Mapping[str, Row]) -> list[Field]:
    """Add the model's results to `cases`, and return the new fields that have any value."""
    scales = {label: _to_probability(risks) for label, risks in _risks(run).items()}
    for item in run.cases:
        case = cases[item.id]
        case |= {f":{name}": value for name, value in item.values.items()}
        for task in run.tasks:
            case |= _shown(run, task, item)
        errors = [float(e) for task in run.tasks if (e := _error(task, item, scales)) is not None]
        case[MISTAKE] = mean(errors) if errors else None
    fields = [field(MISTAKE, "mistake", "number", "of 1")]
    fields += (each for task in run.tasks for each in _fields(run, task))
    return [f for f in fields if any(cases[id].get(f["key"]) is not None for id in run.ids)]


def _risks(run: Run) -> dict[LabelTask, list[float]]:
    labels = (task for task in run.tasks if isinstance(task, RiskTask))
    return {t: list(map(t.scored_guess, run.given.tasks[t.name].values())) for t in labels}


def _to_probability(risks: list[float]) -> Callable[[float], float]:
    if min(risks) < 0:
        return lambda logit: 0.5 + 0.5 * math.tanh(logit / 2)
    largest = max(1, *risks)
    return lambda risk: risk / largest


def _shown(run: Run, task: Task, case: CaseResult) -> Row:
    """Return a case's prediction as the page shows it. Points are on the build's photograph."""
    if isinstance(task, LabelTask) and (guess := case.values.get(task.pair[1])) is not None:
        keys = label_keys(run.rules.columns, task.column)
        if not isinstance(task, RiskTask):
            return {keys["guess"]: task.classes[guess]}
        has_side = task.is_chosen and (truth := case.values[task.pair[0]]) is not None
        return {keys["risk"]: guess} | ({_side_key(task): task.ranking[truth]} if has_side else {})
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
        error = mean(min(abs(values[true] - values[guess]), 1) for true, guess in task.pairs)
    elif isinstance(task, PointTask) and values.get(task.distance) is not None:
        miss = math.dist(
            *([values[f"{c}_{end}"] for c in task.columns] for end in ("true", "pred"))
        )
        error = miss / (miss + _HALF_A_MISS * case.frame.native[0])
    elif isinstance(task, MaskTask) and task.name in case.details:
        truth, found = (values[key] for key in task.pair)
        error = 1 - values[f"{task.subject}_dice"] if truth else found
    return error


def _fields(run: Run, task: Task) -> Iterator[Field]:
    if isinstance(task, LabelTask):
        keys = label_keys(run.rules.columns, task.column)
        top = (task.ranking or task.classes)[-1]
        last = "class " * top.split(" or ")[-1].isdecimal() + top
        prefix = "" if keys["prefix"].strip().lower() == last.lower() else keys["prefix"]
        yield field(keys["risk"], f"risk of {prefix}{last}", "number")
        yield field(_side_key(task), f"{keys['prefix']}class as scored", "trait")
        yield field(keys["guess"], f"predicted {keys['prefix']}class", "trait")
    elif isinstance(task, PointTask):
        unit = "of the frame" if task.is_relative else "px"
        yield field(f":{task.distance}", f"{task.name} distance", "number", unit, plotted=True)
        yield field(f":{task.distance}_mm", f"{task.name} distance in mm", "number")
    elif isinstance(task, MaskTask):
        name = task.subject
        yield field(f":{name}_dice", f"{title_of(name)} Dice", "number", plotted=True)
        yield field(f":{name}_outcome", f"{title_of(name)} detection", "trait")
    elif isinstance(task, RatioTask):
        name = task.name
        yield field(f":{name}_pred", f"predicted {title_of(name)}", "number")
        yield field(f":{name}_error", f"{title_of(name)} error", "number", plotted=True)
