"""What the command line says about a folder that it has just written."""

import json
from pathlib import Path

from eyesets._cards.sections import caveats
from eyesets._folder.folder import Folder
from eyesets._schema.counts import counts_table
from eyesets._text import byte_size, counted, text_table


def summarise(root: Path) -> str:
    built = Folder(root)
    spec, manifest, source = built.spec, built.manifest, built.manifest.source
    shards = manifest.shards()
    lines = [
        f"{spec.title}: {counted(manifest.row_count(), 'row')} in "
        f"{counted(len(shards), f'{manifest.format.title()} shard')} "
        f"({byte_size(sum(shard.bytes for shard in shards))}) at {built}",
        f"Layout: {'; '.join(source.releases)}. Licence: {source.licence.name}. "
        f"Configs: {', '.join(manifest.configs)}.",
        "",
        text_table(counts_table(spec, manifest.counts)),
        "",
        *(f"{title}. {text}" for title, text in caveats(spec, manifest)),
        *(f"Left out {item.id}: {' '.join(item.reasons)}" for item in manifest.skipped),
    ]
    if source.unknown_files:
        lines.append(f"Passed over {counted(source.unknown_files, 'file')} that no rule knows.")
    if manifest.duplicates:
        groups = counted(len(manifest.duplicates), "group")
        lines.append(f"{groups} of identical photographs: see the card, or run `eyesets audit`.")
    # Without "./", a mistyped or moved folder would be looked up on the Hub.
    path = root.as_posix() if root.is_absolute() else f"./{root.as_posix()}"
    lines += ["", "  from datasets import load_dataset"]
    lines += [f"  {spec.name} = load_dataset({json.dumps(path, ensure_ascii=False)})"]
    return "\n".join(lines).replace("\n\n\n", "\n\n")
