"""The page that `eyesets report` writes shows the right cases, pictures and values."""

from unittest import mock

import pytest
from playwright.sync_api import expect

import eyesets
from browsing import opened, shown, value
from cases.gamma import gamma_c
from cases.graded import Graded, graded
from cases.palm import PALM, Palm, figshare
from cases.pictures import photograph
from helpers import built, cli, csv, write, write_tree, zipped


def test_filters_choose_the_cases_and_layers_can_be_hidden(open_report):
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
    assert (shown(page), page.locator("output").inner_text()) == (["P0002"], "1 of 8 cases")
    for layer, left in (("disc", 2), ("fovea", 1)):
        page.get_by_role("checkbox", name=layer).press("Space")
        assert page.locator("#samples [data-layer]:visible").count() == left


def test_the_report_shows_several_labels_and_points(open_report):
    eyesets.build(Graded, write_tree("source", graded()), out="out")
    rows = [(f"eye_00{n}", n, n / 4, 20, 20) for n in (1, 2, 3)]
    sheet = write("p.csv", csv([("image", "dr_pred", "dme_risk", "disc_x", "disc_y"), *rows]))
    page = open_report("out", "--predictions", sheet, "--split", "test")
    plots = page.locator("#label-plot figcaption b").all_inner_texts()
    assert plots == ["dr confusion matrix", "dme ROC curve"]
    page.get_by_label("Dme label").select_option("oedema")
    assert shown(page) == ["test_eye_001", "train_eye_002", "train_eye_003"]
    tile = page.locator("#samples figure").first
    assert "test, dr 3, dme oedema" in tile.inner_text()
    layers = [tile.locator(f"[data-layer={name}]").count() for name in ("disc", "fovea")]
    assert layers == [2, 1]


def test_find_open_zoom_and_step_by_keyboard(open_report):
    built("palm", figshare())
    page = open_report("out")
    page.keyboard.type("/p000")
    assert shown(page) == ["P0001", "P0002"]
    page.keyboard.press("Enter")
    assert (opened(page), value(page, "fovea"), value(page, "disc area")) == (
        ["P0001"],
        "hidden",
        "none",
    )
    page.keyboard.press("ArrowRight")
    assert (opened(page), value(page, "disc area")) == (["P0002"], "2.73% of the frame")
    assert page.locator("#copies-of-case b").all_inner_texts() == ["T0001"]
    disc = page.locator("#stage [data-layer=disc]")
    assert disc.evaluate(
        "path => { const b = path.getBBox(); return [b.x, b.y, b.width, b.height] }"
    ) == [10, 20, 10, 8]
    before = disc.bounding_box()["width"]
    page.keyboard.press("+")
    assert disc.bounding_box()["width"] == pytest.approx(1.5 * before, rel=0.05)
    assert page.locator("#close-up [data-layer=disc]").is_visible()
    page.keyboard.press("o")
    assert not disc.is_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    assert opened(page) == ["P0001"]


def test_the_url_keeps_the_filters_the_order_and_the_open_case(open_report):
    built("palm", figshare())
    page = open_report("out")
    page.get_by_label("Sort by").select_option(label="Largest atrophy area")
    page.get_by_label("Device").select_option("zeiss")
    assert shown(page) == ["P0001", "P0002", "T0002", "N0001", "V0001", "T0001"]
    page.locator("#samples a").nth(2).click()
    page.reload()
    assert (opened(page), page.locator("#position").inner_text()) == (["T0002"], "3 of 6")
    page.go_back()
    page.go_back()
    assert (opened(page), len(shown(page)), shown(page)[0]) == ([], 8, "P0001")
    page.get_by_label("Search by id").fill("nobody")
    page.get_by_role("button", name="Reset the filters").click()
    assert len(shown(page)) == 8


