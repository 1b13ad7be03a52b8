"""In a browser, a report on 46 labels stays short, and gives each label's cases and scores."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import eyesets
from browsing import go_to, listed, rows
from cases.pictures import photograph
from helpers import write_tree

NAMES = [f"sign{n:02d}" for n in range(46)]
IDS = [f"e{n:02d}" for n in range(60)]
RANDOM = np.random.RandomState(2)
TRUTH = pd.DataFrame(RANDOM.rand(60, 46) < np.r_[0.5, 0.5, [0.06] * 44], IDS, NAMES).astype(int)
RISKS = (0.3 * TRUTH + 0.55 * RANDOM.rand(60, 46)).round(2)


@pytest.fixture(scope="module")
def findings_report(tmp_path_factory):
    root = tmp_path_factory.mktemp("findings")
    text = "".join(f'labels.{name} = {{ column = "{name}", classes = [0, 1] }}\n' for name in NAMES)
    files = {f"images/{id}.jpg": photograph(id, (16, 16)) for id in IDS}
    files |= {"dataset.toml": text.encode(), "a.csv": TRUTH.to_csv(index_label="image").encode()}
    folder = eyesets.build("custom", write_tree(root / "in", files), out=root / "out")
    RISKS.add_suffix("_risk").to_csv(root / "p.csv", index_label="image_id")
    return eyesets.report(folder, predictions=root / "p.csv", out=root / "report.html")


@pytest.fixture
def page(open_report, findings_report):
    shutil.copy(findings_report, "report.html")
    return open_report(None)


@pytest.mark.parametrize(("width", "screens"), [(1280, 3.5), (390, 6)])
def test_the_labels_do_not_bury_the_gallery(page, width, screens):
    page.set_viewport_size({"width": width, "height": 800})
    page.reload()
    assert page.locator("#gallery").bounding_box()["y"] < screens * 800
    assert page.locator("#bar").bounding_box()["height"] < 90
    assert page.locator("#filters select").count() < 5
    tile = page.locator("#samples figure").first.bounding_box()
    assert tile["height"] < 2 * tile["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_findings_add_up_as_filters_and_a_case_names_only_its_own(page):
    for choice in ("with sign00", "without sign01"):
        page.get_by_label("Finding").select_option(choice)
    chosen = TRUTH[(TRUTH.sign00 == 1) & (TRUTH.sign01 == 0)]
    assert sorted(listed(page)) == list(chosen.index)
    id = chosen.index[chosen.sum(axis=1) == 3][0]
    go_to(page, f"case={id}")
    present = [name for name in NAMES if TRUTH.loc[id, name]]
    assert page.locator("#summary b").inner_text() == ", ".join(["test", *present])
    notable = [name for name in NAMES if name in present or RISKS.loc[id, name] >= 0.5]
    assert [row[0] for row in rows(page, "#case-labels > table")] == notable


def test_each_label_has_its_scores_and_its_plots_under_a_filter(page):
    page.get_by_label("Finding").select_option("with sign00")
    truth, risks = TRUTH[TRUTH.sign00 == 1], RISKS[TRUTH.sign00 == 1]
    both = [name for name in NAMES if truth[name].nunique() == 2]
    scores = [
        [measure(truth[name], risks[name]) for name in both]
        for measure in (roc_auc_score, average_precision_score)
    ]
    table = {name: cells for name, *cells in rows(page, "#label-table")}
    for name, auc, precision in zip(both, *scores, strict=True):
        wrong = [((truth[name] == n) & ((risks[name] >= 0.5) != n)).sum() for n in (1, 0)]
        expected = [truth[name].sum(), auc, precision, *wrong]
        assert list(map(float, table[name])) == pytest.approx(expected, abs=5.1e-5)

    page.locator("#label-table").get_by_role("button", name="sign01").click()
    filtered = {row[0]: float(row[1].split()[0]) for row in rows(page, "#score-table")}
    # Under this filter sign00 has no negative case, and so no AUC, but a precision of 1.
    means = {"mean_auc": np.mean(scores[0]), "mean_average_precision": np.mean([1, *scores[1]])}
    own = {"sign01_auc": scores[0][0], "sign01_average_precision": scores[1][0]}
    assert filtered == pytest.approx(own | means, abs=5.1e-5)
    plots = page.locator("#score-plots figcaption b").all_inner_texts()
    assert plots == ["sign01 ROC curve", "sign01 risks", "sign01 calibration"]


def test_a_labels_mistakes_are_listed_with_that_labels_risk(page):
    page.locator("#label-table tr", has_text="sign01").locator("a").nth(1).click()
    missed = RISKS.sign01[(TRUTH.sign01 == 1) & (RISKS.sign01 < 0.5)]
    assert sorted(listed(page)) == list(missed.index)
    tile = page.locator("#samples figure").first
    assert f"sign01 risk {missed[tile.locator('b').inner_text()]}" in tile.inner_text()
