"""What a card says about one particular build."""

import json
import textwrap
from collections.abc import Iterator, Sequence

from eyesets._folder.duplicates import redundant_ids
from eyesets._folder.manifest import Manifest
from eyesets._pictures.overlay import mask_colours
from eyesets._plan.layout import Licence
from eyesets._schema.columns import target
from eyesets._schema.counts import counts_table
from eyesets._schema.dataset import SPLITS, DatasetSpec
from eyesets._text import counted, inert_markdown, markdown_table


def published_section(spec: DatasetSpec) -> str:
    rows = [[count.title, *map(str, count.published)] for count in spec.counts]
    return (
        f"`eyesets build {spec.name}` writes the data, and a copy of this card with the counts and "
        f"pictures of what it built.\n\n{markdown_table([['published', *SPLITS], *rows])}"
    )


def licence_line(releases: Sequence[str], licence: Licence) -> str:
    line = f"From {inert_markdown('; '.join(releases))}: **{inert_markdown(licence.name)}**."
    return f"{line} {inert_markdown(licence.restriction or '')}".strip()


def build_section(spec: DatasetSpec, manifest: Manifest) -> str:
    legend = ", ".join(f"{target(m)} in {c}" for m, (c, _) in mask_colours(spec.columns).items())
    sources = ", ".join(inert_markdown(file.name) for file in manifest.source.files)
    return "\n\n".join(
        [
            *(f"> **{title}.** {text}" for title, text in caveats(spec, manifest)),
            f"![Samples of this build]({manifest.montage.path})",
            f"Outlines: {legend}. The white cross is the fovea.",
            f"Built by eyesets from {sources}. Configs: {', '.join(manifest.configs)}.",
            markdown_table(counts_table(spec, manifest.counts)),
            *_irregularities(manifest),
            *_duplicates(spec, manifest),
        ]
    )


def caveats(spec: DatasetSpec, manifest: Manifest) -> Iterator[tuple[str, str]]:
    """The ways in which a build is not the published dataset."""
    if manifest.synthetic:
        yield (
            "Synthetic sample",
            (
                f"A program drew every picture and label, to stand in for {spec.title}. "
                "It shows no real eye and has no medical meaning."
            ),
        )
    if manifest.partial:
        yield (
            "Partial build",
            (
                "The source differs from the published counts, so a mask that is absent here may "
                "be a missing file and not a healthy eye."
            ),
        )
    if resize := manifest.resize:
        how = "cropped to the retina and padded" if resize.crop == "fov" else "padded"
        slices = f" Volumes keep {resize.oct_slices} B-scans." if resize.oct_slices else ""
        side = f" B-scans are {resize.oct_size}x{resize.oct_size}." if resize.oct_size else ""
        yield (
            "Resized",
            (
                f"Photographs were {how} to a square, scaled to {resize.size}x{resize.size} and "
                f"encoded again. Masks, foveas, sizes and fractions follow them.{slices}{side}"
            ),
        )


def _irregularities(manifest: Manifest) -> Iterator[str]:
    if manifest.warnings:
        yield "### Warnings"
        yield "\n".join(f"- {inert_markdown(warning)}" for warning in manifest.warnings)
    if manifest.skipped:
        yield f"### Left out\n\n{counted(len(manifest.skipped), 'sample')} failed a check:"
        yield "\n".join(
            f"- {item.id}: {inert_markdown(' '.join(item.reasons))}" for item in manifest.skipped
        )


def _duplicates(spec: DatasetSpec, manifest: Manifest) -> Iterator[str]:
    if not manifest.duplicates:
        return
    yield "### Identical photographs"
    yield "\n".join(
        "- " + " = ".join(f"{id} ({spec.split_of(id)})" for id in ids)
        for ids in manifest.duplicates
    )
    yield "All are kept. To keep one of each, preferring test, then validation:"
    ids = json.dumps(sorted(redundant_ids(spec, manifest.duplicates)))[1:-1]
    wrapped = textwrap.fill(f"twins = {{{ids}}}", 88, subsequent_indent=" " * 9)
    yield (
        f"```python\nfrom datasets import load_dataset\n\n{wrapped}\n"
        f'data = load_dataset("./{spec.name}")\n'
        f'data = data.filter(lambda id: id not in twins, input_columns="{spec.columns.id}")\n```'
    )