def test_bars_and_points_link_to_their_cases_and_a_tiny_area_is_not_shown_as_0(open_report):
    built(
        "palm",
        figshare(
            [*PALM[4:6], Palm("V0003", 1, (5, 5), {"atrophy": (9, 9, 10, 10)}, size=(200, 100))]
        ),
    )
    page = open_report("out")
    page.get_by_role("link", name="1 with atrophy area 0.005%").click()
    expect(page.locator("#samples figcaption")).to_contain_text(["atrophy area 0.005%"])
    assert shown(page) == ["V0003"]
    page.locator(".point:has(title:text-is('V0003'))").click()
    assert opened(page) == ["V0003"]


def test_the_worst_prediction_comes_first_and_is_drawn_over_the_truth(open_report):
    built("palm", figshare())
    risks = write("r.csv", b"FileName,PM Risk\nH0001,0.2\nN0001,0.9\nP0001,0.8\nP0002,0.6")
    discs = write_tree(
        "Disc_Segmentation", {f"{c.id}.png": c.mask("disc", "PNG") for c in PALM[:4]}
    )
    page = open_report("out", "--predictions", risks, discs, "--split", "train")
    assert "0.5000" in page.locator("#scores tr", has_text="auc").inner_text()
    assert page.locator(".curve").get_attribute("d") == "M0 150L75,150 75,75 75,0 150,0"
    for key in ("Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert (opened(page), value(page, "risk of PM"), value(page, "disc Dice")) == (
        ["N0001"],
        "0.9",
        "1",
    )
    assert page.locator("#stage .predicted:visible").count() == 1
    assert shown(page)[:2] == ["N0001", "P0002"]
    cli("report", "out", "--predictions", risks, status=2)


def test_gamma_has_its_vcdr_a_slider_and_a_confusion_matrix(open_report):
    built("gamma", gamma_c())
    page = open_report(
        "out", "--predictions", write("g.csv", b"data,pred\n1,0\n2,1\n10,0"), "--split", "train"
    )
    page.locator(".confusion .wrong a").click()
    expect(page.locator("#samples figure")).to_have_count(1)
    assert shown(page) == ["0010"]
    page.goto(page.url.partition("#")[0] + "#case=0001")
    assert value(page, "vCDR") == "0.2"
    page.get_by_role("slider").press("End")
    scan = page.locator("#scan")
    assert (opened(page), scan.get_attribute("alt")) == (["0001"], "B-scan 11")
    scan.evaluate("image => image.decode()")
    assert scan.bounding_box()["height"] / scan.bounding_box()["width"] == pytest.approx(
        0.86, abs=0.01
    )


def test_a_large_build_draws_what_is_in_view_and_keeps_every_value(open_report):
    files = {f"images/{n:03d}.jpg": photograph(str(n), (16, 16)) for n in range(90)}
    built(
        "custom", files | {"labels.csv": csv([("file_name", "age"), *((n, n) for n in range(90))])}
    )
    with mock.patch("eyesets._report.gallery._MOST_PICTURED", 30):
        page = open_report("out")
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#samples b").last).to_have_text("089")
    assert len(shown(page)) < 20
    assert page.locator("#bar").bounding_box()["height"] < 90
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_label("Sort by").select_option(label="Largest age")
    expect(page.locator("#samples b").first).to_be_in_viewport()
    assert shown(page)[0] == "089"
    page.get_by_role("link", name="List the 60 without").click()
    expect(page.locator("output")).to_have_text("60 of 90 cases")


def test_a_clinics_text_stays_text_and_its_warnings_are_shown(open_report):
    id, word = "<b onclick=x>&#%", "</script><img src=x>"
    files = {
        f"images/{id}.jpg": photograph("a", (16, 16)),
        "images/b.jpg": photograph("b", (16, 16)),
    }
    rows = [("file_name", "label", word), (f"{id}.jpg", word, 1)]
    cli("build", "custom", write("a.zip", zipped(files | {"labels.csv": csv(rows)})), "--partial")
    page = open_report("custom")
    assert "1 photograph without a row" in page.locator("#build").inner_text()
    page.locator("#samples a").first.click()
    page.reload()
    assert (opened(page), value(page, "label"), value(page, word)) == ([id], word, "1")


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
