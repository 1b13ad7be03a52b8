"""`eyesets report`."""

from pathlib import Path

import jinja2

from eyesets._audit.command import audit
from eyesets._cards.sections import caveats
from eyesets._console import progress
from eyesets._folder.folder import Folder
from eyesets._output import output_file, writing
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath
from eyesets._pictures.overlay import mask_colours
from eyesets._report.plots import area_histogram
from eyesets._report.tiles import tile_of
from eyesets._schema.columns import UNLABELLED, target
from eyesets._schema.fingerprints import mismatches


def report(folder: StrPath, *, out: StrPath = "report.html") -> Path:
    """Write one self-contained page about a build, and return its path."""
    built, out = Folder(folder), output_file(out, ".html", ".htm")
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
    with writing(out) as path:
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out
