"""The note on a label of several classes that has no kappa."""

from pathlib import Path

import pytest

from cases.clinic import build, numbered
from helpers import cli


@pytest.mark.parametrize(("keys", "is_advised"), [("", True), ("ordered = false", False)])
def test_a_label_that_is_declared_unordered_gets_no_advice_on_kappa(keys, is_advised):
    sheet = "file_name,kind\n0001,a\n0002,b\n0003,c"
    toml = f'[labels.kind]\ncolumn = "kind"\nclasses = ["a", "b", "c"]\n{keys}'
    build(numbered(3) | {"labels.csv": sheet}, toml=toml)
    Path("p.csv").write_text(sheet.replace("file_name,kind", "image_id,kind_label"))
    assert ("no kappa" in cli("score", "custom", "p.csv", "--split", "test").out) == is_advised
