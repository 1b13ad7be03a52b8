"""The options that commands of several kinds share, and how the command line prints."""

import json
import logging
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from eyesets._errors import is_disk_full, unwritable
from eyesets._text import printable

Built = Annotated[
    Path, Argument(metavar="DIR", help="A folder that `eyesets build` or `eyesets resize` wrote.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Format = Annotated[Literal["arrow", "parquet"], Option(help="The format of the data files.")]
Workers = Annotated[
    int | None,
    Option(min=1, help="The most threads or processes to use. Default: one for each core."),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run on the Dask cluster with this scheduler, such as tcp://10.0.0.5:8786. Its "
        "workers must see your files at the same paths.",
    ),
]


def show(result: Any, *, as_json: bool = False) -> None:
    text = json.dumps(asdict(result), indent=2) if as_json else inert(str(result))
    try:
        print(text, flush=True)
    except OSError as error:
        if not is_disk_full(error):
            raise
        with suppress(OSError):  # If it stayed open, flushing it would fail again at exit.
            sys.stdout.close()
        note = " What was written is incomplete."
        raise unwritable("Standard output", error, "redirect it to another disk", note) from error


def inert(text: str) -> str:
    """Escape the control characters in a text, except its line breaks."""
    return "\n".join(map(printable, text.split("\n")))


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from eyesets._console import summaries

        if record.name == summaries.name:
            show(record.getMessage())
            return
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + inert(record.getMessage()), file=sys.stderr)
