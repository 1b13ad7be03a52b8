"""Groups a release's chosen files into cases, and finds the problems that show in their names."""

from collections.abc import Iterator, Mapping, Sequence

from eyesets._discover.finds import Find
from eyesets._discover.layout import Layout, Masks, Photographs, RawVolume, Release, Scans
from eyesets._discover.plan import PlannedCase, Volume
from eyesets._errors import option
from eyesets._pictures.masks import MaskSet
from eyesets._schema.about import About
from eyesets._schema.columns import MaskFormat
from eyesets._schema.names import flag_of
from eyesets._schema.splits import SPLITS
from eyesets._text import listing


def gather_cases(finds: Sequence[Find], layout: Layout) -> list[PlannedCase]:
    cases: dict[str, PlannedCase] = {}
    order = {place: rank for rank, (_, place, _) in enumerate(layout.places)}
    roots_with_scans = {
        found.root for found in finds if isinstance(found.place, Scans) and found.number <= 1
    }

    def preference(found: Find) -> tuple[bool, int]:
        is_photograph = isinstance(found.place, Photographs)
        return (
            (found.root not in roots_with_scans, order[found.place])
            if is_photograph
            else (True, len(order))
        )

    formats = (place.format for place in order if isinstance(place, Masks))
    sets = {format: MaskSet(format.columns, format.greys) for format in formats}
    best: dict[str, Photographs] = {}
    for found in sorted(finds, key=preference):
        _add(cases.setdefault(found.id, PlannedCase(found.id, found.split)), found, sets)
        if (
            isinstance(found.place, Photographs)
            and found.root in roots_with_scans
            and best.setdefault(found.id, found.place) is found.place
        ):
            cases[found.id].rivals.append(found.member)
    real = [case for case in cases.values() if case.photographs or case.masks or case.volumes]
    volumes = [volume for case in real for volume in case.volumes.values()]
    all_start_at_one = len(volumes) > 1 and all(min(volume) == 1 for volume in volumes)
    for case in real:
        case.problems += _orphans(case)
        case.problems += _volume_problems(case, layout, all_start_at_one=all_start_at_one)
    return sorted(real, key=lambda case: (SPLITS.index(case.split), case.id))


def _add(case: PlannedCase, found: Find, sets: Mapping[MaskFormat, MaskSet]) -> None:
    place, member = found.place, found.member
    if found.split != case.split:
        case.problems.append(
            f"{member} is in the split {found.split}, but {case.id} also has a file in "
            f"{case.split}. Remove the wrong file."
        )
    if isinstance(place, Photographs):
        case.photographs.append(member)
        for name, value in place.values.items():
            if case.values.setdefault(name, value) != value:
                case.problems.append(
                    f"{case.photographs[0]} and {member} are in folders that disagree on `{name}`. "
                    "Remove the wrong file."
                )
    elif isinstance(place, Masks):
        case.add_mask(sets[place.format], member)
    elif isinstance(place, Scans):
        case.volumes.setdefault(place, {}).setdefault(found.number, []).append(member)
    elif isinstance(place, RawVolume) and case.raw_volume is None:
        case.raw_volume = f"{member}: {case.id} {place.complaint}"


def _orphans(case: PlannedCase) -> list[str]:
    if case.photographs:
        return []
    files = [*(str(member) for _, member in case.masks), *map(_folder, case.volumes.values())]
    return [f"{file} has no photograph {case.id}. Add the source that has it." for file in files]


def _volume_problems(case: PlannedCase, layout: Layout, *, all_start_at_one: bool) -> Iterator[str]:
    if case.raw_volume and not case.volumes:
        yield case.raw_volume
    for place, volume in case.volumes.items():
        is_full = layout.volume_shape is not None and len(volume) == layout.volume_shape[0]
        assert place
        latest_start = 1 if all_start_at_one or is_full else max(place.first_numbers)
        gaps = [n for n in range(min(min(volume), latest_start), max(volume)) if n not in volume]
        if gaps == [0]:
            yield (
                f"{_folder(volume)}: {case.id} lacks B-scan 0. If its B-scans were numbered from "
                "1, number them from 0; if the first is lost, copy that folder again."
            )
        elif gaps:
            yield (
                f"{_folder(volume)} has a gap: {case.id} lacks B-scan {listing(map(str, gaps))}. "
                "Download or copy that folder again."
            )


def _folder(volume: Volume) -> str:
    return str(next(iter(volume.values()))[0]).rpartition("/")[0]


def settle_missing_masks(
    cases: Sequence[PlannedCase], releases: Sequence[Release], layout: Layout, about: About
) -> tuple[list[str], list[str]]:
    """Decide for each missing mask file whether the mask is absent, unknown or an error.

    Return two lists of messages: the errors that `--partial` accepts, and the warnings.
    """
    gaps, warnings = [], []
    published = {count.column: count for count in about.published_counts}
    columns = about.columns_of()
    for split in SPLITS:
        in_split = [case for case in cases if case.split == split]
        shipped = {column for case in in_split for column in case.mask_files}
        if not layout.masks_can_be_absent:
            _check_groups(in_split, shipped, layout)
            continue
        vouched = set(columns.masks) if all(release.complete for release in releases) else set()
        for group in layout.masks_shipped_together:
            vouched |= set(group) if shipped.intersection(group) else set()
        rows = published.get(columns.id)
        is_whole = rows and sum(bool(c.photographs) for c in in_split) >= (
            rows.expected(split) or 0
        )
        for mask in sorted(vouched - shipped):
            count = published.get(flag_of(mask))
            # A few cases may all lack this structure, but a whole split must have some files.
            if is_whole and count and count.expected(split):
                vouched.remove(mask)
                text = (
                    f"{split} has no file at all for `{mask}`, though {count.expected(split)} are "
                    "published"
                )
                if any((split, mask) in release.may_lack for release in releases):
                    warnings.append(
                        f"{text}. Some genuine copies lack these files. The mask is stored as "
                        "null, which means unknown."
                    )
                else:
                    gaps.append(
                        f"{text}. Restore the files, or pass {option('partial')} to store the mask "
                        "as null, which means unknown."
                    )
        for case in in_split:
            case.absent_masks = frozenset((shipped | vouched) - case.mask_files)
    return gaps, warnings


def _check_groups(cases: Sequence[PlannedCase], shipped: set[str], layout: Layout) -> None:
    for group in layout.masks_shipped_together:
        for case in cases:
            if case.mask_files.intersection(group):
                case.problems += [
                    f"{case.masks[0][1]} is there, but {case.id} has no file for `{name}`. "
                    "Restore it."
                    for name in group
                    if name in shipped - case.mask_files
                ]
