"""Draws the cases within the page's size limit, and shares decoded pictures with the audit."""

import json
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import IO

from eyesets._audit.command import Look, audit, audit_of, look_at
from eyesets._audit.findings import Audit
from eyesets._console import progress
from eyesets._parallel import ordered_map
from eyesets._report.pictures import Drawn, draw_case
from eyesets._score.frames import Frame
from eyesets._score.predictions import Predictions
from eyesets._store.folder import Folder
from eyesets._types import Row

_PICTURE_BYTES = 56_000_000
_MOST_BYTES_A_CASE = 600_000


@dataclass(frozen=True)
class Gallery:
    built: Folder
    given: Predictions
    count: int
    """How many cases get pictures."""
    waiting: IO[bytes]
    """A temporary file with a line of JSON for each case that was drawn during the audit."""

    def audit(self) -> Audit:
        """Audit the build. If every case gets pictures, draw them in the same pass."""
        if self.count < self.built.manifest.row_count():
            return audit(self.built.root)

        def draw_and_look(split: str, row: Row) -> tuple[Row, Look]:
            drawn = self._draw(row, quickly=True)
            return drawn.pictures, look_at(self.built, split, row, drawn.photograph, drawn.masks)

        def looks() -> Iterator[Look]:
            for pictures, look in self.built.map_rows(draw_and_look, "Drawing", with_volume=True):
                self.waiting.write(f"{json.dumps(pictures)}\n".encode())
                yield look

        return audit_of(self.built, looks())

    def pictures(self, ids: Set[str]) -> Iterator[tuple[int, Row]]:
        """Yield each case's row number with its pictures, in no fixed order.

        While the page is over its size limit, each case that exceeds its share is drawn again.
        """
        excess, done = self.waiting.tell() - _PICTURE_BYTES, set()
        self.waiting.seek(0)
        for place, line in enumerate(self.waiting):
            if excess > 0 and len(line) > self._share:
                excess -= len(line) - self._share
            else:
                done.add(place)
                yield place, json.loads(line)
        if len(done) == len(ids):
            return
        columns = self.built.columns(self.built.full_config)
        rows = enumerate(self.built.rows(self.built.full_config))
        results = ordered_map(
            lambda item: (item[0], self._draw(item[1], quickly=False).pictures),
            ((place, row) for place, row in rows if row[columns.id] in ids and place not in done),
            weight=lambda item: columns.volume_bytes(item[1]),
        )
        yield from progress(results, "Drawing", len(ids) - len(done), "case")

    @property
    def _share(self) -> int:
        return min(_PICTURE_BYTES // self.count, _MOST_BYTES_A_CASE)

    def _draw(self, row: Row, *, quickly: bool) -> Drawn:
        columns, frame = self.built.about.columns_of(), Frame.of(row, self.built.manifest.resize)
        predicted = self.given.masks(row[columns.id], columns.targets, frame.seen_mask)
        return draw_case(columns, row, predicted, self._share, quickly=quickly)
