"""Writes the text about one build, for its card and for the printed summary."""

import json
import pprint
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from eyesets._columns.names import target
from eyesets._pictures.overlay import mask_colours
from eyesets._schema.about import NATIVE, About, Licence
from eyesets._schema.splits import SPLITS
from eyesets._store.census import redundant_ids
from eyesets._store.folder import Folder
from eyesets._store.manifest import Manifest, Provenance, Resize
from eyesets._text import (
    byte_size,
    counted,
    inert_markdown,
    listing,
    markdown_table,
    text_table,
    with_and,
)

_MOST_TWINS_LISTED = 100


def published_section(about: About) -> str:
    splits = [split for split in SPLITS if about.published_rows(split)] or list(SPLITS)
    rows = [
        [count.title, *("-" if n is None else str(n) for n in map(count.expected, splits))]
        for count in about.published_counts
        if count.published or count.column == about.columns_of().id
    ]
    return (
        f"`eyesets build {about.name}` writes the data. It also writes a copy of this card, with "
        "the counts and some pictures of your build. These are the published counts:\n\n"
        + markdown_table([["published", *splits], *rows])
    )


def licence_line(releases: Sequence[str], licence: Licence) -> str:
    line = f"From {inert_markdown('; '.join(releases))}: **{inert_markdown(licence.name)}**."
    return f"{line} {inert_markdown(licence.restriction or '')}".strip()


def build_section(manifest: Manifest) -> str:
    columns = manifest.about.columns_of()
    colours, points = mask_colours(columns.masks), " or the ".join(p.name for p in columns.points)
    legend = ", ".join(
        f"{inert_markdown(target(mask))} in {name}" for mask, (name, _) in colours.items()
    )
    sources = listing(dict.fromkeys(inert_markdown(file.name) for file in manifest.source.files))
    return "\n\n".join(
        [
            *(f"> **{title}.** {inert_markdown(text)}" for title, text in caveats(manifest)),
            *(f"> **Not as published.** {inert_markdown(t)}" for t in manifest.mismatches()),
            f"![Cases of this build]({manifest.montage.path})",
            f"Masks: {legend or 'none'}." + (f" A white cross is the {points}." if points else ""),
            f"Built by eyesets {inert_markdown(manifest.eyesets_version)} from {sources}. "
            f"Configs: {', '.join(manifest.configs)}.",
            _table(manifest.counts_table()),
            *_plan(manifest),
            *_irregularities(manifest),
            *_duplicates(manifest),
        ]
    )


def left_out(manifest: Manifest) -> Iterator[str]:
    groups: dict[str, tuple[str, dict[str, None]]] = {}
    for item in manifest.skipped:
        for code, reason in zip(item.codes, item.reasons, strict=False):
            groups.setdefault(code, (reason, {}))[1][item.id] = None
    for reason, ids in groups.values():
        count = f" ({len(ids):,} cases), for example" if len(ids) > 1 else ""
        yield f"{listing(ids)}{count}: {reason}"
    if counts := manifest.privacy and manifest.privacy.left_out:
        things = with_and(counted(count, kind) for kind, count in counts.items())
        yield f"{things}. To protect patients, the build holds only these counts."


