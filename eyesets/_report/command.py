"""`eyesets report`, which gathers the page's content and fills in its template."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import jinja2

from eyesets._arguments import StrPath
from eyesets._audit.findings import Audit, CopyGroup
from eyesets._cards.sections import caveats, left_out
from eyesets._columns.column import UNLABELLED
from eyesets._columns.names import PATIENT, target
from eyesets._console import log
from eyesets._errors import UsageError, option, using_temporary_files
from eyesets._output import output_file, writing
from eyesets._pictures.overlay import mask_colours
from eyesets._pictures.scaling import evenly_spaced
from eyesets._report.fields import Field, case_fields, case_values, label_keys, label_title
from eyesets._report.gallery import Gallery
from eyesets._report.results import MISTAKE, add_results, page_metrics, page_sides, score_section
from eyesets._score.cohort import Cohort
from eyesets._score.entry import Foreground, Given, check_is_new, of_splits, opened_entry
from eyesets._score.positive import PositiveOption
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.stated import ColumnOption
from eyesets._score.thresholds import OperatingPoint
from eyesets._store.folder import Folder
from eyesets._types import Row

_MOST_PICTURED = 1500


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
        gallery = Gallery(built, given, min(built.manifest.row_count(), _MOST_PICTURED), waiting)
        findings, columns = gallery.audit(), built.about.columns_of()
        cases = case_values(built, findings)
        fields = [*(add_results(run, cases) if run else ()), *case_fields(columns, cases)]
        pictured = _pictured(cases, findings)
        for id, case in cases.items():
            case[":picture"] = "shown" if id in pictured else "left out"
        if len(pictured) < len(cases):
            log.warning("The page has pictures of %d of the %d cases.", len(pictured), len(cases))
        page = _template().stream(
            **_about_the_build(built),
            audit=findings,
            **(score_section(run, findings) if run else {"scores": None}),
            predicts_masks=bool(given.tasks.keys() & columns.targets),
            total=len(cases),
            pictured=len(pictured),
            data=_script_data(built, cases, fields, findings)
            | {"metrics": run and list(page_metrics(run)), "sides": page_sides(run) if run else {}},
            pictures=gallery.pictures(pictured),
        )
        with writing(out) as path:
            page.dump(str(path), "utf-8", "backslashreplace")
    return out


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


def _script_data(
    built: Folder, cases: Mapping[str, Row], fields: list[Field], findings: Audit
) -> Row:
    columns = built.about.columns_of()
    keys = list(dict.fromkeys(key for case in cases.values() for key in case))
    present = {case[":label"] for case in cases.values()}
    classes = columns.labels[0].classes if columns.labels else ()
    return {
        "keys": keys,
        "rows": [[case.get(key) for key in keys] for case in cases.values()],
        "fields": fields,
        "splits": list(built.manifest.split_sizes()),
        "tasks": [
            {"classes": c.classes, "title": label_title(columns, c), **label_keys(columns, c)}
            for c in columns.labels
        ],
        "patient": PATIENT if PATIENT in keys else None,
        "labels": [name for name in dict.fromkeys((*classes, UNLABELLED)) if name in present],
        "ratios": [column.name for column in columns.ratios],
        "points": [point.name for point in columns.points],
        "masks": [[target(mask), code] for mask, (_, code) in mask_colours(columns.masks).items()],
        "groups": [
            {"ids": _each_split_first(group), "leak": group.leak, "words": words}
            for group, words in findings.groups_in_words()
        ],
        "isOct": columns.is_oct,
        "noun": columns.noun,
        "hasVolumes": built.full_config != built.light_config,
    }


def _each_split_first(group: CopyGroup) -> list[str]:
    """Return a group's ids, starting with one case from each split.

    The page draws only the first few cases of a group, and those have to show the leak.
    """
    first = [group.ids[group.splits.index(split)] for split in dict.fromkeys(group.splits)]
    return list(dict.fromkeys([*first, *group.ids]))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eyesets._report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html")


def _pictured(cases: Mapping[str, Row], findings: Audit) -> set[str]:
    """Return the ids of the cases that get pictures.

    If there are too many cases, the worst predictions and the copies are chosen first. An even
    spread of the other cases fills the remaining room.
    """
    share = _MOST_PICTURED // 3
    mistaken = sorted(
        (id for id in cases if cases[id].get(MISTAKE)), key=lambda id: -cases[id][MISTAKE]
    )
    copies = [id for group in findings.groups for id in _each_split_first(group)[:4]]
    chosen = {*mistaken[:share], *copies[:share]}
    rest = [id for id in cases if id not in chosen]
    return chosen | {rest[n] for n in evenly_spaced(len(rest), _MOST_PICTURED - len(chosen))}
