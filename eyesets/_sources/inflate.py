"""Reads a deflated archive inside a zip at any offset, without a copy of it on disk.

Deflate can only be read forwards. So one pass saves the decompressor's state at checkpoints, and a
read goes on from the nearest checkpoint, or from where a recent read ended.
"""

import threading
from collections import OrderedDict
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

from eyesets._console import progress
from eyesets._limits import MB
from eyesets._sources.member import cut_off
from eyesets._sources.spans import HEAD_BYTES, Span
from eyesets._text import printable

_BLOCK = MB // 4
_MOST_RECENT = 96
_MOST_CHECKPOINTS = 1500  # Each weighs about 40 KB, because it holds deflate's window.


class _State(NamedTuple):
    decompressor: Any
    position: int
    """The offset of the next compressed byte."""


class _Block(NamedTuple):
    data: bytes
    before: _State
    after: _State


class Checkpoints:
    """The saved states of all deflated archives in some sources, which share one limit."""

    def __init__(self) -> None:
        self.after: dict[tuple[Inflated, int], _State] = {}
        self.recent = OrderedDict[tuple[Inflated, int], _Block]()
        self.one_pass = threading.RLock()
        self._spacing = 1

    def offer(self, archive: "Inflated", block: int, state: _State) -> None:
        if (block + 1) % self._spacing == 0:
            self.after[archive, block] = state
        if len(self.after) > _MOST_CHECKPOINTS:
            self._spacing *= 2
            self.after = {k: v for k, v in self.after.items() if (k[1] + 1) % self._spacing == 0}


class Inflated:
    """The content of one deflated file. Several threads may read it at once."""

    def __init__(self, name: str, packed: Span, size: int, crc32: int, saved: Checkpoints) -> None:
        self._name, self._packed, self._size, self._crc32 = name, packed, size, crc32
        self._saved = saved
        self._is_whole: bool | None = None

    def read_at(self, offset: int, count: int) -> bytes:
        # The pass waits until it is needed, so listing a zip in parts reads only its last part.
        if offset + count > HEAD_BYTES or offset + count == self._size:
            self._check()
        pieces, recent = [], self._saved.recent
        first, state = self._nearest(offset // _BLOCK)
        for block in range(first, (offset + count - 1) // _BLOCK + 1):
            if not (found := recent.get((self, block)) or self._inflate(block, state)):
                raise cut_off()
            recent[self, block], state = found, found.after
            if len(recent) > _MOST_RECENT:
                recent.popitem(last=False)
            start = offset - block * _BLOCK
            pieces.append(found.data[max(start, 0) : start + count])
        return b"".join(pieces)

    def _check(self) -> None:
        if self._is_whole is None:
            with self._saved.one_pass:
                if self._is_whole is None:
                    self._is_whole = self._pass()
        if not self._is_whole:
            raise cut_off()

    def _pass(self) -> bool:
        """Save the checkpoints, and return whether the content has the stated checksum."""
        state, crc32, blocks = _start(), 0, range(-(-self._size // _BLOCK))
        for block in progress(blocks, f"Checking {printable(self._name)}", len(blocks), "block"):
            if not (found := self._inflate(block, state)):
                return False
            state, crc32 = found.after, zlib_ng.crc32(found.data, crc32)
            if block != blocks[-1]:
                self._saved.offer(self, block, state)
        return crc32 == self._crc32

    def _nearest(self, wanted: int) -> tuple[int, _State]:
        """Return the last block up to `wanted` whose starting state is known, with that state."""
        for block in range(wanted, 0, -1):
            if found := self._saved.recent.get((self, block)):
                return block, found.before
            if found := self._saved.recent.get((self, block - 1)):
                return block, found.after
            if state := self._saved.after.get((self, block - 1)):
                return block, state
        return 0, _start()

    def _inflate(self, block: int, before: _State) -> _Block | None:
        """Return a block, or None if the compressed bytes are damaged."""
        decompressor, position, data = before.decompressor.copy(), before.position, b""
        while lacking := min(_BLOCK, self._size - block * _BLOCK) - len(data):
            packed = self._packed.read(position, lacking + 512)
            try:
                # A state keeps its unread input, so the last byte comes from a short read.
                more = decompressor.decompress(packed, max(lacking - 1, 1))
            except zlib_ng.error:  # type: ignore[misc]
                return None
            if not more and (decompressor.eof or not packed):
                return None
            data += more
            position += len(packed) - len(decompressor.unconsumed_tail)
        return _Block(data, before, _State(decompressor, position))


def _start() -> _State:
    return _State(zlib_ng.decompressobj(-zlib_ng.MAX_WBITS), 0)
