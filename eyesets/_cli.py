"""The command line. Each command parses its arguments, calls a public function and prints."""

import io
import json
import logging
import shlex
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import eyesets
from eyesets._errors import EyesetsError, UsageError, for_a_shell, is_disk_full, unwritable
from eyesets._text import printable

app = typer.Typer(
    help="Build checked Hugging Face datasets from eye-imaging archives, and score predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Built = Annotated[
    Path, Argument(metavar="DIR", help="A folder that `eyesets build` or `eyesets resize` wrote.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Format = Annotated[Literal["arrow", "parquet"], Option(help="The format of the data files.")]
Foreground = Annotated[
    Literal["black", "white"] | None,
    Option(
        help="The colour of the segmented structure in your mask files. By default, the "
        "dataset's convention is assumed."
    ),
]
Subset = Annotated[bool, Option("--subset", help="Score only the cases that have a prediction.")]
Split = Annotated[
    str,
    Option(
        metavar="NAME", help="The split to score: train, validation or test. Join several with +."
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
Hd95 = Annotated[bool, Option("--hd95", help="Add the 95% Hausdorff distance of each mask.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        _print(f"eyesets {eyesets.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command("list")
def list_datasets(as_json: AsJson = False) -> None:
    """List the public datasets: size, annotations, licence and how to get each."""
    found = eyesets.available()
    _print(json.dumps(found, default=asdict, indent=2) if as_json else found)


@app.command()
def build(
    name: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="A dataset's name from `eyesets list`, or the word custom for your own "
            "photographs.",
        ),
    ],
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE",
            help="The folders, archives or URLs that hold the data. Without any, the dataset is "
            "downloaded if `eyesets list` says that it can be.",
        ),
    ] = None,
    sample: Annotated[
        bool, Option("--sample", help="Build a small synthetic sample instead of the real data.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder to write. Default: ./NAME, or sample/NAME with --sample.",
        ),
    ] = None,
    format: Format = "arrow",
    partial: Annotated[
        bool,
        Option(
            "--partial",
            help="Build even if the data is incomplete, such as with fewer cases than published.",
        ),
    ] = False,
    skip_invalid: Annotated[
        bool,
        Option(
            "--skip-invalid", help="Leave out the cases that fail a check, instead of stopping."
        ),
    ] = False,
    workers: Annotated[
        int | None,
        Option(min=1, help="The number of threads. Default: one for each core, up to 8."),
    ] = None,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Show which files would fill each column, and write nothing."),
    ] = False,
    mask: Annotated[
        list[str] | None,
        Option(
            metavar="TARGET=FOLDER",
            help="For custom: a structure and the folder of its masks, as in disc=masks/disc. "
            "Can be repeated.",
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="For custom: the header of a label column in your sheet. Can be repeated.",
        ),
    ] = None,
    patient: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="For custom: the header of the column that identifies the patient.",
        ),
    ] = None,
    description: Annotated[
        Path | None,
        Option(
            metavar="FILE.toml",
            help="For custom: the description to use instead of SOURCE/dataset.toml. For palm, "
            "gamma and refuge: the description of a copy that is arranged in another way.",
        ),
    ] = None,
) -> None:
    """Check a dataset's files and write a built folder, which load_dataset can open.

    Try it without a download: eyesets build palm --sample
    """
    options: dict[str, Any] = {
        "sample": sample,
        "out": out,
        "format": format,
        "partial": partial,
        "skip_invalid": skip_invalid,
        "workers": workers,
        "mask": mask,
        "label": label,
        "patient": patient,
        "description": description,
    }
    if not dry_run:
        eyesets.build(name, *(sources or ()), **options)
        return
    result = eyesets.build(name, *(sources or ()), dry_run=True, **options)
    _print(result)
    raise typer.Exit(1 if result.problems else 0)


