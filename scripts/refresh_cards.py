"""Regenerates the datasets' cards and the README's table of datasets from the builders.

Usage: python scripts/refresh_cards.py [--check]

With --check, it lists the files that are out of date and changes nothing.
"""

import sys
from pathlib import Path

import eyesets
from eyesets._cards.card import tracked_card
from eyesets._plan.listed import licences_of
from eyesets._registry import dataset_names, find_builder
from eyesets._text import markdown_table

CHECKOUT = Path(__file__).parents[1]
README, MARK = CHECKOUT / "README.md", "<!-- datasets -->"


def card_of(name: str) -> str:
    builder = find_builder(name)
    return tracked_card(builder._about(), licences_of(builder))


def readme_with(cards: dict[str, Path]) -> str:
    rows = [["Dataset", "Photographs", "Annotations", "Licence", "How to get it"]]
    for name, item in eyesets.available().items():
        if name in cards:
            link = f"[`{name}`]({cards[name].relative_to(CHECKOUT).as_posix()})"
            rows.append([link, item.size, item.annotations, item.licence, item.how_to_get])
    before, _, after = README.read_text(encoding="utf-8").split(MARK)
    return f"{before}{MARK}\n\n{markdown_table(rows)}\n\n{MARK}{after}"


if __name__ == "__main__":
    folders = {
        n: CHECKOUT.joinpath(*find_builder(n).__module__.split(".")[:-1]) for n in dataset_names()
    }
    cards = {name: folder / "README.md" for name, folder in folders.items() if folder.is_dir()}
    texts = {path: card_of(name) for name, path in cards.items()} | {README: readme_with(cards)}
    stale = []
    for path, text in texts.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(path.relative_to(CHECKOUT).as_posix())
            if "--check" not in sys.argv:
                path.write_text(text, encoding="utf-8", newline="\n")
    print(f"Out of date: {', '.join(stale)}" if stale else "All cards are up to date.")
