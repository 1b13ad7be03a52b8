"""The command `eyesets export`, which checks its options and calls the writer of a layout."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from eyesets._arguments import StrPath, user_path
from eyesets._cards.sections import caveats, licence_line
from eyesets._errors import EyesetsError, UsageError, option, refusal
from eyesets._export.coco import write_coco
from eyesets._export.imagefolder import write_imagefolder
from eyesets._export.nifti import write_nifti
from eyesets._export.nnunet import write_nnunet
from eyesets._export.table import write_table
from eyesets._output import output_file, writing
from eyesets._store.folder import Folder
from eyesets._text import inert_markdown, printable
from eyesets._version import __version__

ExportKind = Literal["table", "imagefolder", "nnunet", "coco", "nifti"]


def export(
    folder: StrPath,
    *,
    to: ExportKind,
    out: StrPath,
    first_id: int | None = None,
    validation_folder: Literal["validation", "val"] = "validation",
) -> Path:
    """Write a build in the layout of another tool, with a README of its licence and citation.

    An export never replaces existing files.

    Args:
        folder: A folder that `build` or `resize` wrote.
        to: The layout. `"table"` is one row for each case, without pictures. `"imagefolder"` is
            pictures in class folders. `"nnunet"` is raw datasets for nnU-Net v2. `"coco"` is
            masks and points as COCO annotations. `"nifti"` is OCT volumes as NIfTI files.
        out: A new or empty folder. For a table, a new `.csv`, `.parquet` or `.xlsx` file.
        first_id: With `to="nnunet"`, the id of the first nnU-Net dataset. The default is 501.
        validation_folder: With `to="imagefolder"`, the name of the validation split's folder.
            RETFound expects `"val"`.

    Returns:
        The path of the folder or file that was written.

    Examples:
        >>> out = eyesets.export("./palm", to="imagefolder", out="palm-folders")
        >>> sorted(path.name for path in out.iterdir())
        ['README.md', 'test', 'train', 'validation']
    """
    if to not in get_args(ExportKind):
        raise UsageError(f"to must be one of {', '.join(get_args(ExportKind))}, not {to!r}.")
    if validation_folder not in ("validation", "val"):
        raise UsageError(f"validation_folder must be validation or val, not {validation_folder!r}.")
    if validation_folder != "validation" and to != "imagefolder":
        raise UsageError(f"{option('validation_folder', ...)} needs {option('to', 'imagefolder')}.")
    if first_id is not None and to != "nnunet":
        raise UsageError(f"{option('first_id', ...)} needs {option('to', 'nnunet')}.")
    # Each writer fills a folder, and returns the notes for that folder's README.
    writers: dict[str, Callable[[Folder, Path], str]] = {
        "imagefolder": partial(write_imagefolder, validation_folder=validation_folder),
        "nnunet": partial(write_nnunet, first_id=first_id),
        "coco": write_coco,
        "nifti": write_nifti,
    }
    built = Folder(folder)
    out = output_file(out, ".csv", ".parquet", ".xlsx") if to == "table" else user_path(out)
    if to == "table":
        return _export_table(built, out)
    place = out.resolve()
    if place.exists() and (not place.is_dir() or any(place.iterdir()) or place == Path.cwd()):
        raise _in_the_way(out)
    # The folder gets its final name last, so that an interrupted export never looks complete.
    with writing(place, place.with_name(f"{place.name}.unfinished-{os.getpid()}")) as unfinished:
        unfinished.mkdir()
        notes = writers[to](built, unfinished)
        (unfinished / "README.md").write_text(_readme(built, notes), encoding="utf-8")
    return out


def _export_table(built: Folder, out: Path) -> Path:
    readme = out.with_name(f"{out.name}.README.md")
    if os.path.lexists(out):
        raise _in_the_way(out)
    with writing(out) as path:
        text = _readme(built, write_table(built, path))
        if not os.path.lexists(readme):
            with writing(readme) as unfinished:
                unfinished.write_text(text, encoding="utf-8")
        elif readme.read_text("utf-8", "replace") != text:
            raise _in_the_way(readme)
    return out


def _in_the_way(path: Path) -> EyesetsError:
    cause = "exists already, and an export replaces nothing."
    return refusal("output-exists", printable(str(path)), cause, "Name a new path for the output.")


def _readme(built: Folder, notes: str) -> str:
    about, source = built.about, built.manifest.source
    parts = [
        f"# {inert_markdown(about.title)}, exported by eyesets {__version__}",
        inert_markdown(about.description),
        *(f"> **{title}.** {text}" for title, text in caveats(built.manifest)),
        notes,
        f"## Licence\n\n{licence_line(source.releases, source.licence)}",
    ]
    if about.citation:
        parts.append(f"## Citation\n\n```\n{about.citation}\n```")
    return "\n\n".join(parts) + "\n"
