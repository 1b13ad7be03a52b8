"""The command line, which only parses, calls and prints.

A command's parameters have the names of its function's, so `locals()` passes them on.
"""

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
    help="Eye-imaging archives as checked Hugging Face datasets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Built = Annotated[Path, Argument(metavar="DIR", help="A built folder.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[Literal["arrow", "parquet"], Option(help="The format of the shards.")]
Foreground = Annotated[
    Literal["black", "white"] | None,
    Option(help="The colour of the structure in mask files; by default the dataset's."),
]
Subset = Annotated[bool, Option("--subset", help="Score only the ids that are predicted.")]
Split = Annotated[str, Option(help="train, validation or test.")]
Column = Annotated[
    list[str] | None,
    Option(metavar="NAME=HEADER", help="Say what a sheet's column holds, as in risk=p_resnet."),
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN[:CUT,...]", help="Also score each group, as in site or age:60,75."),
]
AtSpecificity = Annotated[
    float | None, Option(metavar="S", help="Find the threshold that gives this specificity.")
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
        str, Argument(help="A name from `eyesets list`, or custom for your own folder.")
    ],
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="[SOURCE]...", help="Folders, archives or URLs. With none, it is downloaded."
        ),
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Draw a small synthetic source.")] = False,
    out: Annotated[Path | None, Option(help="By default ./NAME, or sample/NAME.")] = None,
    format: Format = "arrow",
    partial: Annotated[
        bool, Option("--partial", help="Accept other counts than published.")
    ] = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Leave out cases that fail.")
    ] = False,
    workers: Annotated[int | None, Option(min=1, help="Threads; by default one a core.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say which file would give what.")
    ] = False,
    mask: Annotated[
        list[str] | None, Option(metavar="TARGET=FOLDER", help="For custom: a folder of masks.")
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="For custom: a column of labels. Repeat it for several."),
    ] = None,
    patient: Annotated[
        str | None, Option(metavar="COLUMN", help="For custom: the column that names the patient.")
    ] = None,
    description: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="For custom: a description other than DIR/dataset.toml."),
    ] = None,
) -> None:
    """Turn a dataset's archives into a folder for load_dataset."""
    options = _without(locals(), "name", "sources")
    result = eyesets.build(name, *(sources or ()), **options)
    (_print if dry_run else _print_summary)(result)


@app.command()
def describe(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder or archive of your own.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.toml", help="By default DIR/dataset.toml.")
    ] = None,
) -> None:
    """Draft a dataset.toml, which says what the files and columns of your folder mean."""
    written = eyesets.describe(**locals())
    flag = ["--description", str(written)] if written != folder / "dataset.toml" else []
    line = shlex.join(["eyesets", "build", "custom", str(folder), *flag])
    _print(written.read_text(encoding="utf-8"))
    _print(f"Wrote {written}. Check the lines marked CONFIRM, and then run:\n  {line}")


@app.command()
def verify(folder: Built, as_json: AsJson = False) -> None:
    """Reread a built folder: hashes, schema, every picture, flags and counts."""
    result = eyesets.verify(folder)
    _print(result, as_json=as_json)
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def publish(
    folder: Built,
    repo_id: Annotated[str, Argument(help="The dataset repo, as user/name.")],
    public: Annotated[bool, Option("--public", help="Let everyone see it.")] = False,
    gated: Annotated[bool, Option("--gated", help="Turn on access requests first.")] = False,
    have_permission: Annotated[
        bool, Option("--have-permission", help="The owners allow you to make it public.")
    ] = False,
    format: Format = "parquet",
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would be sent.")] = False,
) -> None:
    """Send a built folder to the Hugging Face Hub in one commit, private by default."""
    _print(eyesets.publish(**locals()))


