"""Rewrites the YAML and the marked regions of each dataset's card from its builder."""

import sys
import tempfile
from pathlib import Path

from eyesets._cards.card import tracked_card
from eyesets._registry import dataset_names, find_builder

CHECKOUT = Path(__file__).parents[1]


def card_of(name: str) -> str:
    with tempfile.TemporaryDirectory() as cache:
        builder = find_builder(name)(cache_dir=cache)
    return tracked_card(builder._about(), builder._licences())


if __name__ == "__main__":
    stale = []
    for name in dataset_names():
        folder = CHECKOUT.joinpath(*find_builder(name).__module__.split(".")[:-1])
        if not folder.is_dir():
            continue
        path, card = folder / "README.md", card_of(name)
        if not path.exists() or path.read_text(encoding="utf-8") != card:
            stale.append(name)
            if "--check" not in sys.argv:
                path.write_text(card, encoding="utf-8", newline="\n")
    print(f"Out of date: {', '.join(stale)}" if stale else "All cards are up to date.")