@app.command()
def describe(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The folder or archive that holds your photographs.")
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE.toml",
            help="The file to write. Default: DIR/dataset.toml, or ./dataset.toml for an archive.",
        ),
    ] = None,
) -> None:
    """Draft a dataset.toml, which says what the files and columns of your folder mean."""
    written = eyesets.describe(folder, out=out)
    flag = ["--description", str(written)] if written != folder / "dataset.toml" else []
    line = shlex.join(["eyesets", "build", "custom", str(folder), *flag])
    _print(written.read_text(encoding="utf-8"))
    _print(f"Wrote {written}. Check the lines marked CONFIRM, and then run:\n  {line}")


@app.command()
def verify(folder: Built, as_json: AsJson = False) -> None:
    """Check that a built folder is intact: its hashes, columns, pictures and counts.

    The exit status is 1 if a problem is found.
    """
    result = eyesets.verify(folder)
    _print(result, as_json=as_json)
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def publish(
    folder: Built,
    repo_id: Annotated[
        str,
        Argument(
            metavar="REPO_ID",
            help="The dataset repo, as user/name. It is created if it is missing.",
        ),
    ],
    public: Annotated[
        bool, Option("--public", help="Make the repo public, if the dataset's licence allows that.")
    ] = False,
    gated: Annotated[
        bool, Option("--gated", help="Make users ask for access, which you then approve by hand.")
    ] = False,
    have_permission: Annotated[
        bool,
        Option(
            "--have-permission",
            help="State that the data's owners allow --public, although its licence does not.",
        ),
    ] = False,
    format: Format = "parquet",
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the files that would be uploaded, and upload nothing.")
    ] = False,
) -> None:
    """Upload a built folder to the Hugging Face Hub. A new repo is private by default.

    Log in first with `hf auth login`, or set HF_TOKEN.
    """
    result = eyesets.publish(
        folder,
        repo_id,
        public=public,
        gated=gated,
        have_permission=have_permission,
        format=format,
        dry_run=dry_run,
    )
    _print(result)


