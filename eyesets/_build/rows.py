"""The one row generator, behind both `eyesets build` and the stock builder methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from eyesets._build.cases import Case, Index
from eyesets._build.read_case import read_case
from eyesets._build.shortfall import Difference, differences, differences_table
from eyesets._console import log, progress
from eyesets._errors import raise_all
from eyesets._parallel import ordered_map
from eyesets._schema.columns import Row
from eyesets._schema.dataset import SPLITS, DatasetSpec
from eyesets._sources.member import Member
from eyesets._text import counted, listing


@dataclass
class RowReader:
    spec: DatasetSpec
    index: Index
    accept_partial: bool
    skip_invalid: bool
    workers: int | None = None
    with_volume: bool = True
    quiet: bool = False
    """Leave out the warnings about soft facts, which mean nothing for synthetic data."""
    skipped: dict[str, list[str]] = field(default_factory=dict, init=False)
    warnings: list[str] = field(default_factory=list, init=False)
    is_partial: bool = field(default=False, init=False)

    def rows(self, only: Sequence[str] = SPLITS) -> Iterator[Row]:
        """Yield rows until one is refused, check the rest, and then raise every problem at once."""
        cases = [case for case in self.index.cases if case.split in only]
        problems = list(self.index.problems)
        if not self.accept_partial:
            problems += self.index.rows_without_photograph
        doomed = bool(
            problems
            or (not self.skip_invalid and any(case.problems for case in self.index.cases))
            or (not self.accept_partial and any(d.firm for d in self._differences(only, [], cases)))
        )
        seen: list[Row] = []
        failed: list[Case] = []
        polarity: dict[Member, bool] = {}
        warnings: dict[str, list[str]] = defaultdict(list)
        read = partial(read_case, self.spec, with_volume=self.with_volume)
        outcomes = ordered_map(read, cases, self.workers, lambda case: case.volume_bytes)
        title = "Listing the problems" if doomed else "Building"
        for outcome in progress(outcomes, title, len(cases), "sample"):
            polarity |= outcome.inverted
            for warning in dict.fromkeys(outcome.warnings):
                warnings[warning].append(outcome.case.id)
            if outcome.row is None:
                failed.append(outcome.case)
                self.skipped[outcome.case.id] = outcome.problems
                doomed |= not self.skip_invalid
                continue
            seen.append(self.spec.columns.scalars(outcome.row))
            if not doomed:
                yield outcome.row
        if not self.quiet:
            self.warnings = [f"{warning}: {listing(ids)}." for warning, ids in warnings.items()]
        for warning in self.warnings:
            log.warning("%s", warning)
        problems += _polarity_problems(polarity) + self._count_problems(only, seen, failed)
        self._raise(problems, any_row=bool(seen))
        assert not doomed, "Rows were held back, so a problem should have been raised."

    def _differences(
        self, only: Sequence[str], rows: list[Row], unread: list[Case]
    ) -> list[Difference]:
        present = {case.split for case in self.index.cases if case.photographs}
        splits = [s for s in SPLITS if (s in only if s in present else self.index.complete)]
        return list(differences(self.spec, splits, rows, unread))

    def _count_problems(
        self, only: Sequence[str], rows: list[Row], failed: list[Case]
    ) -> list[str]:
        found = self._differences(only, rows, failed)
        firm = [difference for difference in found if difference.firm]
        self.is_partial = bool(firm or self.index.rows_without_photograph)
        if found and not self.is_partial:
            log.warning("Some less certain published counts differ:\n%s", differences_table(found))
        if not firm or self.accept_partial:
            return []
        return [
            "The counts differ from the published ones, so files are missing or extra:\n"
            f"{differences_table(firm)}\n"
            "  Restore the files, or pass --partial to build what is there."
        ]

    def _raise(self, problems: list[str], *, any_row: bool) -> None:
        if self.skip_invalid and any_row:
            raise_all(problems)
            return
        invalid = {case.id: case.problems for case in self.index.cases if case.problems}
        invalid = self.skipped if self.skip_invalid else invalid | self.skipped
        problems += [problem for found in invalid.values() for problem in found]
        remedy = f"Or pass --skip-invalid to leave out {listing(invalid)}."
        raise_all(problems, remedy if invalid and not self.skip_invalid else "")


def _polarity_problems(inverted: dict[Member, bool]) -> list[str]:
    black = [str(member) for member, is_inverted in inverted.items() if is_inverted]
    white = [str(member) for member, is_inverted in inverted.items() if not is_inverted]
    if black and not white:
        log.warning(
            "The masks were inverted already (black corners), so they are kept as they are."
        )
    if not (black and white):
        return []
    odd, colour, usual = (
        (black, "black", white) if len(black) <= len(white) else (white, "white", black)
    )
    return [
        f"{name} has a {colour} background, unlike {counted(len(usual), 'other mask')}, so this "
        "copy mixes polarities. Restore the masks from the original archive."
        for name in odd
    ]
