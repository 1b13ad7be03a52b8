"""The commands that read a model's predictions."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import eyesets
from eyesets._cli.shared import AsJson, Built, show
from eyesets._errors import UsageError

Foreground = Annotated[
    Literal["black", "white"] | None,
    Option(
        help="The colour of the segmented structure in your mask files. By default, the "
        "dataset's convention is assumed."
    ),
]
Subset = Annotated[bool, Option("--subset", help="Score only the cases that have a prediction.")]
Split = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The split to score: train, validation, test or all. Join several with +. Not needed "
        "if the build has only one.",
    ),
]
Column = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=HEADER",
        help="Say which column of your sheet holds a prediction, as in risk=p_resnet. NAME "
        "is, for example, risk, id, fovea_x or a label's name. Can be repeated.",
    ),
]
By = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN[:CUT,...]",
        help="Also score the cases by each value of a column, as in --by site, or by bands "
        "of a number, as in --by age:60,75. Can be repeated.",
    ),
]
AtSpecificity = Annotated[
    float | None,
    Option(
        metavar="S",
        help="Choose the threshold that gives at least this specificity, such as 0.9, and "
        "add the same metrics as --threshold.",
    ),
]
AtSensitivity = Annotated[
    float | None, Option(metavar="S", help="Like --at-specificity, for a sensitivity.")
]
ThresholdFrom = Annotated[
    str | None,
    Option(
        metavar="SPLIT",
        help="Choose the threshold for --at-sensitivity or --at-specificity on another split, such "
        "as validation. Give predictions for both splits: in a path, {split} stands for a split's "
        "name.",
    ),
]
Positive = Annotated[
    list[str] | None,
    Option(
        metavar="[LABEL=]CLASS[,CLASS...]",
        help="Score a label as two classes, with these as positive, as in --positive 2,3,4. The "
        "risk is the sum of their probabilities.",
    ),
]
Per = Annotated[
    Literal["patient", "eye", "volume"] | None,
    Option(
        help="Score each patient, eye or volume as one case, by its highest class and highest "
        "risk. A volume's masks are scored on all its pixels."
    ),
]
Hd95 = Annotated[bool, Option("--hd95", help="Add the 95% Hausdorff distance of each mask.")]


def report(
    folder: Built,
    more: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Further files, as in --predictions a.csv masks/."),
    ] = None,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")] = Path(
        "report.html"
    ),
    predictions: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH...",
            help="A model's predictions, as for `eyesets score`. The page then shows its scores "
            "and mistakes.",
        ),
    ] = None,
    split: Split = None,
    foreground: Foreground = None,
    subset: Subset = False,
    column: Column = None,
    positive: Positive = None,
) -> None:
    """Write an offline HTML page for browsing the cases and a model's mistakes."""
    # An option takes one value, so the paths after the first arrive as arguments.
    if more and not predictions:
        raise UsageError(
            f"report takes one folder, so {more[0]} is not understood. Put --out or "
            "--predictions before it."
        )
    written = eyesets.report(
        folder,
        out=out,
        predictions=[*predictions, *(more or ())] if predictions else None,
        split=split,
        foreground=foreground,
        subset=subset,
        column=column,
        positive=positive,
    )
    show(f"Wrote {written}")


def score(
    folder: Built,
    predictions: Annotated[
        list[Path],
        Argument(
            metavar="PREDICTIONS",
            help="Sheets of predictions, folders of masks, or zips that hold them.",
        ),
    ],
    split: Split = None,
    foreground: Foreground = None,
    subset: Subset = False,
    baseline: Annotated[
        list[Path] | None,
        Option(
            metavar="OTHER",
            help="Another model's predictions to compare with. Repeat the option if that model "
            "has several files.",
        ),
    ] = None,
    per_sample: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Also write a CSV file with the results of each case."),
    ] = None,
    column: Column = None,
    by: By = None,
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL=]T",
            help="Add sensitivity, specificity, PPV and NPV, counting a risk of T or more as "
            "positive. For several labels, repeat it as LABEL=T.",
        ),
    ] = None,
    at_specificity: AtSpecificity = None,
    at_sensitivity: AtSensitivity = None,
    threshold_from: ThresholdFrom = None,
    positive: Positive = None,
    per: Per = None,
    hd95: Hd95 = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions against a split's ground truth, with 95% intervals.

    Example: eyesets score ./palm submission.zip --split test
    """
    result = eyesets.score(
        folder,
        *predictions,
        split=split,
        foreground=foreground,
        subset=subset,
        baseline=baseline,
        per_sample=per_sample,
        column=column,
        by=by,
        threshold=threshold,
        at_specificity=at_specificity,
        at_sensitivity=at_sensitivity,
        threshold_from=threshold_from,
        positive=positive,
        per=per,
        hd95=hd95,
    )
    show(result, as_json=as_json)


def compare(
    folder: Built,
    model: Annotated[
        list[str],
        Option(
            metavar="NAME=PATH",
            help="A model's name and its predictions. Give one for each model. Repeat a name for "
            "runs of one model with different seeds.",
        ),
    ],
    split: Split = None,
    more: Annotated[
        list[str] | None,
        Argument(metavar="NAME=PATH", help="Further models, as in --model a=a.csv b=b.csv."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the table to a .csv, .md or .tex file."),
    ] = None,
    foreground: Foreground = None,
    subset: Subset = False,
    column: Column = None,
    by: By = None,
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]T",
            help="Add sensitivity, specificity, PPV and NPV, counting a risk of T or more as "
            "positive. To give each model its own, write --threshold a=0.4 --threshold b=0.6.",
        ),
    ] = None,
    at_specificity: AtSpecificity = None,
    at_sensitivity: AtSensitivity = None,
    threshold_from: ThresholdFrom = None,
    positive: Positive = None,
    per: Per = None,
    hd95: Hd95 = False,
    as_json: AsJson = False,
) -> None:
    """Score several models in one table, with each model's difference from the first.

    Example: eyesets compare ./palm --model old=a.csv --model new=b.csv --split test
    """
    result = eyesets.compare(
        folder,
        model=[*model, *(more or ())],
        split=split,
        out=out,
        foreground=foreground,
        subset=subset,
        column=column,
        by=by,
        threshold=threshold,
        at_specificity=at_specificity,
        at_sensitivity=at_sensitivity,
        threshold_from=threshold_from,
        positive=positive,
        per=per,
        hd95=hd95,
    )
    show(result, as_json=as_json)
    if out and not as_json:
        show(f"Wrote {out}")
