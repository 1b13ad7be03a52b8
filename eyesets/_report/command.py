"""`eyesets report`, which gathers the page's content."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from eyesets._arguments import StrPath
from eyesets._audit.findings import Audit, CopyGroup
from eyesets._cards.sections import caveats, left_out
from eyesets._columns.names import target
from eyesets._console import log
from eyesets._errors import UsageError, option, using_temporary_files
from eyesets._output import output_file
from eyesets._report.fields import case_fields, case_values, page_labels
from eyesets._report.gallery import Gallery, picture_shares
from eyesets._report.layers import layer_switches
from eyesets._report.results import add_results, predicted_labels, worst_first
from eyesets._report.scores import score_section
from eyesets._report.subsets import WITHOUT_COPIES, leak_filters, linked_counts, packed
from eyesets._report.template import write_page
from eyesets._score.cohort import Cohort
from eyesets._score.entry import Foreground, Given, check_is_new, of_splits, opened_entry
from eyesets._score.positive import PositiveOption
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.run import MANY_LABELS, Run
from eyesets._score.stated import ColumnOption
from eyesets._score.thresholds import OperatingPoint
from eyesets._store.folder import Folder
from eyesets._types import Row


def report(
    folder: StrPath,
    *,
    out: StrPath = "report.html",
    predictions: Given | None = None,
    split: str | None = None,
    foreground: Foreground = None,
    subset: bool = False,
    column: ColumnOption = None,
    positive: PositiveOption = None,
) -> Path:
    """Write one offline HTML page for exploring a built dataset.

    The page has the audit, the build's warnings, plots, and a gallery of the cases with their
    masks. It contains the pictures, so the dataset's licence applies to it.

    Args:
        folder: The built folder to show.
        out: The `.html` file to write.
        predictions: A model's predictions, in any form that `score` takes. The page then also shows
            the scores and the model's mistakes, with the worst case first.
        split: The split that `predictions` are for. It may be left out if the build has only one.
        foreground: The colour of the structure in predicted mask files: `"black"` or `"white"`. The
            default is the same as for `score`.
        subset: Score only the ids that are predicted. Without it, a missing id is an error.
        column: The headers to read from a sheet of predictions, as in `{"risk": "p_resnet"}`.
        positive: Show a label as two classes, with these classes as the positive ones, as for
            `score`.

    Returns:
        The path of the page.

    Examples:
        >>> eyesets.report("./palm", out="palm.html").name
        'palm.html'
    """
    built, out = Folder(folder), output_file(out, ".html", ".htm")
    if predictions is None and (subset or (split, foreground, column, positive) != (None,) * 4):
        raise UsageError(
            f"To show scores in the report, pass both {option('predictions', ...)} and "
            f"{option('split', ...)}."
        )
    with ExitStack() as stack:
        given, run = Predictions(), None
        if predictions is not None:
            check_is_new(out, built, predictions)
            cohort = Cohort(built, split)
            rules = Rules.of(built, cohort.split, column, positive)
            entry = list(of_splits(predictions, built.split_names(cohort.split)))
            given = stack.enter_context(opened_entry(rules, entry, foreground))
            run = Run(cohort, rules, given, OperatingPoint(), given.ids() if subset else None)
            rules.stated.check_all_were_read([given])
        stack.enter_context(using_temporary_files())
        waiting = stack.enter_context(tempfile.TemporaryFile())
        write_page(out, _content(built, run, Gallery(built, given, waiting)))
    return out


def _content(built: Folder, run: Run | None, gallery: Gallery) -> Row:
    """Return the template's values. Those under `data` are for the page's scripts."""
    columns, findings = built.about.columns_of(), gallery.audit()
    findings = replace(findings, groups=list(map(_each_split_first, findings.groups)))
    cases = case_values(built, findings)
    fields = [*(add_results(run, cases) if run else ()), *case_fields(columns, cases)]
    shares = picture_shares(list(cases), worst_first(run, cases) if run else [], findings)
    if len(shares) < len(cases):
        log.warning(f"The page has pictures of {len(shares):,} of the {len(cases):,} cases.")

    scored_splits = built.split_names(run.cohort.split) if run else []
    leaks = leak_filters(built, findings, cases.keys(), scored_splits)
    counts, subsets = linked_counts(built)
    subsets |= leaks | {"without pictures": cases.keys() - shares}
    if run:
        subsets |= {"predicted": set(run.ids), f"in {run.cohort.split}": {*run.cohort.table.index}}
    section, scores = score_section(run, leaks[WITHOUT_COPIES]) if run else ({"scores": None}, None)
    data = _about_the_columns(built, run) | {
        "columns": _by_column(cases),
        "fields": list(map(asdict, fields)),
        "subsets": packed(subsets, cases),
        "leakFilters": list(leaks),
        "groups": [
            {"ids": group.ids, "leak": group.leak, "words": words}
            for group, words in findings.groups_in_words()
        ],
        "scores": scores,
    }
    return {
        **_about_the_build(built),
        **_about_the_audit(findings, has_many_labels=len(columns.labels) >= MANY_LABELS),
        **section,
        "counts": counts,
        "predicts_masks": bool(gallery.given.tasks.keys() & columns.targets),
        "total": len(cases),
        "pictured": len(shares),
        "data": data,
        "pictures": gallery.pictures(shares),
    }


def _about_the_build(built: Folder) -> Row:
    manifest = built.manifest
    differences = (("Not as published", text) for text in manifest.mismatches())
    return {
        "title": built.title,
        "manifest": manifest,
        "caveats": [*caveats(manifest), *differences],
        "left_out": list(left_out(manifest)),
        "fingerprints": manifest.verdict_lines(),
    }


def _about_the_audit(findings: Audit, *, has_many_labels: bool) -> Row:
    header, *rows = findings.shortcut_table()
    if has_many_labels:
        rows = [r for r, s in zip(rows, findings.shortcuts, strict=True) if s.accuracy > s.majority]
    return {
        "audit": findings,
        "leaking": sum(len(group.ids) for group in findings.groups if group.leak),
        "shortcuts": [header, *rows],
        "has_many_labels": has_many_labels,
    }


def _about_the_columns(built: Folder, run: Run | None) -> Row:
    columns, predicted = built.about.columns_of(), predicted_labels(run) if run else {}
    is_drawn = bool(run and run.has_pixels)
    return {
        "splits": list(built.manifest.split_sizes()),
        "labels": [label | predicted.get(label["key"], {}) for label in page_labels(columns)],
        "manyLabels": MANY_LABELS,
        "ratios": [column.name for column in columns.ratios],
        "points": [point.name for point in columns.points],
        "masks": list(map(target, columns.masks)),
        "switches": layer_switches(columns, has_predictions=is_drawn),
        "isOct": columns.is_oct,
        "noun": columns.noun,
    }


def _by_column(cases: Mapping[str, Row]) -> dict[str, list[object]]:
    keys = dict.fromkeys(key for case in cases.values() for key in case)
    return {key: [case.get(key) for case in cases.values()] for key in keys}


def _each_split_first(group: CopyGroup) -> CopyGroup:
    """Return the group with one case from each split at its start.

    The page draws only the first few cases of a group, and those have to show the leak.
    """
    order = dict.fromkeys([*map(group.splits.index, group.splits), *range(len(group.ids))])
    ids, splits, labels = (
        [each[n] for n in order] for each in (group.ids, group.splits, group.labels)
    )
    return replace(group, ids=ids, splits=splits, labels=labels)