def caveats(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Yield a title and a text for each way in which the build differs from its source dataset."""
    if manifest.synthetic:
        yield (
            "Synthetic sample",
            f"A program drew every picture and label, to stand in for {manifest.about.title}. "
            "It shows no real eye and has no medical meaning.",
        )
    yield from (("Another copy", change) for change in manifest.source.changes)
    if manifest.partial and not any(count.published for count in manifest.about.published_counts):
        advice = " See the warnings." * bool(manifest.warnings)
        yield "Partial build", f"Some files or sheet rows could not be matched.{advice}"
    elif manifest.partial:
        text = "The source's counts differ from the published ones."
        if manifest.about.columns_of().masks:
            text += " A null mask may therefore mean a missing file, and not a healthy eye."
        yield "Partial build", text
    if manifest.privacy and manifest.privacy.may_hold_details:
        yield (
            "Patients' details",
            "These rows were built without leaving out what could identify a patient. Build them "
            "again before you share them.",
        )
    if manifest.excluded:
        reasons = (f"{count:,} where {reason}" for reason, count in manifest.excluded.items())
        total = counted(sum(manifest.excluded.values()), "case")
        yield (
            "Excluded",
            f"The description (dataset.toml) leaves out {total}: {listing(reasons, between='; ')}.",
        )
    if resize := manifest.resize:
        how = {"fov": "cropped to the retina and padded", "disc": "cropped", "none": "padded"}
        square, columns = f"{resize.size}x{resize.size}", manifest.about.columns_of()
        done = f"Photographs were {how[resize.crop]} to a square, scaled to {square}"
        if columns.is_oct:
            done = f"B-scans were not cropped. They were stretched to {square}"
        slices = f" Volumes keep {resize.oct_slices} B-scans." if resize.oct_slices else ""
        side = f" B-scans are {resize.oct_size}x{resize.oct_size}." if resize.oct_size else ""
        has_masks = bool(columns.masks)
        pieces = " Small pieces of a mask may be lost." * (has_masks and not resize.keep_pieces)
        yield (
            "Resized",
            f"{done} and encoded again. Masks, points, sizes and fractions were changed to "
            f"match.{pieces}{slices}{side}",
        )
        if resize.crop == "disc":
            yield "Disc crop", _disc_crop(resize)


def _disc_crop(resize: Resize) -> str:
    text = (
        f"Each square is centred on the disc, and its side is {resize.window:g} times the retina's "
        "diameter. A mask or a point that lies outside the square is null, so the counts are not "
        "the published ones."
    )
    if resize.centred_by_masks:
        text += (
            f" The true masks chose the crop of {counted(resize.centred_by_masks, 'case')}. Such "
            "crops are easier than crops around a predicted disc, so say this when you report "
            "scores."
        )
    if resize.centred_as_given:
        cases = counted(resize.centred_as_given, "case")
        text += f" The crop of {cases} is centred on a point that was given, not on a true mask."
    return text


def _table(rows: Sequence[Sequence[str]]) -> str:
    return markdown_table([[inert_markdown(cell) for cell in row] for row in rows])


def _plan(manifest: Manifest) -> Iterator[str]:
    if manifest.fingerprints:
        yield " ".join(manifest.verdict_lines())
    if manifest.plan.origins:
        yield "### The plan: where each value came from"
        yield _table(manifest.plan.rows())
    if manifest.plan.passed_over:
        yield "These files look like part of the dataset, but were not used:"
        yield "\n".join(f"- {inert_markdown(line)}" for line in manifest.plan.passed_over_lines())


def _irregularities(manifest: Manifest) -> Iterator[str]:
    if manifest.warnings:
        yield "### Warnings"
        lines = (warning.replace("\n", " ") for warning in manifest.warnings)
        yield "\n".join(f"- {inert_markdown(line)}" for line in lines)
    if items := list(left_out(manifest)):
        yield "### Left out"
        if manifest.skipped:
            yield f"{counted(len(manifest.skipped), 'case')} could not be used:"
        yield "\n".join(f"- {inert_markdown(line)}" for line in items)


def _duplicates(manifest: Manifest) -> Iterator[str]:
    if not manifest.duplicates:
        return
    noun = manifest.about.columns_of().noun
    yield f"### Identical {noun}s"
    splits, twins = manifest.duplicate_splits, sorted(redundant_ids(manifest))
    if len(twins) > _MOST_TWINS_LISTED:
        yield (
            f"{len(twins):,} {noun}s are copies of others. The build keeps them all, and "
            "manifest.json lists them. `eyesets.load(folder, deduplicate=True)` keeps one of each."
        )
        return
    yield "\n".join(
        "- " + " = ".join(f"{inert_markdown(id)} ({splits[id]})" for id in ids)
        for ids in manifest.duplicates
    )
    disputes = ". It keeps none if their labels differ within that split" * bool(manifest.disputed)
    yield (
        f"The build keeps them all. This code keeps one {noun} of each group. It prefers the "
        f"copy in test, and then the copy in validation{disputes}:"
    )
    twins = sorted({*twins, *manifest.disputed})
    wrapped = f"twins = set({pprint.pformat(twins, width=76, compact=True)})".replace(
        "\n", "\n" + " " * 12
    )
    column = manifest.about.columns_of().id
    yield (
        f"```python\nfrom datasets import load_dataset\n\n{wrapped}\n"
        f'data = load_dataset("./{manifest.dataset}")\n'
        f'data = data.filter(lambda id: id not in twins, input_columns="{column}")\n```'
    )


def summarise(root: Path, printed: Provenance | None = None, notes: Iterable[str] = ()) -> str:
    """Return a build's summary. `printed` has the names that a private build does not store."""
    built = Folder(root)
    manifest = built.manifest
    if printed and manifest.privacy:
        privacy = manifest.privacy.model_copy(update={"left_out": {}})
        manifest = manifest.model_copy(update=dict(printed) | {"privacy": privacy})
    about, source = built.about, manifest.source
    shards = [shard for config, _, shard in manifest.placed_shards() if config != NATIVE]
    lines = [
        f"{about.title}: {counted(manifest.row_count(), 'row')} in "
        f"{counted(len(shards), f'{manifest.format.title()} shard')} "
        f"({byte_size(sum(shard.bytes for shard in manifest.shards()))}) at {built}",
        f"Layout: {'; '.join(source.releases)}. Licence: {source.licence.name}. "
        f"Configs: {', '.join(manifest.configs)}.",
        "",
        text_table(manifest.counts_table()),
        "",
        *manifest.verdict_lines(),
        *(f"{title}. {text}" for title, text in caveats(manifest)),
        *(f"Left out {line}" for line in left_out(manifest)),
        *notes,
    ]
    if of_all_splits := [origin for origin in manifest.plan.origins if origin.split not in SPLITS]:
        lines += ["", text_table([row[1:] for row in manifest.plan.rows(of_all_splits)]), ""]
    if loose := [origin for origin in manifest.plan.origins if origin.loose]:
        lines += [
            "",
            "These values come from loose files, outside the folders of any known release:",
            text_table(manifest.plan.rows(loose)),
            "",
        ]
    lines += [f"Passed over {line}" for line in manifest.plan.passed_over_lines()]
    if source.unknown_files:
        unknown = counted(source.unknown_files, "file")
        lines.append(f"Passed over {unknown} that eyesets does not recognise as part of the data.")
    if manifest.duplicates:
        groups, noun = counted(len(manifest.duplicates), "group"), about.columns_of().noun
        lines.append(f"{groups} of identical {noun}s: see the card, or run `eyesets audit`.")
    # Without "./", a mistyped or moved folder would be looked up on the Hub.
    path = root.as_posix() if root.is_absolute() else f"./{root.as_posix()}"
    lines += ["", "  from datasets import load_dataset"]
    lines += [
        f"  {about.name.replace('-', '_')} = load_dataset({json.dumps(path, ensure_ascii=False)})"
    ]
    return "\n".join(lines).replace("\n\n\n", "\n\n")
