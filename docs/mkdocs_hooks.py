"""Gives the site the repository's layout, so that a link works there and in plain Markdown."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

CHECKOUT = Path(__file__).parents[1]
PAGES = (
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "palm/README.md",
    "gamma/README.md",
    "refuge/README.md",
    "eyesets/catalogue/*/README.md",
)
LINKED = (
    "docs/report.jpg",
    "docs/streaming.ipynb",
    "docs/train.py",
    "eyesets/catalogue/*/builder.py",
    "eyesets/catalogue/odir/_scoring.py",
    "palm/builder.py",
    "gamma/builder.py",
    "refuge/builder.py",
)
PUBLIC_MODULES = ("eyesets", "eyesets.builder", "eyesets.synthetic")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for pattern in (*PAGES, *LINKED):
        for path in CHECKOUT.glob(pattern):
            name = path.relative_to(CHECKOUT).as_posix()
            files.append(File(name, str(CHECKOUT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Fill in the Python reference. Its directives would only clutter the plain page."""
    reference = "\n\n".join(f"::: {module}" for module in PUBLIC_MODULES)
    return markdown.replace("\n<!-- docstrings -->", f"\n{reference}")
