"""Follows a page of the manual from top to bottom, as a reader would, in the working folder.

docs/development.md says what is done with each kind of block.
"""

import doctest
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

from helpers import cli, write

NEEDS_REAL_DATA = "<!-- needs the real data -->\n"
_BLOCK = re.compile(rf"^({NEEDS_REAL_DATA})?```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_FILE = re.compile(r"# (\S+\.\w+)\n(.*)", re.DOTALL)
_OPTIONAL = re.compile(r"^(?:import|from) (torch|transformers|albumentations|monai)", re.MULTILINE)
_SHOWN_TO_FAIL = {
    "eyesets build custom study",
    "eyesets build palm PALM.rar",
    "eyesets publish unsure you/unsure --dry-run",
}


def blocks(page, real=False):
    """Return the language and text of the blocks that need real data, or else of the others."""
    found = _BLOCK.findall(Path(page).read_text(encoding="utf-8"))
    return [(language, text) for mark, language, text in found if bool(mark) == real]


def saved_files(page):
    named = (_FILE.fullmatch(text) for _, text in blocks(page))
    return {match[1]: match[2] for match in named if match}


def missing_libraries(text):
    return [name for name in _OPTIONAL.findall(text) if not find_spec(name)]


def follow(page, real=False):
    """Run the page's blocks, up to the first one that needs a library that is not installed."""
    names = {}
    for language, text in blocks(page, real):
        if missing_libraries(text):
            return
        if language == "console":
            for line, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                _compare(line, shown, _run(line, fails=line in _SHOWN_TO_FAIL))
        elif language == "sh":
            for line in re.findall(r"^eyesets .*", text, re.MULTILINE):
                needs_data = re.match(r"eyesets build (?!custom|.*--sample)", line)
                _run(line.replace("eyesets build", "eyesets build --help") if needs_data else line)
        elif language == "python":
            exec(text, names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, str(page), None, 0)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            names |= session.globs
        elif match := _FILE.fullmatch(text):
            write(match[1], match[2].encode())


def _run(line, fails=False):
    program, *arguments = shlex.split(line.replace("\\\n", " "), comments=True)
    if program == "cat":
        return Path(*arguments).read_text(encoding="utf-8")
    said = cli(*arguments, status=int(fails))
    return said.err + said.out


def _compare(line, shown, printed):
    # A digest depends on the JPEG library that drew the photographs.
    shown, printed = (re.sub(r"\b[0-9a-f]{16}\b", "DIGEST", text) for text in (shown, printed))
    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
    assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {line}\n{printed}\nis not\n{shown}"