@app.command()
def audit(
    folder: Built,
    against: Annotated[
        Path | None,
        Option(
            metavar="OTHER",
            help="Also look for copies in another built folder, or in a folder or zip of pictures.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Look for copied photographs, leaks between splits, and shortcuts to the label.

    The exit status is 0 even if something is found.
    """
    _print(eyesets.audit(folder, against=against), as_json=as_json)


@app.command()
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
            "and mistakes. Needs --split.",
        ),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The split that the predictions are for.")
    ] = None,
    foreground: Foreground = None,
    subset: Subset = False,
    column: Column = None,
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
    )
    _print(f"Wrote {written}")


@app.command()
def resize(
    folder: Built,
    size: Annotated[int, Option(help="The width and height of the new photographs, in pixels.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    crop: Annotated[
        Literal["fov", "disc", "none"],
        Option(
            help="fov crops to the retina, disc crops around the optic disc, and none keeps the "
            "whole photograph."
        ),
    ] = "fov",
    window: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="With --crop disc: the crop's width as a fraction of the retina's diameter. "
            "Default: 0.35.",
        ),
    ] = None,
    centres: Annotated[
        Path | None,
        Option(
            metavar="SHEET",
            help="With --crop disc: a sheet of disc centres to use instead of the true ones. It "
            "has the columns image_id, disc_x and disc_y, in pixels of the original "
            "photographs.",
        ),
    ] = None,
    oct_slices: Annotated[
        int | None, Option(help="Keep this many evenly spaced B-scans of each OCT volume.")
    ] = None,
    oct_size: Annotated[
        int | None, Option(help="Scale each B-scan to this width and height, in pixels.")
    ] = None,
    keep_pieces: Annotated[
        bool,
        Option(
            help="Keep at least one pixel of every separate piece of a mask, such as a small "
            "lesion.",
        ),
    ] = True,
) -> None:
    """Write a copy of a built folder with square photographs and masks, for training."""
    eyesets.resize(
        folder,
        size=size,
        out=out,
        crop=crop,
        window=window,
        centres=centres,
        oct_slices=oct_slices,
        oct_size=oct_size,
        keep_pieces=keep_pieces,
    )


@app.command()
def score(
    folder: Built,
    predictions: Annotated[
        list[Path],
        Argument(
            metavar="PREDICTIONS",
            help="Sheets of predictions, folders of masks, or zips that hold them.",
        ),
    ],
    split: Split,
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
        hd95=hd95,
    )
    _print(result, as_json=as_json)


@app.command()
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
    split: Split,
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
        hd95=hd95,
    )
    _print(result, as_json=as_json)
    if out and not as_json:
        _print(f"Wrote {out}")


@app.command()
def export(
    folder: Built,
    to: Annotated[
        Literal["table", "imagefolder", "nnunet", "coco", "nifti"],
        Option(
            metavar="LAYOUT",
            help="table (one row for each case), imagefolder (class folders), "
            "nnunet (nnU-Net v2), coco (masks and points) or nifti (OCT volumes).",
        ),
    ],
    out: Annotated[
        Path,
        Option(help="A new or empty folder. For --to table, a new .csv, .parquet or .xlsx file."),
    ],
    first_id: Annotated[
        int | None,
        Option(help="With --to nnunet: the id of the first nnU-Net dataset. Default: 501."),
    ] = None,
    validation_folder: Annotated[
        Literal["validation", "val"],
        Option(
            help="With --to imagefolder: the name of the validation split's folder. RETFound "
            "expects val."
        ),
    ] = "validation",
) -> None:
    """Export a built folder as a table, or for ImageFolder, nnU-Net, COCO or NIfTI tools."""
    written = eyesets.export(
        folder, to=to, out=out, first_id=first_id, validation_folder=validation_folder
    )
    readme = "The README beside it" if to == "table" else "Its README"
    _print(f"Wrote {written}. {readme} has the licence and citation.")
    if to == "nnunet":
        names = ", ".join(sorted(path.name for path in written.glob("Dataset*")))
        _print(
            f"It holds {names}. If your nnU-Net already has a dataset with the same number, "
            "export again with --first-id."
        )


def _print(result: Any, *, as_json: bool = False) -> None:
    text = json.dumps(asdict(result), indent=2) if as_json else _inert(str(result))
    try:
        print(text, flush=True)
    except OSError as error:
        if not is_disk_full(error):
            raise
        with suppress(OSError):  # If it stayed open, flushing it would fail again at exit.
            sys.stdout.close()
        note = " What was written is incomplete."
        raise unwritable("Standard output", error, "redirect it to another disk", note) from error


def _inert(text: str) -> str:
    """Escape the control characters in a text, except its line breaks."""
    return "\n".join(map(printable, text.split("\n")))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from eyesets._console import summaries

        if record.name == summaries.name:
            _print(record.getMessage())
            return
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + _inert(record.getMessage()), file=sys.stderr)


def _in_words(error: Exception) -> str:
    """Return the error's message, but explain a full disk that `tempfile` reports as no folder."""
    try:
        if isinstance(error, FileNotFoundError):
            tempfile.gettempdir()
    except FileNotFoundError as cause:
        return (
            f"{cause.strerror}. The disk is probably full. Free some space, or set TMPDIR to a "
            "folder on another disk."
        )
    return str(error)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow warns of large pictures a little below PICTURE_PIXELS, the limit that eyesets checks.
    warnings.filterwarnings("ignore", message=".*decompression bomb")
    # pydicom warns of every tag that breaks the standard, and prints the tag's value.
    warnings.filterwarnings("ignore", module="pydicom")
    log = logging.getLogger("eyesets")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    try:
        with for_a_shell():
            app(prog_name="eyesets")
    except (EyesetsError, OSError) as error:
        print(_inert(_in_words(error)), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        sys.exit("There is not enough memory. Free some, or build with fewer --workers.")
