"""Decides what a missing file or row means, from what the other cases of its split have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eyesets._columns.names import Role, flag_of
from eyesets._errors import Problem, option
from eyesets._plan.plan import PlannedCase
from eyesets._plan.planner import Planner, Slot
from eyesets._plan.releases import Dataset
from eyesets._plan.sheet_rows import bad_value, no_row
from eyesets._schema.about import About
from eyesets._schema.published import Count, withheld_counts
from eyesets._text import quoted


def _by_split(planner: Planner) -> Iterator[tuple[str, list[PlannedCase], set[str]]]:
    """Yield each split with its cases, and with the masks that it has any file for."""
    groups = defaultdict(list)
    for case in planner.cases.values():
        groups[case.split].append(case)
    for split, cases in groups.items():
        yield split, cases, {mask for case in cases for mask in case.mask_files}


def doubt_absent_masks(
    planner: Planner, about: About, dataset: Dataset, *, is_vouched: bool
) -> list[Problem]:
    """Make a mask unknown in a split that has no file for it, since a folder may have been lost.

    The mask stays absent if the split is known to be annotated, as all are with `is_vouched`, and
    if the photographs that the copy lacks could have all its published masks. Return a problem for
    each split that should have had files. A release need not annotate every split.
    """
    lost, counts = [], {count.column: count for count in about.published_counts}
    for split, cases, shipped in _by_split(planner):
        lacking = max((about.published_rows(split) or 0) - len(cases), 0)
        for mask in sorted({mask for case in cases for mask in case.absent_masks} - shipped):
            is_annotated = is_vouched or not shipped.isdisjoint(planner.together[mask])
            count = counts.get(flag_of(mask))
            if not is_annotated or (count and (count.expected(split) or 0) > lacking):
                lost += [(split, mask)] if is_annotated or not dataset.RELEASES else []
                for case in cases:
                    case.absent_masks -= {mask}
    lost += () if dataset.RELEASES else _lacking_masks(planner, about)
    cause = "has no file at all for `{}`, so that mask is stored as unknown there, not as absent."
    remedy = f"Restore the files, or pass {option('partial')} to accept that."
    return [Problem("no-masks", split, cause.format(mask), remedy) for split, mask in lost]


def _lacking_masks(planner: Planner, about: About) -> Iterator[Slot]:
    """Yield each published mask that a split has no file for, unless an edition withholds it."""
    masks = {flag_of(mask): mask for mask in about.columns_of().masks}
    shipped = {split: found for split, _, found in _by_split(planner)}

    def is_lacking(count: Count, split: str) -> bool:
        mask = masks.get(count.column)
        return split in shipped and mask is not None and mask not in shipped[split]

    withheld = withheld_counts(about.published_counts, is_lacking)
    for count in about.published_counts:
        for split in filter(count.expected, count.firm):
            if is_lacking(count, split) and (count, split) not in withheld:
                yield split, masks[count.column]


def empty_columns(planner: Planner, about: About) -> Iterator[Problem]:
    """Yield a problem for each sheet whose column is empty, though values of it are published."""
    for (split, name), empty in planner.empty.items():
        counts = (count for count in about.published_counts if count.column == name)
        cell = next((cells[0] for _, cells in empty if cells), None)
        if (
            cell is not None
            and not planner.sources.get((split, name))
            and any(count.expected(split) for count in counts)
        ):
            cause = f"has no value under {quoted(cell.header)} for any photograph of {split}."
            remedy = f"Restore the owner's sheet, or pass {option('partial')} to accept that."
            yield Problem("empty-column", cell.sheet, cause, remedy)


def check_annotations(planner: Planner, about: About, is_complete: bool) -> Iterator[Problem]:
    """Refuse each case of a release that lacks an annotation which others of its split have.

    Yield a problem for each annotation that a complete release lacks for a whole split.
    """
    schema = about.columns_of()
    for (split, name), empty in planner.empty.items():
        sources = planner.sources.get((split, name))
        if name in schema.names(Role.OTHER):
            continue
        if sources:
            for case, cells in empty:
                case.problems += (
                    bad_value(cells[0].where, case.id, cells[0].in_words, name).problems
                    if cells
                    else [no_row(case.photographs[0], next(iter(sources))[0])]
                )
        elif is_complete:
            source = empty[0][0].photographs[0].location.source
            cause = f": no sheet gives `{name}` for the {split} photographs."
            yield Problem("no-sheet", source, cause, "Restore that sheet and its header.")
    for _, cases, shipped in _by_split(planner):
        for pair in (pair for pair in schema.nested if shipped.issuperset(pair)):
            _check_pairs(cases, set(pair))


def _check_pairs(cases: Sequence[PlannedCase], pair: set[str]) -> None:
    """The file of an outer mask may hold only the rim, so it needs the file of the inner one."""
    for case in cases:
        if len(lacking := pair - case.mask_files - case.absent_masks) == 1:
            cause = f"has no file for `{min(lacking)}`."
            case.problems.append(Problem("no-mask", str(case.photographs[0]), cause, "Restore it."))
