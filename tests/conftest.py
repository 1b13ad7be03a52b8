"""Every test gets its own home, caches and working directory, and reaches loopback only."""

import os
import runpy
import shutil
import tempfile
from pathlib import Path

# The libraries read these when they are imported, and child processes inherit them.
GUARD = Path(__file__).parent / "loopback_only"
HOME = tempfile.TemporaryDirectory(prefix="eyesets-tests-", ignore_cleanup_errors=True)
WINDOWS_HOMES = ("USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA")
for name in [name for name in os.environ if name.startswith("HF_") or "proxy" in name.lower()]:
    del os.environ[name]
os.environ |= {
    "HF_HOME": HOME.name,
    "EYESETS_KEY": str(Path(HOME.name, "key")),  # For the fixtures that several tests share.
    "HF_HUB_OFFLINE": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    "HF_XET_CLIENT_RETRY_BASE_DELAY": "1ms",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "ALBUMENTATIONS_NO_TELEMETRY": "1",
    "OPENPYXL_LXML": "False",  # As for most users. One test turns it on.
    "OMP_NUM_THREADS": "1",  # The tests run side by side already.
    "PYTHONPATH": os.pathsep.join(filter(None, (str(GUARD), os.environ.get("PYTHONPATH")))),
}
if os.name == "nt":  # Most users there may not make links, and Wine only pretends to.
    os.environ["HF_HUB_DISABLE_SYMLINKS"] = "1"
runpy.run_path(GUARD / "sitecustomize.py")

import datasets  # noqa: E402
import pytest  # noqa: E402
from filelock import FileLock  # noqa: E402
from huggingface_hub import close_session, constants  # noqa: E402
from hypothesis import settings  # noqa: E402

import eyesets  # noqa: E402
from cases import retinopathy  # noqa: E402
from cases.contract import NAMES  # noqa: E402
from cases.screening import eyes, source  # noqa: E402
from helpers import cli  # noqa: E402
from hub import Hub  # noqa: E402
from socks_proxy import Proxy  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_unconfigure():
    HOME.cleanup()


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HF_HOME", *WINDOWS_HOMES):
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("EYESETS_KEY")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", home / "datasets")


@pytest.fixture(scope="session")
def built_sample(tmp_path_factory):
    """Gives a dataset's built sample, for tests that only read."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    root = shared / "samples"

    def sample(name):
        with FileLock(shared / f"{name}.lock"):
            if not (root / name).exists():
                eyesets.build(name, sample=True, out=root / name)
        return root / name

    return sample


@pytest.fixture(scope="session")
def samples(built_sample):
    """The folder that holds them all."""
    (root,) = {built_sample(name).parent for name in NAMES}
    return root


@pytest.fixture
def hub(request, tmp_path_factory, monkeypatch, isolated):
    """This process and its children take it for the Hub. With the parameter "xet", over Xet."""
    xet = getattr(request, "param", "lfs") == "xet"
    with Hub(tmp_path_factory.mktemp("blobs"), xet) as server:
        for name, value in server.environment(tmp_path_factory.mktemp("hf")).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        files = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", not xet)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()
    close_session()


@pytest.fixture
def proxy(monkeypatch):
    with Proxy() as server:
        monkeypatch.setenv("ALL_PROXY", server.url)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    flags = [
        "--disable-background-networking",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_report(browser):
    with browser.new_page() as page:
        trouble = []
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

        def open_report(folder, *flags):
            """Without a folder, it opens the report that is there."""
            if folder:
                cli("report", folder, "--out", "report.html", *flags)
            page.goto(Path("report.html").absolute().as_uri())
            return page

        yield open_report
        assert trouble == []


@pytest.fixture(scope="session")
def screening(tmp_path_factory):
    """The built clinic of `cases.screening`, for tests that only read."""
    root = tmp_path_factory.mktemp("screening")
    return eyesets.build(
        "custom", source(eyes(), root / "in"), label="Glaucoma", out=root / "clinic"
    )


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The built study of `cases.retinopathy`, for tests that only read."""
    root = tmp_path_factory.mktemp("study")
    return eyesets.build("custom", retinopathy.source(root / "in"), out=root / "retinopathy")
