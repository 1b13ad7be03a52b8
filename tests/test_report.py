"""`eyesets report` in a browser, and `eyesets.show`."""

import shutil
from pathlib import Path

import datasets
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import eyesets
from cases.palm import figshare
from helpers import built, cli, write, zipped


@pytest.fixture
def open_report():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [
            "--disable-background-networking",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

        def open_report(folder):
            cli("report", folder, "--out", "report.html")
            page.goto(Path("report.html").absolute().as_uri())
            return page

        yield open_report
        assert trouble == []


def shown(page):
    return page.locator("#samples figure:visible figcaption b").all_inner_texts()


def test_filters_and_layers(open_report):
    built("palm", figshare())
    page = open_report("out")
    assert len(shown(page)) == 8
    assert page.locator(".twins figcaption b").all_inner_texts() == ["P0002", "T0001"]
    page.get_by_label("Split").focus()
    page.keyboard.press("ArrowDown")
    assert shown(page) == ["H0001", "N0001", "P0001", "P0002"]
    page.locator("#label").select_option("PM")
    assert shown(page) == ["P0001", "P0002"]
    page.locator("#mask").select_option("without disc")
    assert shown(page) == ["P0001"]
    page.locator("#mask").select_option("with disc")
    assert (shown(page), page.locator("output").inner_text()) == (["P0002"], "1 of 8 samples")
    for layer, left in (("disc", 2), ("fovea", 1)):
        page.locator(f"input[value={layer}]").press("Space")
        assert page.locator("#samples [data-layer]:visible").count() == left


def test_gamma_shows_b_scans_and_a_projection(open_report, samples):
    pictures = open_report(samples / "gamma").locator("#samples figure").first.locator(".scans img")
    names = [picture.get_attribute("alt") for picture in pictures.all()]
    assert names == [f"{name} of 0001" for name in ("B-scan 2", "B-scan 8", "B-scan 13", "en face")]


def test_data_text_is_escaped_and_other_files_are_safe():
    spoilt = {"<img src=x onerror=alert(1)>/PALM/Training/Images/N0001.jpg": b""}
    cli("build", "palm", write("a.zip", zipped(figshare() | spoilt)), "--partial", "--skip-invalid")
    page = eyesets.report("palm").read_text("utf-8")
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    cli("report", "palm", "--out", "palm/manifest.json", status=2)


@pytest.mark.parametrize("streaming", [False, True])
def test_show_outlines_masks_and_marks_the_fovea(streaming):
    built("palm", figshare())
    rows = datasets.load_dataset("./out", split="train", streaming=streaming)
    row = next(iter(rows))
    untouched = np.asarray(row["image"]).copy()
    picture = eyesets.show(row)
    assert picture.getpixel((10, 24)) == (0x56, 0xB4, 0xE9)
    assert picture.getpixel((39, 12)) == (0xF0, 0xE4, 0x42)
    assert picture.getpixel((30, 20)) == (255, 255, 255)
    assert picture.getpixel((25, 14)) == row["image"].getpixel((25, 14))
    assert np.array_equal(row["image"], untouched)
    assert eyesets.show(row, size=122).size == (122, 96)
