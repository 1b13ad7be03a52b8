"""`--threshold-from`, which finds a model's thresholds on another split than the scored one."""

from dataclasses import replace

import numpy as np

from eyesets._errors import UsageError, option, refusal
from eyesets._score.cohort import Cohort
from eyesets._score.entry import SPLIT_FIELD
from eyesets._score.predictions import Predictions
from eyesets._score.risks import RiskTask, scale_of
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.thresholds import OperatingPoint


def tuning_cohort(cohort: Cohort, point: OperatingPoint) -> Cohort | None:
    if point.threshold_from is None:
        return None
    tuning = Cohort(cohort.built, point.threshold_from, cohort.per)
    if not tuning.table.index.intersection(cohort.table.index).empty:
        raise UsageError(
            f"{option('threshold_from', point.threshold_from)} and {option('split', cohort.split)} "
            "share cases. Name different splits, or leave out the first option."
        )
    return tuning


def tuned(
    tuning: Cohort,
    rules: Rules,
    part: Predictions,
    point: OperatingPoint,
    rest: Predictions,
    *,
    subset: bool,
) -> OperatingPoint:
    """Return the point with the thresholds that `part` gives. They are for scoring `rest`."""
    labels = {label.name for label in rules.columns.labels}
    if not part.tasks or not rest.tasks or labels & (part.tasks.keys() ^ rest.tasks.keys()):
        raise refusal(
            "no-prediction",
            option("threshold_from", tuning.split),
            f"needs predictions of the same labels for {tuning.split} and for the scored split.",
            f"Give both in one sheet or folder, or write {SPLIT_FIELD} in the path where the names "
            f"of two files differ, as in ours-{SPLIT_FIELD}.csv.",
        )
    rules = replace(rules, tasks=[task for task in rules.tasks if task.name in labels])
    run = Run(tuning, rules, part, point, part.ids() if subset else None)
    for label in (label for label in run.labels if isinstance(label, RiskTask)):
        there, here = (_scale(label, each) for each in (part, rest))
        if there != here:
            cause = (
                f"is predicted as {there} for {tuning.split}, but as {here} for the scored split."
            )
            remedy = "A threshold carries over only on one scale, so predict both in the same way."
            raise refusal("other-tasks", f"`{label.name}`", cause, remedy)
    share = f" That split has {len(tuning.table):,} cases." * (len(run.ids) < len(tuning.table))
    size = tuning.size_in_words(run.ids)
    rest.notes.append(f"The threshold is from {tuning.split}: {size}.{share}")
    return replace(point, found=run.thresholds)


def _scale(label: RiskTask, given: Predictions) -> str:
    guesses = (guess for guess in given.tasks[label.name].values() if guess is not None)
    return scale_of(np.array(list(map(label.scored_guess, guesses))))
