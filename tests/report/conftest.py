import shutil

import pytest

import eyesets
from cases import registry


@pytest.fixture(scope="session")
def registry_report(tmp_path_factory):
    root = tmp_path_factory.mktemp("registry")
    folder = eyesets.build("custom", registry.source(root / "in"), out=root / "registry")
    sheet = registry.predictions(root / "p.csv")
    return eyesets.report(folder, predictions=sheet, split="test", out=root / "report.html")


@pytest.fixture
def page(open_report, registry_report):
    """The report on `cases.registry` with its predictions, open in the browser."""
    shutil.copy(registry_report, "report.html")
    return open_report(None)
