"""Draws the splits, so that each patient and each set of identical photographs is in one."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import xxhash

from eyesets._columns.names import PATIENT
from eyesets._console import progress
from eyesets._errors import EyesetsError
from eyesets._groups import joined_groups
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import picture_in
from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._pictures.strip import strip_jpeg
from eyesets._plan.plan import PlannedCase
from eyesets._schema.splits import SPLITS
from eyesets._sources.kinds import is_dicom
from eyesets._text import counted, listing, printable


def draw_splits(
    cases: Sequence[PlannedCase], shares: Mapping[str, float], seed: int, workers: int
) -> list[list[str]]:
    """Set each case's split. Return the groups of patients that identical photographs join.

    A case without a patient counts as a patient who is named by the case's id.
    """
    patients = (case.values.get(PATIENT) for case in cases)
    units = [(name is None, name or case.id) for case, name in zip(cases, patients, strict=True)]
    keys = ordered_map(_photograph_key, cases, workers, lambda case: case.stored_bytes)
    owners = defaultdict(list)
    for unit, key in zip(units, progress(keys, "Finding copies", len(cases), "case"), strict=True):
        owners[key or unit].append(unit)
    groups = [sorted(group) for group in joined_groups(owners.values())]
    # A group goes where its first patient would go alone, so that a new copy rarely moves it.
    splits = {unit: _drawn(group[0][1], shares, seed) for group in groups for unit in group}
    for case, unit in zip(cases, units, strict=True):
        case.split = splits[unit]
    return [[name for _, name in group] for group in groups if len(group) > 1]


def _drawn(patient: str, shares: Mapping[str, float], seed: int) -> str:
    digest = hashlib.sha256(f"{seed}:{patient}".encode()).digest()
    place = int.from_bytes(digest[:8], "big") / 2**64 * sum(shares.values())
    splits = [split for split in SPLITS if shares.get(split)]
    for split in splits:
        if (place := place - shares[split]) < 0:
            return split
    return splits[-1]


def _photograph_key(case: PlannedCase) -> str | None:
    """Return a hash that ignores the metadata. A faulty file has none, and is reported later."""
    file = case.photographs[0]
    try:
        data = file.peek()
        picture = picture_in(data, file) if is_dicom(data) else data
        if not isinstance(picture, bytes | bytearray):
            return xxhash.xxh3_128_hexdigest(picture.convert("RGB").tobytes())
        with opened(picture, file, PICTURE_FORMATS, "a photograph") as image:
            is_jpeg = image.format in ("JPEG", "MPO")
            content = strip_jpeg(picture) if is_jpeg else image.convert("RGB").tobytes()
        return xxhash.xxh3_128_hexdigest(content)
    except EyesetsError:
        return None


def split_warnings(cases: Sequence[PlannedCase], shares: Mapping[str, float]) -> Iterator[str]:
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
            "No patient is named, so each photograph is assigned to a split separately, and the "
            "two eyes of one patient may end up in different splits. Set `patient` in "
            'dataset.toml, or write patient = "id" if each photograph is of a different person.'
        )
    elif shares and (lone := [case.id for case in cases if not case.values.get(PATIENT)]):
        yield (
            "These photographs have no patient, so each is assigned to a split separately: "
            f"{listing(lone)}. Fill in their patients, or list them under `exclude`."
        )
    drawn = {case.split for case in cases}
    if empty := [split for split in shares if shares[split] and split not in drawn]:
        yield (
            f"No patient was assigned to {' or '.join(empty)}. Try another `seed` under [splits] "
            "in dataset.toml."
        )
