"""The commands that lead to a built folder."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import eyesets
from eyesets._cli.shared import AsJson, Format, Scheduler, Workers, show


def list_datasets(as_json: AsJson = False) -> None:
    """List the public datasets by task: size, annotations, licence and how to get each."""
    found = eyesets.available()
    show(json.dumps(found, default=asdict, indent=2) if as_json else found)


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
    size: Annotated[
        int | None,
        Option(
            help="Store square pictures with this width and height, in pixels, as `eyesets resize` "
            "would. No full-size copy is written."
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
    workers: Workers = None,
    scheduler: Scheduler = None,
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
        "size": size,
        "format": format,
        "partial": partial,
        "skip_invalid": skip_invalid,
        "workers": workers,
        "scheduler": scheduler,
        "mask": mask,
        "label": label,
        "patient": patient,
        "description": description,
    }
    if not dry_run:
        eyesets.build(name, *(sources or ()), **options)
        return
    result = eyesets.build(name, *(sources or ()), dry_run=True, **options)
    show(result)
    raise typer.Exit(1 if result.problems else 0)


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
    show(written.read_text(encoding="utf-8"))
    show(f"Wrote {written}. Check the lines marked CONFIRM, and then run:\n  {line}")
