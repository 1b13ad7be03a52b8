"""Rewrites the YAML and the marked regions of each dataset's card from its declaration."""

from pathlib import Path

from eyesets._cards.card import tracked_card
from eyesets._registry import all_specs

if __name__ == "__main__":
    for spec in all_specs():
        card = Path(__file__).parents[1] / spec.name / "README.md"
        card.write_text(tracked_card(spec), encoding="utf-8")
        print(f"Refreshed {spec.name}/README.md")
