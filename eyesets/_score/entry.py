"""Opens what a user names as predictions: files, folders, archives and dicts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from eyesets._arguments import flattened
from eyesets._errors import UsageError, one_per_cause, raise_all
from eyesets._paths import StrPath, user_path
from eyesets._score.files import INTEREST, add_files
from eyesets._score.in_memory import InMemory, add_mapping
from eyesets._score.nnunet import LEGEND, legends_above
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sources.walk import Sources
from eyesets._text import listing

Given = StrPath | InMemory | Sequence["Given"]
Foreground = Literal["black", "white"] | None


@contextmanager
def opened_entry(rules: Rules, given: Given, foreground: Foreground) -> Iterator[Predictions]:
    if foreground not in ("black", "white", None):
        raise UsageError(f"foreground must be black or white, not {foreground!r}.")
    predictions, paths = Predictions(), paths_in(given)
    with Sources([*paths, *legends_above(paths)], INTEREST) as opened:
        add_files(predictions, rules, opened.members, foreground)
        for item in flattened([given]):
            if isinstance(item, Mapping):
                add_mapping(predictions, rules, item)
        if not predictions.tasks:
            raise_all(one_per_cause(predictions.problems) or [_nothing_found(rules, paths)])
        yield predictions


def paths_in(given: Any) -> list[Path]:
    items = [item for item in flattened([given]) if not isinstance(item, Mapping)]
    if any(hasattr(item, "shape") or isinstance(item, float) for item in items):
        raise UsageError(
            'Predictions are joined by id, so give a dict such as {"V0001": {"pm_label": 0.9}}. '
            'From a DataFrame, that is frame.set_index("image_id").to_dict("index").'
        )
    return [user_path(item) for item in items]


def _nothing_found(rules: Rules, paths: Sequence[Path]) -> str:
    sheets = rules.sheets
    headers = (
        ", ".join([sheets.id_headers[0], *(names[0] for names in item.headers)])
        for item in sheets.annotations
    )
    return (
        f"{listing(map(str, paths)) or 'The call'} holds no {rules.title} predictions. "
        f"Expected a sheet with columns like {' or '.join(f'({h})' for h in headers)}, or folders "
        f"of masks like {listing(rules.submission.masks, 3) or 'disc/{id}.png'}, or those of "
        f"nnU-Net with their {LEGEND}."
    )
