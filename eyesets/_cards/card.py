"""The dataset card: the dataset folder's README, with its YAML and marked regions filled in."""

import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import yaml
from datasets.info import DatasetInfo, DatasetInfosDict
from huggingface_hub import DatasetCardData

from eyesets._cards.sections import build_section, licence_line, published_section
from eyesets._folder.manifest import README, SIDE_CARD, SIDE_YAML, CardFile, Manifest
from eyesets._plan.layout import Licence
from eyesets._schema.columns import Column, Columns, Role
from eyesets._schema.dataset import SPLITS, DatasetSpec
from eyesets._schema.features import features_of
from eyesets._text import markdown_table


def tracked_card(spec: DatasetSpec) -> str:
    """The card as it should stand in the dataset's folder, before anything is built."""
    patterns = {name: {s: f"data/*/{name}/{s}-*.arrow" for s in SPLITS} for name in spec.configs}
    rows = sum(spec.counts[0].published)
    metadata = _metadata(spec, spec.releases[0].licence, rows, spec.configs, patterns)
    licences: dict[Licence, list[str]] = {}
    for release in spec.releases:
        licences.setdefault(release.licence, []).append(release.name)
    return _fill(
        spec,
        metadata,
        build=published_section(spec),
        columns=_column_table(spec.columns),
        licence="\n\n".join(licence_line(names, licence) for licence, names in licences.items()),
    )


def with_cards(
    spec: DatasetSpec,
    manifest: Manifest,
    *,
    beside_readme: bool = False,
    repo_id: str | None = None,
) -> tuple[Manifest, dict[str, bytes]]:
    """The card files of a build by path, and the manifest that lists them."""
    columns = {c: spec.columns_of(c, resized=bool(manifest.resize)) for c in manifest.configs}
    rows = manifest.row_count()
    metadata = _metadata(spec, manifest.source.licence, rows, columns, data_patterns(manifest))
    if manifest.synthetic:
        metadata["tags"] = [*metadata["tags"], "synthetic"]
        metadata["pretty_name"] += " (synthetic sample)"
        metadata.pop("annotations_creators", None)
    card = _fill(
        spec,
        metadata,
        build=build_section(spec, manifest),
        columns=_column_table(next(iter(columns.values()))),
        licence=licence_line(manifest.source.releases, manifest.source.licence),
    )
    if repo_id:
        card = card.replace(f'"./{spec.name}"', f'"{repo_id}"')
    texts = {SIDE_YAML: _dump(metadata), SIDE_CARD: card} if beside_readme else {README: card}
    contents = {path: text.encode() for path, text in texts.items()}
    cards = [CardFile.of(path, content) for path, content in contents.items()]
    return manifest.model_copy(update={"cards": cards}), contents


def data_patterns(manifest: Manifest) -> dict[str, dict[str, str]]:
    """The digest in these paths is what keeps `datasets` from serving an older build's cache."""
    return {
        config: {s: f"data/{manifest.digest}/{config}/{s}-*.{manifest.format}" for s in splits}
        for config, splits in manifest.configs.items()
    }


def _metadata(
    spec: DatasetSpec,
    licence: Licence,
    rows: int,
    columns: Mapping[str, Columns],
    patterns: Mapping[str, Mapping[str, str]],
) -> dict[str, Any]:
    configs = [
        {
            "config_name": name,
            **({"default": True} if index == 0 else {}),
            "data_files": [{"split": split, "path": path} for split, path in paths.items()],
        }
        for index, (name, paths) in enumerate(patterns.items())
    ]
    # Split sizes are left out: with them, a load with `filters=` fails its size check.
    infos = {name: DatasetInfo(features=features_of(columns[name])) for name in patterns}
    card_data = DatasetCardData()
    DatasetInfosDict(infos).to_dataset_card_data(card_data)
    own_terms = {"license_name": re.sub(r"[^a-z0-9]+", "-", licence.name.lower()).strip("-")}
    return {
        **spec.hub_metadata,
        "license": licence.hub_id,
        **(own_terms if licence.hub_id == "other" else {}),
        "size_categories": ["n<1K" if rows < 1000 else "1K<n<10K"],
        "configs": configs,
        "dataset_info": card_data["dataset_info"],
    }


def _dump(metadata: Mapping[str, Any]) -> str:
    return yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)


def _fill(spec: DatasetSpec, metadata: Mapping[str, Any], **regions: str) -> str:
    body = files(spec.name).joinpath(README).read_text(encoding="utf-8").split("\n---\n", 1)[1]
    for name, text in regions.items():
        before, opening, rest = body.partition(f"<!-- {name} -->\n")
        body = f"{before}{opening}\n{text}\n\n{rest[rest.index(f'<!-- /{name} -->') :]}"
    return f"---\n{_dump(metadata)}---\n{body}"


def _column_table(columns: Iterable[Column]) -> str:
    rows = [
        [f"`{column.name}`", _type_name(column) + ", nullable" * column.nullable, column.meaning]
        for column in columns
    ]
    return markdown_table([["Column", "Type", "Meaning"], *rows])


def _type_name(column: Column) -> str:
    picture = "Image (L)" if column.role is Role.MASK else "Image (RGB)"
    names = {"image": picture, "images": "List(Image)", "class": "ClassLabel"}
    return names.get(column.dtype, column.dtype)
