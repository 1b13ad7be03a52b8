"""Writes a dataset's fingerprints.json beside its builder, from a build of the published data.

Later builds are compared with these fingerprints, so use only data that is known to be right.

Usage: python scripts/record_fingerprints.py BUILT_FOLDER
"""

import inspect
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from eyesets._pictures.fingerprints import fingerprint_of_mask, fingerprints_of_photograph
from eyesets._pictures.png import decode_mask
from eyesets._registry import find_builder
from eyesets._schema.published import FINGERPRINTS_FILE
from eyesets._store.comparison import FingerprintComparison
from eyesets._store.folder import Folder


def fingerprints(built: Folder) -> dict[str, Any]:
    columns, rows = built.about.columns_of(), defaultdict(list)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for split, row in built.map_rows(lambda split, row: (split, row), "Reading"):
        id = row[columns.id]
        *_, found["photographs"][id] = fingerprints_of_photograph(row[columns.photograph], id)
        for mask in filter(row.get, columns.masks):
            found["masks"].setdefault(mask, {})[id] = fingerprint_of_mask(decode_mask(row[mask]))
        rows[split].append(columns.scalars(row))
    for split in rows:
        for kind, value in (
            FingerprintComparison(built.about, rows, {}).sheet_fingerprints(split).items()
        ):
            if value:
                found[kind][split] = value
    return found


if __name__ == "__main__":
    built = Folder(sys.argv[1])
    if built.manifest.resize or not built.manifest.claims_the_published_counts:
        sys.exit(f"{built} is partial, resized or synthetic. Build the whole data first.")
    path = Path(inspect.getfile(find_builder(built.about.name))).with_name(FINGERPRINTS_FILE)
    path.write_text(json.dumps(fingerprints(built), indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {path}")
