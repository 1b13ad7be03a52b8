"""The commands that check, copy or upload a built folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import eyesets
from eyesets._cli.shared import AsJson, Built, Format, Scheduler, Workers, show


def verify(
    folder: Built, workers: Workers = None, scheduler: Scheduler = None, as_json: AsJson = False
) -> None:
    """Check that a built folder is intact: its hashes, columns, pictures and counts.

    The exit status is 1 if a problem is found.
    """
    result = eyesets.verify(folder, workers=workers, scheduler=scheduler)
    show(result, as_json=as_json)
    raise typer.Exit(0 if result.ok else 1)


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
    show(result)


def audit(
    folder: Built,
    against: Annotated[
        Path | None,
        Option(
            metavar="OTHER",
            help="Also look for copies in another built folder, or in a folder or zip of pictures.",
        ),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Look for copied pictures, leaks between splits, and shortcuts to the label.

    The exit status is 0 even if something is found.
    """
    findings = eyesets.audit(folder, against=against, workers=workers, scheduler=scheduler)
    show(findings, as_json=as_json)


def resize(
    folder: Built,
    size: Annotated[int, Option(help="The width and height of the new pictures, in pixels.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    crop: Annotated[
        Literal["fov", "disc", "none"],
        Option(
            help="fov crops to the retina, disc crops around the optic disc, and none keeps the "
            "whole photograph. A B-scan is always kept whole, and is stretched."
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
        int | None, Option(help="Scale each OCT volume's B-scans to this width and height.")
    ] = None,
    keep_pieces: Annotated[
        bool,
        Option(
            help="Keep at least one pixel of every separate piece of a mask, such as a small "
            "lesion.",
        ),
    ] = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a copy of a built folder with square pictures and masks, for training."""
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
        workers=workers,
        scheduler=scheduler,
    )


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
    show(f"Wrote {written}. {readme} has the licence and citation.")
    if to == "nnunet":
        names = ", ".join(sorted(path.name for path in written.glob("Dataset*")))
        show(
            f"It holds {names}. If your nnU-Net already has a dataset with the same number, "
            "export again with --first-id."
        )
