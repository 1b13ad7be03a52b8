"""Hands a plan's cases to the workers, and takes in what they have found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

from eyesets._build.make import Finding, RowMaker
from eyesets._build.read_case import Outcome
from eyesets._build.rows import RowReader
from eyesets._columns.names import VOLUME_ID
from eyesets._plan.plan import PlannedCase, by_volume, load_of, stored_bytes
from eyesets._schema.about import About
from eyesets._store.cuts import Cuts, Sized, expected_bytes, task_bytes
from eyesets._store.manifest import Resize
from eyesets._workers import Load, Workers
from eyesets._write import Part


@dataclass
class Tasks:
    reader: RowReader
    about: About
    how: Resize | None
    workers: Workers
    is_ours: bool
    """Whether the builder is the project's. If not, it runs on threads and reuses no row."""

    @cached_property
    def cuts(self) -> Cuts:
        return Cuts.of(self._sized())

    @cached_property
    def load(self) -> Load:
        cases = self.reader.plan.cases
        largest = max(map(stored_bytes, by_volume(cases)), default=0)
        load = load_of(cases, task_bytes(self.cuts, largest))
        return load if self.is_ours else replace(load, needs_threads=True)

    def parts(self) -> Iterator[Part]:
        self.reader.stop_at_a_problem()
        for sized in self.cuts.parts(self._sized()):
            cases = [each.case for each in sized]
            places = [case.place for case in cases]
            yield Part(places, partial(self._maker.make, cases), partial(self._note, cases))

    def check(self, cases: Sequence[PlannedCase]) -> Iterator[Outcome]:
        """Read and resize the cases, but store nothing."""
        wholes = by_volume(cases)
        findings = self.workers.map_each(self._maker.check, wholes, stored_bytes, self.load)
        pairs = zip(chain.from_iterable(findings), chain.from_iterable(wholes), strict=True)
        return (finding.outcome(case) for finding, case in pairs)

    @cached_property
    def _maker(self) -> RowMaker:
        reader = replace(self.reader.reader, plan=self.reader.plan.for_a_worker())
        return RowMaker(reader, self.about, self.how, self.reader.counted_columns, self.is_ours)

    def _sized(self) -> Iterator[Sized[PlannedCase]]:
        for case in self.reader.plan.cases:
            volume = sum(copies[0].size for copies in case.scans if copies)
            size = expected_bytes(stored_bytes([case]) - volume, volume, self.how)
            yield Sized(case, *case.place, size, case.volume or case.values.get(VOLUME_ID))

    def _note(self, cases: Sequence[PlannedCase], findings: Sequence[Finding]) -> None:
        for case, finding in zip(cases, findings, strict=True):
            self.reader.note(finding.outcome(case))
