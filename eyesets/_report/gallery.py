"""Chooses the cases that get pictures, and draws them within the page's size limit."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from eyesets._audit.command import Look, audit, audit_of, look_at
from eyesets._audit.findings import Audit
from eyesets._console import progress
from eyesets._parallel import ordered_map
from eyesets._pictures.scaling import evenly_spaced
from eyesets._report.encoding import Budget
from eyesets._report.pictures import Drawn, draw_case
from eyesets._score.frames import Frame
from eyesets._score.predictions import Predictions
from eyesets._store.folder import Folder
from eyesets._types import Row
from eyesets._workers import Workers

_PICTURE_BYTES = 56_000_000
_MOST_PICTURED = 1500
_MOST_SCORED = 5000
_DRAWN_IN_A_GROUP = 4
_WORTH_DRAWING_AGAIN = 1.5


def picture_shares(
    ids: Sequence[str], worst_first: Sequence[str], findings: Audit
) -> dict[str, int]:
    """Return the bytes that each pictured case may take. `worst_first` has the scored cases.

    The scored cases are chosen first, then the copies, and then an even spread of the rest.
    """
    third = _MOST_PICTURED // 3
    copies = [id for group in findings.groups for id in group.ids[:_DRAWN_IN_A_GROUP]]
    scored = _topped_up(set(worst_first[: _MOST_SCORED // 2]), worst_first, _MOST_SCORED)
    chosen = _topped_up(scored.union(copies[:third]), ids, _MOST_PICTURED)
    # However many scored cases there are, the worst keep pictures that are worth a close look.
    worst = dict.fromkeys(worst_first[:third], _PICTURE_BYTES // min(len(chosen), _MOST_PICTURED))
    rest = chosen.difference(worst)
    return worst | dict.fromkeys(rest, (_PICTURE_BYTES - sum(worst.values())) // max(len(rest), 1))


def _topped_up(chosen: set[str], ids: Sequence[str], count: int) -> set[str]:
    rest = [id for id in ids if id not in chosen]
    return chosen | {rest[n] for n in evenly_spaced(len(rest), count - len(chosen))}


class _Waiting(NamedTuple):
    place: int
    id: str
    bytes: int
    is_best: bool


@dataclass(frozen=True)
class Gallery:
    """Draws each case once, and some again if the page is then too large or has room to spare."""

    built: Folder
    given: Predictions
    file: IO[bytes]
    """A temporary file with a line of JSON for each of `waiting`."""
    waiting: list[_Waiting] = field(default_factory=list)

    def audit(self) -> Audit:
        """Audit the build. If every case gets pictures, draw them quickly in the same pass."""
        if (count := self.built.manifest.row_count()) > _MOST_PICTURED:
            return audit(self.built.root)
        share = _PICTURE_BYTES // count

        def draw_and_look(split: str, row: Row) -> tuple[Row, Look]:
            drawn = self._draw(row, Budget(share, is_quick=True, spare=share))
            return drawn.pictures, look_at(self.built, split, row, drawn.photograph, drawn.masks)

        def looks() -> Iterator[Look]:
            results = self.built.map_rows(draw_and_look, "Drawing", with_volume=True)
            for place, (pictures, look) in enumerate(results):
                self._keep(place, pictures)
                yield look

        return audit_of(self.built, looks(), Workers())

    def pictures(self, shares: Mapping[str, int]) -> Iterator[tuple[int, Row]]:
        """Yield each case's row number with its pictures, in no fixed order."""
        if not self.waiting:
            for place, pictures in self._drawn({id: Budget(n) for id, n in shares.items()}):
                self._keep(place, pictures)
        again = dict(self._new_budgets(shares))
        self.file.seek(0)
        for case, line in zip(self.waiting, self.file, strict=True):
            if case.id not in again:
                yield case.place, json.loads(line)
        if again:
            yield from self._drawn(again)

    def _keep(self, place: int, pictures: Row) -> None:
        size = self.file.write(f"{json.dumps(pictures)}\n".encode())
        self.waiting.append(_Waiting(place, pictures["id"], size, pictures["isBest"]))

    def _new_budgets(self, shares: Mapping[str, int]) -> Iterator[tuple[str, Budget]]:
        """Yield the cases to draw again, each with its new budget.

        If the page is too large, cases are held to their shares until it fits. If it has room,
        that goes to the cases whose photographs could be clearer.
        """
        excess = sum(case.bytes for case in self.waiting) - _PICTURE_BYTES
        if excess <= 0 and (cramped := [case for case in self.waiting if not case.is_best]):
            room = sum(case.bytes for case in cramped) - excess
            if (growth := room / sum(shares[case.id] for case in cramped)) > _WORTH_DRAWING_AGAIN:
                for case in cramped:
                    yield case.id, Budget(int(growth * shares[case.id]), is_quick=True)
        for case in self.waiting:
            if excess > 0 and case.bytes > shares[case.id]:
                excess -= case.bytes - shares[case.id]
                yield case.id, Budget(shares[case.id])

    def _drawn(self, budgets: Mapping[str, Budget]) -> Iterator[tuple[int, Row]]:
        columns = self.built.columns(self.built.full_config)

        def draw(item: tuple[int, Row]) -> tuple[int, Row]:
            place, row = item
            return place, self._draw(row, budgets[row[columns.id]]).pictures

        places = [n for n, id in enumerate(self.built.ids("all")) if id in budgets]
        chosen = zip(places, self.built.rows_at(self.built.full_config, places), strict=True)
        results = ordered_map(draw, chosen, weight=lambda item: columns.volume_bytes(item[1]))
        return progress(results, "Drawing", len(budgets), "case")

    def _draw(self, row: Row, budget: Budget) -> Drawn:
        columns, frame = self.built.about.columns_of(), Frame.of(row, self.built.manifest.resize)
        predicted = self.given.masks(row[columns.id], columns.targets, frame.seen_mask)
        return draw_case(columns, row, predicted, budget)
