"""Regenerates the datasets' cards and the README's table of datasets from the builders.

Usage: python scripts/refresh_cards.py [--check]

With --check, it lists the files that are out of date and changes nothing.
"""

import sys
from itertools import groupby
from pathlib import Path

import eyesets
from eyesets._available import HEADERS
from eyesets._cards.card import tracked_card
from eyesets._plan.listed import licences_of
from eyesets._registry import dataset_names, find_builder
from eyesets._text import markdown_table

CHECKOUT = Path(__file__).parents[1]
README, MARK = CHECKOUT / "README.md", "<!-- datasets -->"


def card_of(name: str) -> str:
    builder = find_builder(name)
    return tracked_card(builder._about(), licences_of(builder))


def checked_on(name: str, photographs: int | None) -> str:
    """Return what we had of the genuine data, which the recorded fingerprints tell."""
    on_record = find_builder(name).FINGERPRINTS
    if len(on_record.photographs) == photographs:
        return "whole files"
    return "sheets" if on_record.labels.keys() - on_record.derived.keys() else "neither"


def readme_with(cards: dict[str, Path]) -> str:
    rows = [["Dataset", *HEADERS, "Checked on"]]
    ours = ((name, item) for name, item in eyesets.available().items() if name in cards)
    for task, group in groupby(ours, lambda pair: pair[1].task):
        rows.append([f"**{task}**", *[""] * (len(HEADERS) + 1)])
        for name, item in group:
            link = f"[`{name}`]({cards[name].relative_to(CHECKOUT).as_posix()})"
            rows.append([link, *item.cells, checked_on(name, item.photographs)])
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
