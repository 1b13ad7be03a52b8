"""A built folder as the files of a repo, converted one shard at a time."""

import hashlib
import io
from collections.abc import Callable

from eyesets._cards.card import with_cards
from eyesets._console import progress
from eyesets._folder.arrow import write_table
from eyesets._folder.folder import Folder
from eyesets._folder.manifest import MANIFEST, Format, Manifest, Montage, Shard
from eyesets._schema.features import features_of


def export(
    built: Folder,
    format: Format,
    repo_id: str,
    earlier: Manifest | None,
    send: Callable[[str, bytes], None],
) -> Manifest:
    """Hand every file to `send`, and return the manifest that lists them."""
    source = built.manifest
    digest = source.digest
    if format != source.format:
        # Paths must be known before the converted bytes are, so they follow from the originals.
        digest = hashlib.sha256(f"{digest} {format}".encode()).hexdigest()[:16]
    configs: dict[str, dict[str, list[Shard]]] = {}
    jobs = source.placed_shards()
    for config, split, shard in progress(jobs, "Publishing", len(jobs), "shard"):
        done = configs.setdefault(config, {}).setdefault(split, [])
        path = f"data/{digest}/{config}/{split}-{len(done):05d}.{format}"
        content = _content(built, config, shard, format)
        send(path, content)
        sha256 = hashlib.sha256(content).hexdigest()
        done.append(Shard(path=path, bytes=len(content), sha256=sha256, rows=shard.rows))
        del content  # Or two shards would be held at once.
    picture = built.read(source.montage).to_pybytes()
    montage = Montage.of(f"data/{digest}/montage.jpg", picture)
    carried = earlier.restriction if earlier and not source.source.licence.restriction else None
    changes = {
        "format": format,
        "digest": digest,
        "configs": configs,
        "montage": montage,
        "earlier_restriction": carried,
    }
    manifest, cards = with_cards(source.model_copy(update=changes), repo_id=repo_id)
    for path, small in {montage.path: picture, **cards, MANIFEST: manifest.to_bytes()}.items():
        send(path, small)
    return manifest


def _content(built: Folder, config: str, shard: Shard, format: Format) -> bytes:
    if format == built.manifest.format:
        return bytes(built.read(shard))
    sink = io.BytesIO()
    schema = features_of(built.columns(config)).arrow_schema
    write_table(built.table(shard).cast(schema), sink, format)
    return sink.getvalue()
