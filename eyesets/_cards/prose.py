"""A card's prose, and the marked regions in it that are filled in for each build."""

import re
import sys
from pathlib import Path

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


def plain_prose(name: str, description: str, citation: str) -> str:
    prose = _PLAIN_CARD.format(title=name.upper(), description=description)
    return f"{prose}\n## Citation\n\n```\n{citation}\n```\n" if citation else prose


def prose_beside(module: str) -> str | None:
    """That of the README beside the module, if it is a card."""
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
