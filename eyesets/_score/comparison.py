"""What `eyesets compare` returns: its table as data, text, CSV, Markdown and LaTeX."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import InitVar, asdict, dataclass
from pathlib import Path

import pandas as pd

from eyesets._console import Result
from eyesets._output import write_csv
from eyesets._score.bootstrap import Estimate
from eyesets._score.scores import footnote, interval, sources
from eyesets._text import counted, inert_markdown, listing, markdown_table, printable, text_table

Rows = list[list[str]]

_MOST_THRESHOLDS = 30
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΔ"
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Delta"
)
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # At the start of a row, LaTeX would read a bracket or a star as an option of the line break.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{a: f"$\\{name}$" for a, name in zip(_GREEK_LETTERS, _GREEK_NAMES.split(), strict=True)},
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


@dataclass(frozen=True)
class Line:
    """One line of a `Comparison`: one model's result for one metric."""

    metric: str
    """The name of the metric, such as `auc`."""
    model: str
    """The name of the model."""
    estimate: Estimate
    """The value and its 95% interval. With several seeds, the value is their mean.

    The interval comes from resampling patients or cases. It does not include the variation between
    seeds.
    """
    seeds: list[float]
    """The value of the metric for each of the model's seeds."""
    sd: float | None
    """The sample standard deviation of `seeds`, or `None` if there is only one seed."""
    difference: Estimate | None
    """This model's value minus the first model's, with a paired interval.

    It is `None` for the first model, and for a metric that the first model lacks.
    """
    by: str | None = None
    """The column that defines this line's group, or `None` if the line is for all cases."""
    group: str | None = None
    """The group's value or band in that column, or `None` if the line is for all cases."""


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """The result of `compare`: several models' metrics on the same cases.

    Print it to see the table. The fields are the keys that `eyesets compare --json` prints.
    """

    title: str
    """The dataset's title, such as `PALM`. For your own data it is the built folder's name."""
    split: str
    """The split that was scored."""
    digest: str
    """A hash that identifies the content of the build."""
    resampled: str
    """What the intervals resample: `patients` if any is known, or else `volumes` or `cases`."""
    scored: int
    """The number of cases that were scored."""
    total: int
    """The number of cases in the split."""
    shared_ids: list[str]
    """The scored cases that have a byte-identical photograph in another split."""
    models: list[str]
    """The models' names, in the order given. Differences are measured from the first model."""
    lines: list[Line]
    """A line for each metric and model: first for all cases, and then for each group.

    Each line has the fields `metric`, `model`, `estimate`, `seeds`, `sd`, `difference`, `by` and
    `group`.
    """
    too_small: dict[str, list[str]]
    """For each column named in `by`, the groups that are too small to score."""
    read: dict[str, dict[str, list[str]]]
    """The files and columns or the folders that were read, as `read[model][task]`.

    A model with several seeds has a key for each seed, such as `ours (seed 2)`.
    """
    thresholds: dict[str, dict[str, float]]
    """The thresholds that were used, as `thresholds[model][label]`. The keys follow `read`."""
    at_specificity: float | None
    """The specificity for which the thresholds were chosen, or `None`."""
    at_sensitivity: float | None
    """The sensitivity for which the thresholds were chosen, or `None`."""
    definitions: list[str]
    """The sentences that say what was scored.

    They name the positive classes, what decides a patient or an eye, what was left out, and how the
    thresholds were chosen.
    """
    notes: list[str]
    """The lines under the tables: how predictions were read, and why a score is missing."""
    warnings: list[str]
    """The warnings that were also logged to standard error."""
    unprinted: InitVar[Collection[str]] = ()
    """The constructor's argument for the metrics that the printed tables leave out."""
    noun: InitVar[str] = "photograph"
    """The constructor's argument for what the printed tables call a picture."""

    def __post_init__(self, unprinted: Collection[str], noun: str) -> None:
        # These are not fields, because every field is written to the JSON.
        vars(self).update(unprinted=unprinted, noun=noun)

    def __str__(self) -> str:
        read = (
            f"{model}: read {each}" for model, tasks in self.read.items() for each in sources(tasks)
        )
        tables = (f"{caption}\n{text_table(rows)}" for caption, rows in _tables(self, 4, ""))
        return "\n\n".join(["\n".join(read), *tables, "\n".join(self.notes)])


