"""The command line. Each command parses its arguments, calls a public function and prints."""

import io
import logging
import sys
import tempfile
from typing import Annotated

import typer
from typer import Option

import eyesets
from eyesets._cli import building, folders, scoring
from eyesets._cli.shared import Messages, inert, show
from eyesets._console import quieten_the_readers
from eyesets._errors import EyesetsError, UsageError, spell_for_a_shell

app = typer.Typer(
    help="Build checked Hugging Face datasets from eye-imaging archives, and score predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# `--help` lists the commands in this order.
app.command("list")(building.list_datasets)
app.command()(building.build)
app.command()(building.describe)
app.command()(folders.verify)
app.command()(folders.publish)
app.command()(folders.audit)
app.command()(scoring.report)
app.command()(folders.resize)
app.command()(scoring.score)
app.command()(scoring.compare)
app.command()(folders.export)


def _print_version(wanted: bool) -> None:
    if wanted:
        show(f"eyesets {eyesets.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _in_words(error: Exception) -> str:
    """Return the error's message, but explain a full disk that `tempfile` reports as no folder."""
    try:
        if isinstance(error, FileNotFoundError):
            tempfile.gettempdir()
    except FileNotFoundError as cause:
        return (
            f"{cause.strerror}. The disk is probably full. Free some space, or set TMPDIR to a "
            "folder on another disk."
        )
    return str(error)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    quieten_the_readers()
    log = logging.getLogger("eyesets")
    log.handlers, log.propagate = [Messages()], False
    log.setLevel(logging.INFO)
    spell_for_a_shell(True)
    try:
        app(prog_name="eyesets")
    except (EyesetsError, OSError) as error:
        print(inert(_in_words(error)), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        sys.exit("There is not enough memory. Free some, or run this with fewer --workers.")
    finally:
        spell_for_a_shell(False)
