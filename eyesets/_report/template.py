"""Fills in the page's template, and puts its scripts into the one file."""

from pathlib import Path

import jinja2

from eyesets._output import writing
from eyesets._report.encoding import data_address
from eyesets._types import Row


def write_page(out: Path, content: Row) -> None:
    environment = jinja2.Environment(
        loader=(loader := jinja2.PackageLoader("eyesets._report", "page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # An import map lets the scripts import each other by their file names, with no bundler.
    modules = {}
    for name in environment.list_templates(["js"]):
        source = f"{loader.get_source(environment, name)[0]}//# sourceURL={name}"
        modules[name] = data_address(source.encode(), "text/javascript")
    page = environment.get_template("report.html").stream(content, modules=modules)
    with writing(out) as path:
        page.dump(str(path), "utf-8", "backslashreplace")
