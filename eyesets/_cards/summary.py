"""What is said about a folder that has just been written."""

import json
from pathlib import Path

from eyesets._cards.sections import caveats, left_out
from eyesets._console import in_a_notebook
from eyesets._folder.folder import Folder
from eyesets._schema.about import CUSTOM
from eyesets._schema.fingerprints import verdict_lines
from eyesets._text import byte_size, counted, text_table


def summarise_in_a_notebook(root: Path) -> None:
    """There, as in a shell, a person is reading. A script's output stays its own."""
    if in_a_notebook():
        print(summarise(root))


def summarise(root: Path) -> str:
    built = Folder(root)
    about, manifest, source = built.about, built.manifest, built.manifest.source
    shards = manifest.shards()
    lines = [
        f"{about.title}: {counted(manifest.row_count(), 'row')} in "
        f"{counted(len(shards), f'{manifest.format.title()} shard')} "
        f"({byte_size(sum(shard.bytes for shard in shards))}) at {built}",
        f"Layout: {'; '.join(source.releases)}. Licence: {source.licence.name}. "
        f"Configs: {', '.join(manifest.configs)}.",
        "",
        text_table(manifest.counts_table()),
        "",
        *verdict_lines(manifest.fingerprints),
        *(f"{title}. {text}" for title, text in caveats(manifest)),
        *(f"Left out {line}" for line in left_out(manifest)),
    ]
    if about.name == CUSTOM:
        lines += ["", text_table([row[1:] for row in manifest.plan.rows()]), ""]
    if loose := [origin for origin in manifest.plan.origins if origin.loose]:
        lines += [
            "",
            "From outside any release's own tree:",
            text_table(manifest.plan.rows(loose)),
            "",
        ]
    lines += [f"Passed over {line}" for line in manifest.plan.passed_over_lines()]
    if source.unknown_files:
        lines.append(f"Passed over {counted(source.unknown_files, 'file')} that no rule knows.")
    if manifest.duplicates:
        groups = counted(len(manifest.duplicates), "group")
        lines.append(f"{groups} of identical photographs: see the card, or run `eyesets audit`.")
    # Without "./", a mistyped or moved folder would be looked up on the Hub.
    path = root.as_posix() if root.is_absolute() else f"./{root.as_posix()}"
    lines += ["", "  from datasets import load_dataset"]
    lines += [f"  {about.name} = load_dataset({json.dumps(path, ensure_ascii=False)})"]
    return "\n".join(lines).replace("\n\n\n", "\n\n")