@app.command()
def audit(
    folder: Built,
    against: Annotated[
        Path | None, Option(metavar="OTHER", help="Another build, or a folder or zip of pictures.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Look for copies, leaks and shortcuts. Findings are not failures."""
    _print(eyesets.audit(folder, against=against), as_json=as_json)


@app.command()
def report(
    folder: Built,
    more: Annotated[list[Path] | None, Argument(metavar="", hidden=True)] = None,
    out: Annotated[Path, Option(metavar="FILE.html")] = Path("report.html"),
    predictions: Annotated[
        list[Path] | None, Option(metavar="PATH...", help="As for score, to show the mistakes.")
    ] = None,
    split: Annotated[str | None, Option(help="The split of the predictions.")] = None,
    foreground: Foreground = None,
    subset: Subset = False,
    column: Column = None,
) -> None:
    """Write one offline page for exploring the cases, their copies and a model's mistakes."""
    # An option takes one value, so the paths after the first arrive as arguments.
    if more and not predictions:
        raise UsageError(f"report takes one folder. For {more[0]}, use --out or --predictions.")
    predictions = [*predictions, *(more or ())] if predictions else None
    _print(f"Wrote {eyesets.report(**_without(locals(), 'more'))}")


@app.command()
def resize(
    folder: Built,
    size: Annotated[int, Option(help="The side of the square, in pixels.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    crop: Annotated[
        Literal["fov", "disc", "none"], Option(help="Crop to the retina or the disc, or keep all.")
    ] = "fov",
    window: Annotated[
        float | None,
        Option(metavar="SHARE", help="A disc crop's side over the retina's; by default 0.35."),
    ] = None,
    centres: Annotated[
        Path | None, Option(metavar="SHEET", help="Predicted disc centres, in native pixels.")
    ] = None,
    oct_slices: Annotated[int | None, Option(help="Keep this many evenly spaced B-scans.")] = None,
    oct_size: Annotated[int | None, Option(help="Scale B-scans to a square of this side.")] = None,
    keep_pieces: Annotated[
        bool, Option("--keep-pieces", help="Keep at least one pixel of every small lesion.")
    ] = False,
) -> None:
    """Write a square, training-ready copy of a build."""
    _print_summary(eyesets.resize(**locals()))


@app.command()
def score(
    folder: Built,
    predictions: Annotated[list[Path], Argument(help="Submission files, folders or zips.")],
    split: Split,
    foreground: Foreground = None,
    subset: Subset = False,
    baseline: Annotated[
        list[Path] | None,
        Option(metavar="OTHER", help="An entry to compare with; repeat it for each of its files."),
    ] = None,
    per_sample: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each case's results here.")
    ] = None,
    column: Column = None,
    by: By = None,
    threshold: Annotated[
        list[str] | None, Option(metavar="[LABEL=]T", help="A risk of T or more is positive.")
    ] = None,
    at_specificity: AtSpecificity = None,
    hd95: Hd95 = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions, as the challenges took them, against a split."""
    options = _without(locals(), "folder", "predictions", "as_json")
    _print(eyesets.score(folder, *predictions, **options), as_json=as_json)


@app.command()
def compare(
    folder: Built,
    model: Annotated[
        list[str],
        Option(metavar="NAME=PATH", help="A model's predictions. Repeat a name for its seeds."),
    ],
    split: Split,
    more: Annotated[list[str] | None, Argument(metavar="", hidden=True)] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the table as .csv, .md or .tex.")
    ] = None,
    foreground: Foreground = None,
    subset: Subset = False,
    column: Column = None,
    by: By = None,
    threshold: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]T", help="One threshold for all models, or one for each."),
    ] = None,
    at_specificity: AtSpecificity = None,
    hd95: Hd95 = False,
    as_json: AsJson = False,
) -> None:
    """Put models in one table, with intervals and paired differences from the first."""
    model = [*model, *(more or ())]
    _print(eyesets.compare(**_without(locals(), "more", "as_json")), as_json=as_json)
    if out and not as_json:
        _print(f"Wrote {out}")


@app.command()
def export(
    folder: Built,
    to: Annotated[Literal["table", "imagefolder", "nnunet", "coco", "nifti"], Option()],
    out: Annotated[Path, Option(help="A new folder; for a table, a .csv, .parquet or .xlsx file.")],
    first_id: Annotated[
        int | None, Option(help="For nnunet: the first dataset's id; by default 501.")
    ] = None,
    validation_folder: Annotated[
        Literal["validation", "val"], Option(help="For imagefolder: RETFound expects val.")
    ] = "validation",
) -> None:
    """Write a build in the layout of another tool."""
    written = eyesets.export(**locals())
    _print(f"Wrote {written}. Its README has the licence and citation.")
    if to == "nnunet":
        names = ", ".join(sorted(path.name for path in written.glob("Dataset*")))
        _print(f"It holds {names}. If your nnU-Net already has such an id, use --first-id.")


def _without(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


def _print_summary(folder: Path) -> None:
    from eyesets._cards.sections import summarise

    _print(summarise(folder))


def _print(result: Any, *, as_json: bool = False) -> None:
    text = json.dumps(asdict(result), indent=2) if as_json else _inert(str(result))
    try:
        print(text, flush=True)
    except OSError as error:
        if not is_disk_full(error):
            raise
        with suppress(OSError):  # Left open, it would fail again at exit.
            sys.stdout.close()
        message = unwritable("Standard output", error, "redirect it to another disk")
        raise EyesetsError(f"{message} What was written is incomplete.") from error


def _inert(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + _inert(record.getMessage()), file=sys.stderr)


def _in_words(error: Exception) -> str:
    """Return the error's message. On a full disk, `tempfile` only says that it found no folder."""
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
    # Pillow warns a little below the limit that is checked here.
    warnings.filterwarnings("ignore", message=".*decompression bomb")
    # pydicom warns of every tag that breaks the standard, and quotes it.
    warnings.filterwarnings("ignore", module="pydicom")
    log = logging.getLogger("eyesets")
    log.handlers, log.propagate = [_Warnings()], False
    log.setLevel(logging.INFO)
    try:
        with for_a_shell():
            app(prog_name="eyesets")
    except (EyesetsError, OSError) as error:
        print(_inert(_in_words(error)), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        sys.exit("There is not enough memory. Free some, or build with fewer --workers.")
