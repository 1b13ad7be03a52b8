"""Makes the dataset card, a README whose YAML and marked regions are generated, and its montage."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from datasets.info import DatasetInfo, DatasetInfosDict
from huggingface_hub import DatasetCardData

from eyesets._cards.sections import build_section, licence_line, published_section
from eyesets._columns.column import Column
from eyesets._columns.features import features_of
from eyesets._columns.kinds import kind_of
from eyesets._columns.schema import Schema
from eyesets._schema.about import FUNDUS_CONFIG, About, Licence
from eyesets._schema.splits import SPLITS
from eyesets._store.manifest import README, SIDE_CARD, SIDE_YAML, CardFile, Manifest
from eyesets._text import inert_markdown, markdown_table

_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M")
_REGION = re.compile(r"<!-- (?P<name>build|columns|licence) -->\n.*?<!-- /(?P=name) -->", re.DOTALL)
_PLAIN_CARD = """
# {title}

{description}

## What is here

<!-- build -->
<!-- /build -->

## Columns

<!-- columns -->
<!-- /columns -->

## Licence

<!-- licence -->
<!-- /licence -->
"""


def tracked_card(about: About, licences: Mapping[str, Licence]) -> str:
    """Return the card that is kept beside the builder in git. `licences` is keyed by release."""
    # `load_dataset` prints the path of a missing file in its error, so the path holds the advice.
    advice = f"not built yet, so run `eyesets build {about.name}` first"
    patterns = {name: dict.fromkeys(SPLITS, advice) for name in about.configs}
    rows = about.published_total
    first = next(iter(licences.values()))
    metadata = _metadata(about, about.description, first, rows, about.configs, patterns)
    lines = (
        licence_line([name for name in licences if licences[name] == licence], licence)
        for licence in dict.fromkeys(licences.values())
    )
    body = filled(
        about.card,
        build=published_section(about),
        columns=_column_table(about.columns),
        licence="\n\n".join(lines),
    )
    return f"---\n{_dump(metadata)}---\n{body}"


def with_cards(
    manifest: Manifest, *, beside_readme: bool = False, repo_id: str | None = None
) -> tuple[Manifest, dict[str, bytes]]:
    """Return a manifest that lists the build's card files, and each file's content by its path."""
    about = manifest.about
    columns = {c: about.columns_of(c, resized=bool(manifest.resize)) for c in manifest.configs}
    description = about.description_for_pool(is_public=manifest.privacy is None)
    rows, patterns = manifest.row_count(), data_patterns(manifest)
    metadata = _metadata(about, description, manifest.source.licence, rows, columns, patterns)
    if manifest.synthetic:
        metadata["tags"] = [*metadata["tags"], "synthetic"]
        metadata["pretty_name"] += " (synthetic sample)"
        metadata.pop("annotations_creators", None)
    body = filled(
        about.card,
        build=build_section(manifest),
        columns=_column_table(next(iter(columns.values()))),
        licence=licence_line(manifest.source.releases, manifest.source.licence),
    )
    if repo_id and len(manifest.configs) > 1:
        body = _viewer_note(repo_id) + body
    card = f"---\n{_dump(metadata)}---\n{body}"
    if repo_id:
        card = card.replace(f'"./{about.name}"', f'"{repo_id}"')
    texts = {SIDE_YAML: _dump(metadata), SIDE_CARD: card} if beside_readme else {README: card}
    contents = {path: text.encode() for path, text in texts.items()}
    cards = [CardFile.of(path, content) for path, content in contents.items()]
    return manifest.model_copy(update={"cards": cards}), contents


def _viewer_note(repo_id: str) -> str:
    address = f"https://huggingface.co/datasets/{repo_id}/viewer/{FUNDUS_CONFIG}"
    return (
        f"\n> **To look at the data, open the [`{FUNDUS_CONFIG}` view]({address}).** Rows with "
        "their volumes may be too large for the viewer.\n"
    )


def data_patterns(manifest: Manifest) -> dict[str, dict[str, str]]:
    """Return the glob pattern of the shards, by config and split.

    Each pattern includes the build's digest, so `datasets` cannot serve an older build's cache.
    """
    patterns = {}
    for config, splits in manifest.configs.items():
        paths = (shard.path for shards in splits.values() for shard in shards)
        is_numbered = any(f"/{config}-" in path for path in paths)
        folder = f"data/{manifest.digest}/{config}{'-*' * is_numbered}"
        patterns[config] = {split: f"{folder}/{split}-*.{manifest.format}" for split in splits}
    return patterns


def _metadata(
    about: About,
    description: str,
    licence: Licence,
    rows: int,
    columns: Mapping[str, Schema],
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
    passed_on = {  # `load_dataset` puts these into the dataset's `info`.
        "description": description,
        "homepage": about.homepage,
        "license": licence.name,
        "citation": about.citation,
    }
    for info in card_data["dataset_info"] if len(infos) > 1 else [card_data["dataset_info"]]:
        info |= {key: text for key, text in passed_on.items() if text}
    slug = re.sub(r"[^a-z0-9]+", "-", licence.name.lower()).strip("-")
    own_terms = {"license_name": slug or "own-terms"}
    if about.homepage.startswith("https://"):  # The Hub rejects a card with any other link.
        own_terms["license_link"] = about.homepage
    return {
        **about.hub_metadata,
        "license": licence.hub_id,
        **(own_terms if licence.hub_id == "other" else {}),
        "size_categories": [_SIZES[min(max(len(str(rows)) - 3, 0), len(_SIZES) - 1)]],
        "configs": configs,
        "dataset_info": card_data["dataset_info"],
    }


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines, such as a citation, as a block that people can read."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _dump(metadata: Mapping[str, Any]) -> str:
    return yaml.dump(metadata, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _column_table(columns: Iterable[Column]) -> str:
    rows = [[_as_code(column.name), _type_name(column), column.meaning] for column in columns]
    return markdown_table([["Column", "Type", "Meaning"], *rows])


def _as_code(name: str) -> str:
    return f"`{name}`" if re.fullmatch(r"\w+", name) else inert_markdown(name)


def _type_name(column: Column) -> str:
    name = kind_of(column).type_on_card(column)
    return f"{name}, nullable" if column.nullable else name


def plain_prose(name: str, description: str, citation: str) -> str:
    prose = _PLAIN_CARD.format(title=name.upper(), description=description)
    return f"{prose}\n## Citation\n\n```\n{citation}\n```\n" if citation else prose


def prose_beside(module: str) -> str | None:
    """Return the README beside the module, without its YAML and with its marked regions emptied.

    Return None if there is no README with a marked region.
    """
    file = getattr(sys.modules.get(module), "__file__", None)
    readme = Path(file).with_name("README.md") if file else None
    text = readme.read_text(encoding="utf-8") if readme and readme.is_file() else ""
    if not _REGION.search(text):
        return None
    body = text.split("\n---\n", 1)[1] if text.startswith("---\n") else f"\n{text}"
    return _REGION.sub(r"<!-- \g<name> -->\n<!-- /\g<name> -->", body)


def filled(prose: str, **regions: str) -> str:
    return _REGION.sub(
        lambda found: (
            f"<!-- {found['name']} -->\n\n{regions[found['name']]}\n\n<!-- /{found['name']} -->"
        ),
        prose,
    )
