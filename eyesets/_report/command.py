"""`eyesets report`."""

import os
from pathlib import Path

import jinja2

from eyesets._audit.command import audit
from eyesets._cards.sections import caveats
from eyesets._console import progress
from eyesets._errors import EyesetsError, UsageError, unwritable
from eyesets._folder.folder import Folder
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath, user_path
from eyesets._pictures.overlay import mask_colours
from eyesets._report.plots import area_histogram
from eyesets._report.tiles import tile_of
from eyesets._schema.columns import UNLABELLED, target
from eyesets._schema.fingerprints import mismatches
from eyesets._text import printable


def report(folder: StrPath, *, out: StrPath = "report.html") -> Path:
    """Write one self-contained page about a build, and return its path."""
    built, out = Folder(folder), user_path(out)
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise UsageError(f"{printable(str(out))} is not the name of an .html file. Name one.")
    columns, manifest = built.about.columns_of(), built.manifest
    findings = audit(folder)
    made = ordered_map(
        lambda item: tile_of(columns, *item),
        built.rows_with_splits(built.full_config),
        weight=lambda item: columns.volume_bytes(item[1]),
    )
    tiles = list(progress(made, "Drawing", manifest.row_count()))
    labels = [
        name for name in (*columns.label.classes, UNLABELLED) if any(t.label == name for t in tiles)
    ]
    colours = {target(mask): code for mask, (_, code) in mask_colours(columns.masks).items()}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eyesets._report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=built.about.title,
        manifest=manifest,
        caveats=[
            *caveats(manifest),
            *(("Not as published", m) for m in mismatches(manifest.fingerprints)),
        ],
        counts=manifest.counts_table(),
        audit=findings,
        tiles={tile.id: tile for tile in tiles},
        splits=list(manifest.split_sizes()),
        labels=labels,
        colours=colours,
        histograms=[found for name in colours if (found := area_histogram(name, tiles, labels))],
    )
    unfinished = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_text(page, encoding="utf-8", errors="backslashreplace")
        unfinished.replace(out)
    except OSError as error:
        raise EyesetsError(unwritable(printable(str(out)), error)) from error
    finally:
        if unfinished.exists():
            unfinished.unlink()
    return out
