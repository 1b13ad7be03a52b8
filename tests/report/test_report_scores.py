"""In a browser, the report shows the right scores and plots for a model's predictions."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import logit
from sklearn.calibration import calibration_curve
from sklearn.metrics import recall_score, roc_auc_score

import eyesets
from browsing import opened, rows, shown, value
from cases import retinopathy
from cases.clinic import SIZE, png
from cases.pictures import photograph
from cases.screening import arrays, risks, split
from helpers import built, csv, write, write_tree

TEST = split("test")
NORTH = [eye for eye in TEST if eye.site == "north"]


def test_scores_follow_the_filters_and_a_table_gives_them_by_column(open_report, screening):
    sheet = risks("p.csv", TEST, "resnet", "p")
    page = open_report(screening, "--predictions", sheet, "--split", "test", "--column", "risk=p")
    assert page.title().startswith("clinic:")
    page.get_by_label("Site").select_option("north")
    auc = f"{roc_auc_score(*arrays(NORTH, 'label', 'resnet')):.4f}"
    assert rows(page, "#score-table")[0][:2] == ["auc", f"{auc} (n=60)"]
    expect(page.locator("#score-table")).to_be_in_viewport()
    assert page.locator("#label-plot .point").count() == 60
    assert page.locator("#headline").inner_text().startswith(f"auc {auc}")
    page.get_by_role("button", name="Reset", exact=True).click()
    assert len(rows(page, "#score-table")[0]) == 2
    page.get_by_label("Scores by").select_option("age")
    page.get_by_label("Cut at").fill("60, 75")
    options = {"by": "age:60,75", "threshold": 0.5, "column": "risk=p"}
    groups = eyesets.score(screening, sheet, split="test", **options).groups["age"]
    assert rows(page, "#by-table") == [
        [name, str(found["auc"].n), *(f"{metric.value:.4f}" for metric in found.values())]
        for name, found in groups.items()
    ]
    page.get_by_role("link", name="75 or more").click()
    assert rows(page, "#score-table")[0][1].startswith(f"{groups['75 or more']['auc'].value:.4f}")


@pytest.mark.parametrize("name", ["refuge", "idrid"])
def test_the_page_works_out_every_metric_as_score_does(open_report, built_sample, name):
    small, random = (
        eyesets.resize(built_sample(name), size=48, out="small"),
        np.random.RandomState(0),
    )

    def guess(row):
        found = {"fovea": (20, 24)}
        if name == "idrid":
            return found | {"dr_grade": random.randint(5), "dme_grade": random.randint(3)}
        masks = {m: np.roll(row[m], 1, axis=0) for m in ("disc_mask", "cup_mask")}
        return found | masks | {"glaucoma_label": random.randint(1, 5) / 5}

    guesses = {row["image_id"]: guess(row) for row in eyesets.load(small, split="train")}
    eyesets.report(small, predictions=guesses, split="train")
    page = open_report(None)
    page.get_by_label("Split").select_option("train")
    table = rows(page, "#score-table")
    assert len(table) > 5
    assert [row[1].split()[0] for row in table] == [row[2].split()[0] for row in table]


def test_the_threshold_moves_and_plots_are_saved_with_their_axes(open_report, screening):
    page = open_report(screening, "--predictions", risks("p.csv", TEST, "vit"), "--split", "test")
    truth, risk = arrays(TEST, "label", "vit")
    before = page.locator(".threshold").bounding_box()["x"]
    page.get_by_role("slider", name="Threshold").fill("0.7")
    page.reload()
    assert page.locator(".threshold").bounding_box()["x"] > before + 20
    assert (
        f"Sensitivity {recall_score(truth, risk >= 0.7):.4f}" in page.locator(".rates").inner_text()
    )
    with page.expect_download() as saving:
        page.get_by_label("Save Calibration as SVG").click()
    drawing = ElementTree.parse(saving.value.path()).getroot()
    assert {"mean predicted risk", "observed share of positives"} <= set(drawing.itertext())
    dots = [
        [float(dot.get(axis)) / 150 for axis in ("cx", "cy")]
        for dot in drawing.findall(".//{*}circle")
    ]
    observed, predicted = calibration_curve(truth, risk + 1e-9, n_bins=10)
    assert np.allclose(dots, np.c_[predicted, 1 - observed], atol=1e-6)
    page.get_by_role("link", name="false negatives").click()
    missed = np.count_nonzero(truth & (risk < 0.7))
    assert rows(page, "#score-table")[1][1].endswith(f"(n={missed})")


def test_logits_sort_the_cases_as_their_probabilities_would(open_report, screening):
    cases = [replace(eye, vit=logit(eye.vit)) for eye in TEST]
    cases[0] = replace(cases[0], vit=60 * cases[0].label - 30)
    page = open_report(screening, "--predictions", risks("p.csv", cases, "vit"), "--split", "test")
    worst = sorted(TEST[1:], key=lambda eye: -abs(eye.label - eye.vit))
    assert shown(page)[:6] == [eye.id for eye in worst[:6]]
    assert "taken as logits" in page.locator("#score-notes").inner_text()
    assert page.locator("#risk-plots figcaption b").all_inner_texts() == ["Risks"]


def test_a_prediction_is_drawn_where_the_truth_is_unknown(open_report):
    files = {
        f"{s}/images/{id}.jpg": photograph(id, SIZE)
        for s, id in zip(("train", "test"), "ab", strict=True)
    }
    built("custom", files | {"train/disc_masks/a.png": png((10, 10, 30, 30))})
    discs = write_tree("disc", {f"{id}.png": png((12, 10, 30, 30)) for id in "ab"})
    for entry, name in ((discs, "train+test"), (discs / "b.png", "test")):
        page = open_report("out", "--predictions", entry, "--split", name)
        page.locator("#samples [data-id=b]").click()
        assert (opened(page), page.locator("#stage .predicted:visible").count()) == (["b"], 1)
    assert "is unlabelled" in page.locator("#scores").inner_text()


def test_a_large_matrix_and_long_captions_are_not_cut_off(open_report):
    names = {
        f"a-long-name-for-photograph-{n:02d}": f"disease of the kind {n:02d}" for n in range(24)
    }
    files = {f"images/{id}.jpg": photograph(id, (16, 16)) for id in names}
    built("custom", files | {"labels.csv": csv([("file_name", "label"), *names.items()])})
    sheet = write("p.csv", csv([("file_name", "pred"), *((id, 23) for id in names)]))
    page = open_report("out", "--predictions", sheet, "--split", "test")
    page.set_viewport_size({"width": 800, "height": 900})
    page.reload()
    last = page.locator(".confusion > g").last.bounding_box()
    assert last["x"] + last["width"] < page.evaluate("document.documentElement.scrollWidth") == 800
    assert last["width"] > 20
    tiles = page.locator("#samples figure")
    first, below = tiles.first.bounding_box(), tiles.nth(3).bounding_box()
    assert first["y"] + first["height"] < below["y"]
    assert page.locator("#samples figcaption > *").evaluate_all(
        "a => a.every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight < e.clientHeight + 2)"
    )
    page.locator(".confusion .right a").click()
    page.locator("#samples a").click()
    assert re.fullmatch("disease .* 23", value(page, "label"))


@pytest.mark.parametrize("options", [[], ["--positive", "2,3,4"]])
def test_the_page_scores_five_grades_or_the_positive_ones(open_report, study, options):
    test = retinopathy.predicted("test")
    sheet = retinopathy.sheet("p.csv", test)
    page = open_report(study, "--predictions", sheet, "--split", "test", *options)
    page.get_by_label("Split").select_option("test")
    table = rows(page, "#score-table")
    assert len(table) == (4 if options else 10)
    filtered, whole = ([float(row[n].split()[0]) for row in table] for n in (1, 2))
    assert filtered == pytest.approx(whole, abs=1.1e-4)
    if options:
        graded = test.dropna(subset="dr")
        assert table[0][1].startswith(f"{roc_auc_score(graded.dr >= 2, graded.risk):.4f}")
        assert page.locator("#label-plot .key").all_inner_texts() == ["0 or 1", "2, 3 or 4"]
        assert page.locator("#label-plot .point").count() == len(graded)
        page.get_by_role("link", name="false negatives").click()
        assert set(shown(page)) == set(graded.image_id[(graded.dr >= 2) & (graded.risk < 0.5)])


@pytest.mark.parametrize("positive", ["2,3,4", "0", "1,3"])
def test_the_pages_scores_equal_those_of_score_with_the_same_positive(open_report, study, positive):
    sheet = retinopathy.sheet("p.csv", retinopathy.predicted("test"))
    page = open_report(study, "--predictions", sheet, "--split", "test", "--positive", positive)
    found = eyesets.score(study, sheet, split="test", positive=positive, by="site", threshold=0.3)
    whole = dict(rows(page, "#score-table"))
    assert whole == {name: str(found.metrics[name]) for name in whole}
    assert len(whole) == 4

    page.get_by_role("slider", name="Threshold").fill("0.3")
    page.get_by_label("Site").select_option("north")
    north = found.groups["site"]["north"]
    filtered = {name: cell for name, cell, _ in rows(page, "#score-table")}
    assert filtered == {n: f"{north[n].value:.4f} (n={north[n].n})" for n in whole}
    rates = [f"{n} {north[n].value:.4f}" for n in ("sensitivity", "specificity", "ppv", "npv")]
    assert page.locator(".rates").inner_text().lower().startswith(", ".join(rates))


def test_a_score_that_lies_halfway_is_rounded_as_score_prints_it(open_report):
    classes = [(f"a{n}", n % 3) for n in range(32)]
    files = {f"images/{id}.jpg": photograph(id, (16, 16)) for id, _ in classes}
    built("custom", files | {"labels.csv": csv([("file_name", "label"), *classes])})
    guesses = [(id, (truth + (n < 7)) % 3) for n, (id, truth) in enumerate(classes)]
    page = open_report("out", "--predictions", write("p.csv", csv([("image", "pred"), *guesses])))
    assert dict(rows(page, "#score-table"))["accuracy"].startswith(f"{25 / 32:.4f} ")
