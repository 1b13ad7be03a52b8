"""The command line with one hand-written fast path replaced by its plain equivalent.

usage: untricked.py TRICK ARGUMENT...
"""

import sys
from typing import Any
from unittest import mock

from eyesets import __main__ as start


def png_in_one_call(band: Any) -> bytes:
    import deflate
    import numpy as np

    from eyesets._pictures.png import _chunk, _start

    whole = band.whole()
    packed = deflate.zlib_compress(np.pad(whole, ((0, 0), (1, 0))).data, 1)
    return _start(*whole.shape[::-1]) + _chunk(b"IDAT", bytes(packed)) + _chunk(b"IEND", b"")


def table_from_rows(rows: Any, schema: Any) -> Any:
    import pyarrow as pa

    def stored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(stored, value))
        return {"bytes": value, "path": None} if isinstance(value, bytes | bytearray) else value

    return pa.Table.from_pylist([{k: stored(v) for k, v in row.items()} for row in rows], schema)


REPLACEMENTS: dict[str, tuple[str, Any]] = {
    "png": ("eyesets._build.read_case.encode_band", png_in_one_call),
    "bmp": ("eyesets._pictures.greys._plain_bmp", lambda data: None),
    "bits": ("eyesets._pictures.greys._plain_bits", lambda picture, data: None),
    "arrow": ("eyesets._store.shards.to_table", table_from_rows),
}

if __name__ == "__main__":
    trick = sys.argv.pop(1)
    if trick != "process":
        start.tune_the_process()
    if trick in REPLACEMENTS:
        mock.patch(*REPLACEMENTS[trick]).start()

    from eyesets._cli import main

    main()
