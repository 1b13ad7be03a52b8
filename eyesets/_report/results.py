"""A model's results for the page: its scores, and each case's predictions and mistake.

A case's mistake runs from 0 (all correct) to 1. It only orders the cases, and is not a metric.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from statistics import mean

from eyesets._audit.findings import Audit
from eyesets._columns.column import Column, Row
from eyesets._columns.names import target
from eyesets._report.fields import Field, field, label_keys, title_of
from eyesets._score import metrics
from eyesets._score.command import estimates, scores_of
from eyesets._score.entry import Foreground
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.scores import footnote, side_by_side
from eyesets._text import counted

MISTAKE = ":mistake"
# A predicted point that misses by this share of the photograph's width has an error of 0.5.
_HALF_A_MISS = 0.1
_OUTCOMES = {(1, 1): "found", (1, 0): "missed", (0, 1): "false alarm", (0, 0): "correctly absent"}

Scales = Mapping[Column, Callable[[float], float]]


def score_section(run: Run, foreground: Foreground, findings: Audit) -> Row:
    """Return the scores, their table and the table's notes.

    Unlike `score`, the report has run the audit, so it also gives the scores without near-copies.
    """
    scores, inside = scores_of(run, foreground), set(run.cohort.table.index)
    copied = {id for g in findings.groups if not inside.issuperset(g.ids) for id in g.ids}
    near = copied.intersection(run.ids).difference(scores.shared_ids)
    if run.cohort.built.manifest.key:  # Then the predictions' files may be named after patients.
        of_files = {*run.given.warnings, *run.given.notes}
        scores.warnings = [text for text in scores.warnings if text not in of_files]
        scores.notes, scores.read = [text for text in scores.notes if text not in of_files], {}
    columns, notes = scores.metric_columns(), list(scores.notes)
    if scores.shared_ids:
        notes.append(
            f'"Without shared photographs" leaves out {counted(len(scores.shared_ids), "case")} '
            "with a byte-identical photograph in another split."
        )
    if near:
        columns["without any copies"] = estimates(run.on(set(run.ids) - copied))
        notes.append(
            f'"Without any copies" {"also " * bool(scores.shared_ids)}leaves out '
            f"{counted(len(near), 'case')} with a near-copy in another split. The banner at the "
            "top counts identical photographs and near-copies together."
        )
    for label, risks in _risks(run).items():
        if min(risks) < 0 or max(risks) > 1:
            how = "taken as logits" if min(risks) < 0 else "divided by the largest"
            notes.append(f"To put the worst case first, the risks of `{label.name}` are {how}.")
    table = side_by_side(columns)
    return {"scores": scores, "score_table": table, "score_notes": [*footnote(table), *notes]}


def page_metrics(run: Run) -> Iterator[Row]:
    """Yield what the page's script needs to compute each metric for the filtered cases."""
    for name in run.metrics:
        task, statistic, terms = run.wanted[name]
        function = getattr(statistic, "__name__", "")
        subject = task if terms == task else target(task)
        keys = [name] if statistic is metrics.mean else [f"{subject}_true", f"{subject}_pred"]
        is_ours = getattr(metrics, function, None) is statistic
        yield {"name": name, "statistic": is_ours and function, "keys": [f":{k}" for k in keys]}


def add_results(run: Run, cases: Mapping[str, Row]) -> list[Field]:
    """Add the model's results to `cases`, and return the new fields that have any value."""
    rules = run.rules
    scales = {label: _to_probability(risks) for label, risks in _risks(run).items()}
    for item in run.results:
        case = cases[item.id]
        case |= {f":{name}": value for name, value in item.values.items()}
        for label in rules.columns.labels:
            if (guess := item.values.get(f"{label.name}_pred")) is not None:
                keys, is_risk = label_keys(rules.columns, label), rules.is_a_risk(label)
                case |= {keys["risk"]: guess} if is_risk else {keys["guess"]: label.classes[guess]}
        for point in rules.columns.points:  # The page draws them on the build's photograph.
            if (place := run.given.point(item.id, point.name, item.frame)) is not None:
                case[f":{point.x}_pred"], case[f":{point.y}_pred"] = item.frame.seen_point(place)
        for name in map(target, rules.columns.targets):
            if outcome := item.terms.get(f"{name}_f1"):
                case[f":{name}_outcome"] = _OUTCOMES[int(outcome[0]), int(outcome[1])]
        errors = _errors(rules, item.values, item.frame.native[0], scales)
        case[MISTAKE] = mean(errors) if errors else None
    return [f for f in _fields(rules) if any(cases[id].get(f["key"]) is not None for id in run.ids)]


def _risks(run: Run) -> dict[Column, list[float]]:
    labels = (label for label in run.rules.columns.labels if label.name in run.given.tasks)
    return {c: list(run.given.tasks[c.name].values()) for c in labels if run.rules.is_a_risk(c)}


def _to_probability(risks: list[float]) -> Callable[[float], float]:
    if min(risks) < 0:
        return lambda logit: 0.5 + 0.5 * math.tanh(logit / 2)
    largest = max(1, *risks)
    return lambda risk: risk / largest


def _errors(rules: Rules, values: Row, width: int, scales: Scales) -> list[float]:
    """Return an error from 0 (correct) to 1 for each task on which the case was scored."""
    errors = []
    for label in rules.columns.labels:
        truth, guess = values.get(f"{label.name}_true"), values.get(f"{label.name}_pred")
        if truth is None or guess is None:
            continue
        if label in scales:
            errors.append(abs(truth - scales[label](guess)))
        elif metrics.kappa in rules.label_metrics(label).values():
            errors.append(abs(truth - guess) / (len(label.classes) - 1))
        else:
            errors.append(truth != guess)
    for point in rules.columns.points:
        if values.get(f"{point.name}_distance") is not None:
            ends = ([values[f"{n}_{end}"] for n in (point.x, point.y)] for end in ("true", "pred"))
            miss = math.dist(*ends)
            errors.append(miss / (miss + _HALF_A_MISS * width))
    for name in map(target, rules.columns.targets):
        if f"{name}_dice" in values:
            errors.append(
                1 - values[f"{name}_dice"] if values[f"{name}_true"] else values[f"{name}_pred"]
            )
    return [float(error) for error in errors]


def _fields(rules: Rules) -> list[Field]:
    fields = [field(MISTAKE, "mistake", "number", "of 1")]
    for label in rules.columns.labels:
        keys = label_keys(rules.columns, label)
        last = "class " * label.classes[-1].isdecimal() + label.classes[-1]
        prefix = "" if keys["prefix"].strip().lower() == last.lower() else keys["prefix"]
        fields.append(field(keys["risk"], f"risk of {prefix}{last}", "number"))
        fields.append(field(keys["guess"], f"predicted {keys['prefix']}class", "trait"))
    for point in rules.columns.points:
        name, unit = point.name, "of the frame" if rules.is_normalised(point) else "px"
        fields.append(field(f":{name}_distance", f"{name} distance", "number", unit, plotted=True))
    for name in map(target, rules.columns.targets):
        fields.append(field(f":{name}_dice", f"{title_of(name)} Dice", "number", plotted=True))
        fields.append(field(f":{name}_outcome", f"{title_of(name)} detection", "trait"))
    for name in (column.name for column in rules.columns.ratios):
        fields.append(field(f":{name}_pred", f"predicted {title_of(name)}", "number"))
        fields.append(field(f":{name}_error", f"{title_of(name)} error", "number", plotted=True))
    return fields
