"""Draws the splits, so that each patient and each set of identical photographs is in one."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from eyesets._columns.names import PATIENT, VOLUME_ID
from eyesets._groups import joined_groups
from eyesets._patients.copies import CopyFinder
from eyesets._plan.plan import PlannedCase, by_volume
from eyesets._schema.splits import SPLITS
from eyesets._text import counted, listing, printable
from eyesets._workers import Workers


def draw_splits(
    cases: Sequence[PlannedCase],
    shares: Mapping[str, float],
    seed: int,
    finder: CopyFinder,
    workers: Workers,
) -> list[list[str]]:
    """Set each case's split. Return the groups of patients that identical photographs join.

    A case without a patient counts as a patient who is named by its volume's id, or by its own.
    """
    units = [_unit(case) for case in cases]
    volumes, owners = by_volume(cases), defaultdict[object, list[tuple[bool, str]]](list)
    for volume, found in zip(volumes, finder.keys_of(volumes, workers), strict=True):
        for case in volume:
            owners[_volume_of(case) or id(case)].append(_unit(case))
        for key in found:
            owners["picture", key].append(_unit(volume[0]))
    groups = [sorted(group) for group in joined_groups(owners.values())]
    # A group goes where its first patient would go alone, so that a new copy rarely moves it.
    splits = {unit: _drawn(group[0][1], shares, seed) for group in groups for unit in group}
    for case, unit in zip(cases, units, strict=True):
        case.split = splits[unit]
    return [[name for _, name in group] for group in groups if len(group) > 1]


def _volume_of(case: PlannedCase) -> str | None:
    return case.volume or case.values.get(VOLUME_ID)


def _unit(case: PlannedCase) -> tuple[bool, str]:
    patient = case.values.get(PATIENT)
    return patient is None, patient or str(_volume_of(case) or case.id)


def _drawn(patient: str, shares: Mapping[str, float], seed: int) -> str:
    digest = hashlib.sha256(f"{seed}:{patient}".encode()).digest()
    place = int.from_bytes(digest[:8], "big") / 2**64 * sum(shares.values())
    splits = [split for split in SPLITS if shares.get(split)]
    for split in splits:
        if (place := place - shares[split]) < 0:
            return split
    return splits[-1]


def split_warnings(
    cases: Sequence[PlannedCase], shares: Mapping[str, float], unit: str
) -> Iterator[str]:
    """Yield what the user may want to know about the splits. `shares` is empty if none is drawn."""
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for case in cases:
        if patient := case.values.get(PATIENT):
            splits[patient][case.split] = None
    if shared := [f"{printable(p)} ({', '.join(s)})" for p, s in splits.items() if len(s) > 1]:
        yield (
            f"{counted(len(shared), 'patient')} in more than one split, which makes scores too "
            f"good: {listing(shared)}. Move each patient into one split, or draw the splits with "
            "`shares` under [splits] in dataset.toml."
        )
    if shares and not splits:
        yield (
            f"No patient is named, so each {unit} is assigned to a split separately, and the "
            "two eyes of one patient may end up in different splits. Set `patient` in "
            f'dataset.toml, or write patient = "id" if each {unit} is of a different person.'
        )
    elif shares and (lone := {c.volume or c.id: c for c in cases if not c.values.get(PATIENT)}):
        yield (
            f"These {unit}s have no patient, so each is assigned to a split separately: "
            f"{listing(lone)}. Fill in their patients, or list them under `exclude`."
        )
    drawn = {case.split for case in cases}
    if empty := [split for split in shares if shares[split] and split not in drawn]:
        yield (
            f"No patient was assigned to {' or '.join(empty)}. Try another `seed` under [splits] "
            "in dataset.toml."
        )
