"""The scores for the page: the table that `score` gives, and how to work it out for a filter."""

from collections.abc import Iterator, Set
from dataclasses import asdict

from eyesets._report.results import risks_of
from eyesets._report.subsets import WITHOUT_COPIES
from eyesets._score.bootstrap import RoughEstimate, Statistic
from eyesets._score.command import estimates, scores_of
from eyesets._score.metrics import MeanOverLabels
from eyesets._score.run import Run
from eyesets._score.scores import Estimates, Scores, footnote, side_by_side
from eyesets._text import counted
from eyesets._types import Row


def score_section(run: Run, uncopied: Set[str]) -> tuple[Row, Row]:
    """Return what the page's template needs, and what its scripts need.

    Unlike `score`, the report has run the audit, so it also gives the scores without near-copies.
    `uncopied` has the cases that have no copy in another split.
    """
    scores, noun = scores_of({"": run}, {}), run.rules.columns.noun
    if run.cohort.built.manifest.key:  # Then the predictions' files may be named after patients.
        of_files = {*run.given.warnings, *run.given.notes}
        scores.warnings = [text for text in scores.warnings if text not in of_files]
        scores.notes, scores.read = [text for text in scores.notes if text not in of_files], {}
    columns, near = scores.metric_columns(), set(run.ids) - uncopied - set(scores.shared_ids)
    if near:
        rest = run.on(uncopied)
        without = estimates({name: rest[name] for name in run.printed if name in rest})
        whole, unshared, *observers = columns.items()
        columns = dict([whole, unshared, (WITHOUT_COPIES, without), *observers])
    notes = [
        *footnote(side_by_side(columns)),
        *scores.definitions,
        *scores.notes,
        *_notes_on_leaks(scores, len(near), noun),
        *_notes_on_the_order(run),
    ]
    table = [{"title": title, "cells": _cells(each)} for title, each in columns.items() if each]
    metrics = {metric["name"]: metric for metric in _metrics(run)}
    # A second observer gives classes, and so has rates such as sensitivity that risks lack.
    of_observers = (name for each in columns.values() for name in each if name not in metrics)
    metrics |= {name: {"name": name, "keys": [], "statistic": ""} for name in list(of_observers)}
    for_scripts = {"split": scores.split, "metrics": list(metrics.values()), "table": table}
    return {"scores": scores, "score_notes": notes}, for_scripts


def _cells(column: Estimates) -> Row:
    return {
        name: asdict(found) | {"isRough": isinstance(found, RoughEstimate)}
        for name, found in column.items()
    }


def _notes_on_leaks(scores: Scores, near_copies: int, noun: str) -> Iterator[str]:
    if scores.shared_ids:
        yield (
            f'"Without shared {noun}s" leaves out {counted(len(scores.shared_ids), "case")} '
            f"with a byte-identical {noun} in another split."
        )
    if near_copies:
        yield (
            f'"Without any copies" {"also " * bool(scores.shared_ids)}leaves out '
            f"{counted(near_copies, 'case')} with a near-copy in another split. The banner at the "
            f"top counts identical {noun}s and near-copies together."
        )


def _notes_on_the_order(run: Run) -> Iterator[str]:
    for label, risks in risks_of(run).items():
        if min(risks) < 0 or max(risks) > 1:
            how = "taken as logits" if min(risks) < 0 else "divided by the largest"
            yield f"To put the worst case first, the risks of `{label.name}` are {how}."


def _metrics(run: Run) -> Iterator[Row]:
    """Yield what `page/metrics.js` needs to compute each metric for the filtered cases."""
    owners = {key: label.name for label in run.labels for key in label.pair}
    for metric in (metric for _, metric in run.wanted if metric.name in run.printed):
        labels = {owners[key] for key in metric.keys if key in owners}
        yield {
            "name": metric.name,
            "label": labels.pop() if len(labels) == 1 else None,
            "keys": [f":{key}" for key in metric.keys],
            **_formula(metric.statistic),
        }


def _formula(statistic: Statistic) -> Row:
    if isinstance(statistic, MeanOverLabels):
        return {"statistic": "mean_over_labels", "each": _formula(statistic.statistic)}
    function = getattr(statistic, "func", statistic)
    return {"statistic": getattr(function, "__name__", ""), **getattr(statistic, "keywords", {})}