def _tables(
    comparison: Comparison, digits: int, threshold_format: str
) -> Iterator[tuple[str, Rows]]:
    """Yield each table's caption and rows: first for all cases, and then for each group."""
    sections = defaultdict(list)
    for line in comparison.lines:
        if line.metric not in vars(comparison)["unprinted"]:
            sections[line.by, line.group].append(line)
    for (by, group), lines in sections.items():
        rows = _rows(lines, digits, first=comparison.models[0])
        part = "" if by is None else f", {by}: {group}"
        sentences = [
            f"{comparison.title}, {comparison.split}{part} (build {comparison.digest}).",
            *_caveats(comparison),
            *comparison.definitions,
            f"The 95% intervals resample {comparison.resampled}.",
            *_thresholds(comparison, threshold_format),
            *(
                f"Too small to score, by {column}: {', '.join(groups)}."
                for column, groups in comparison.too_small.items()
                if groups and by is None
            ),
            *footnote(rows),
        ]
        yield printable(" ".join(sentences)), rows


def _caveats(comparison: Comparison) -> Iterator[str]:
    if comparison.scored < comparison.total:
        yield f"Only {comparison.scored:,} of the split's {comparison.total:,} cases are scored."
    if comparison.shared_ids:
        cases = counted(len(comparison.shared_ids), "scored case")
        yield f"Another split has the identical {vars(comparison)['noun']} of {cases}."


def _thresholds(comparison: Comparison, form: str) -> Iterator[str]:
    each = [
        f"{model} {threshold:{form}}" + f" for {label}" * (len(labels) > 1)
        for model, labels in comparison.thresholds.items()
        for label, threshold in labels.items()
    ]
    if each:
        yield f"Thresholds: {listing(each, _MOST_THRESHOLDS)}."


def _rows(lines: Sequence[Line], digits: int, first: str) -> Rows:
    rows = [
        ["metric", "model", "n", "value (95% interval)", "SD (seeds)", f"difference from {first}"]
    ]
    for before, line in zip([None, *lines], lines, strict=False):
        rows.append(
            [
                "" if before and before.metric == line.metric else line.metric,
                line.model,
                str(line.estimate.n),
                interval(line.estimate, digits),
                "" if line.sd is None else f"{line.sd:.{digits}f} ({len(line.seeds)})",
                interval(line.difference, digits) if line.difference else "",
            ]
        )
    filled = [index for index in range(len(rows[0])) if any(row[index] for row in rows[1:])]
    return [[printable(row[index]) for index in filled] for row in rows]


def _write_csv(comparison: Comparison, path: Path) -> None:
    def row(line: Line) -> dict[str, object]:
        difference = asdict(line.difference) if line.difference else {}
        return {
            **({"by": line.by, "group": line.group} if comparison.too_small else {}),
            "metric": line.metric,
            "model": line.model,
            **asdict(line.estimate),
            "seeds": len(line.seeds),
            "sd": line.sd,
            "difference": difference.get("value"),
            "difference_low": difference.get("low"),
            "difference_high": difference.get("high"),
            "resampled": comparison.resampled,
            "digest": comparison.digest,
        }

    unscored = (
        {"by": column, "group": group, "metric": "too small to score"}
        for column, groups in comparison.too_small.items()
        for group in groups
    )
    write_csv(pd.DataFrame([*map(row, comparison.lines), *unscored], dtype=object), path)


def _write_markdown(comparison: Comparison, path: Path) -> None:
    parts = (
        f"{inert_markdown(caption)}\n\n"
        f"{markdown_table([list(map(inert_markdown, row)) for row in rows])}\n"
        for caption, rows in _tables(comparison, 3, ".5g")
    )
    path.write_text("\n".join(parts), "utf-8")


def _write_latex(comparison: Comparison, path: Path) -> None:
    """Write tables that need no LaTeX package, and stay centred if wider than the text."""
    lines = []
    for caption, rows in _tables(comparison, 3, ".5g"):
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in rows)
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{4pt}",
            rf"\caption{{{_latex(caption)}}}",
            rf"\makebox[\linewidth]{{\begin{{tabular}}{{{'l' * len(rows[0])}}}",
            *(r"\hline", header, r"\hline", *body, r"\hline"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))
    return re.sub(r"(?<![^ (])-(?=[0-9]+\.[0-9])", "$-$", escaped)


WRITERS: dict[str, Callable[[Comparison, Path], None]] = {
    ".csv": _write_csv,
    ".md": _write_markdown,
    ".tex": _write_latex,
}
