"""In a browser, the report's plots and values show whole names and true numbers."""

import re
from xml.etree import ElementTree

import pytest
from sklearn.metrics import recall_score, roc_auc_score

import eyesets
import eyesets.builder as eb
from browsing import go_to, saved, shown, value
from cases import registry
from cases.palm import figshare
from cases.pictures import photograph
from helpers import built, csv, write_tree

EYES = registry.eyes()
SCORED = EYES[(EYES.split == "test") & EYES.glaucoma.notna()]
TEXTS_THAT_STICK_OUT = """plot => {
    const frame = plot.getBoundingClientRect();
    return [...plot.querySelectorAll("text")].filter((text) => {
        const { left, top, right, bottom } = text.getBoundingClientRect();
        return left < frame.left || top < frame.top || right > frame.right || bottom > frame.bottom;
    }).map((text) => text.textContent);
}"""


def plot(page, title):
    return page.get_by_role("group", name=f"Plot of {title}", exact=True)


def test_a_saved_roc_curve_has_its_auc_and_threshold_and_no_case(page):
    page.get_by_role("slider", name="threshold").fill("0.4")
    text = saved(page, "glaucoma ROC curve")
    drawing, truth = ElementTree.fromstring(text), SCORED.glaucoma.astype(int)
    words = " ".join(drawing.itertext())
    rates = [recall_score(truth, SCORED.glaucoma_risk >= 0.4, pos_label=n) for n in (1, 0)]
    assert f"AUC {roc_auc_score(truth, SCORED.glaucoma_risk):.4f}" in words
    assert "Threshold 0.4: sensitivity {:.4f}, specificity {:.4f}".format(*rates) in words
    (ring,) = drawing.findall(".//{*}circle")
    assert [1 - float(ring.get(axis)) / 150 for axis in ("cy", "cx")] == pytest.approx(rates)
    assert not re.search(r"\be\d{3}\b", text)
    assert len(list(drawing.iter())) < len(SCORED) / 2  # No case has a mark.


def test_no_saved_plot_holds_anything_unseen(open_report):
    built("palm", figshare())
    page = open_report("out")
    titles = page.locator(".plot figcaption b").all_inner_texts()
    assert {"disc area", "fovea position"} <= set(titles)
    for title in titles:
        drawing = ElementTree.fromstring(text := saved(page, title))
        kinds = {element.tag.partition("}")[2] for element in drawing.iter()}
        assert kinds <= {"svg", "g", "path", "rect", "text"}
        assert not re.search(r"[HNPTV]000\d|href|\d with", text)


@pytest.mark.parametrize("width", [1280, 390])
def test_long_chinese_class_names_are_whole(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    matrix = plot(page, "kind confusion matrix")
    assert matrix.locator("text").all_text_contents().count(registry.KINDS[2]) == 2
    for each in page.locator(".plot > svg").all():
        assert each.evaluate(TEXTS_THAT_STICK_OUT) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.set_content(saved(page, "kind confusion matrix"))
    assert page.locator("svg").evaluate(TEXTS_THAT_STICK_OUT) == []


def test_years_are_under_their_bars_and_a_value_keeps_its_digits(page):
    ticks, bars = (plot(page, "year").locator(kind).all() for kind in (".tick", ".column"))
    assert [tick.text_content() for tick in ticks] == ["2019", "2020", "2021"]
    middles = [
        [(box := each.bounding_box())["x"] + box["width"] / 2 for each in some]
        for some in (ticks, bars)
    ]
    assert middles[0] == pytest.approx(middles[1], abs=1)
    go_to(page, "case=e000&sort=-iop")
    assert value(page, "iop") == "30.99"
    assert page.locator("#summary small").inner_text().startswith("iop 30.99")


@pytest.mark.parametrize(
    "numbers",
    [
        [23.001, 23.002, 23.004],
        [-0.3, 0.1, 0.7],
        [1_000_001, 1_000_002, 1_000_040],
        [0.00001, 0.00002, 0.00003],
    ],
)
def test_ticks_differ_and_lie_where_their_numbers_do(open_report, numbers):
    files = {f"images/a{n}.jpg": photograph(str(n), (16, 16)) for n in range(3)}
    sheet = csv([("file_name", "size"), *((f"a{n}", f"{x:f}") for n, x in enumerate(numbers))])
    built("custom", files | {"metadata.csv": sheet, "dataset.toml": b'keep = ["size"]'})
    figure = plot(open_report("out"), "size")
    ticks = {
        float(t.text_content()): float(t.get_attribute("x")) for t in figure.locator(".tick").all()
    }
    (low, left), *_, (high, right) = ticks.items()
    assert len(ticks) == figure.locator(".tick").count()
    bars = [
        [float(b.get_attribute(a)) for a in ("x", "width")] for b in figure.locator(".column").all()
    ]
    for number in numbers:
        x = left + (right - left) * (number - low) / (high - low)
        assert any(start - 0.01 <= x <= start + width + 0.01 for start, width in bars)


def test_a_whole_number_too_large_for_javascript_keeps_its_digits(open_report):
    class Numbered(eb.FundusBuilder):
        NAME, LICENCE = "numbered", eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        COLUMNS = eb.Schema(eb.Column("serial", "int64", ""))

        def cases(self, files):
            (photo,) = files.find("{id}.jpg")
            yield eb.CaseFiles(id="a", split="test", photograph=photo, values={"serial": 2**53 + 1})

    eyesets.build(Numbered, write_tree("source", {"a.jpg": photograph("a", (16, 16))}), out="out")
    go_to(page := open_report("out"), "case=a")
    assert value(page, "serial") == str(2**53 + 1)


def test_bounds_keep_their_words_and_a_column_its_own_name(open_report):
    ages = ["<18", "18", "25", "31", "90+", "90+", "90+"]
    files = {f"images/a{n}.jpg": photograph(str(n), (16, 16)) for n in range(7)}
    sheet = csv([("file_name", "age", "copies"), *((f"a{n}", a, 3) for n, a in enumerate(ages))])
    built("custom", files | {"metadata.csv": sheet})
    page = open_report("out")
    bars = [bar.get_attribute("aria-label") for bar in plot(page, "age").locator(".bar").all()]
    assert (bars[0], bars[-1]) == ("2 with age <18 to 18", "3 with age 90+")
    assert plot(page, "age").locator(".bar").first.get_attribute("href").endswith("=17~18")
    plot(page, "age").locator(".bar").last.click()
    assert "3 cases, median 90+." in page.locator("#figures").inner_text()
    page.locator("#samples a").first.click()
    assert (value(page, "copies"), value(page, "copies in the build")) == ("none", "3")


def test_a_saved_plot_names_its_filters_but_no_patient(page):
    go_to(page, "is:site=north&search=e0&is::glaucoma_label_outcome=false negative")
    for title, more in (("glaucoma ROC curve", []), ("iop", ["glaucoma outcome: false negative"])):
        texts = ElementTree.fromstring(saved(page, title)).itertext()
        filters = [text.removeprefix("Filter: ") for text in texts if text.startswith("Filter")]
        assert filters == ["site: north", "by id", *more]


def test_a_plain_number_among_bounds_is_sorted_by_its_own_value(open_report):
    doses = ["0.9999999999999999", "0.5", "2+"]
    files = {f"images/a{n}.jpg": photograph(str(n), (16, 16)) for n in range(3)}
    sheet = csv([("file_name", "dose"), *((f"a{n}", dose) for n, dose in enumerate(doses))])
    built("custom", files | {"metadata.csv": sheet, "dataset.toml": b'keep = ["dose"]'})
    page = open_report("out")
    page.get_by_label("Sort by").select_option(label="Smallest dose")
    assert shown(page) == ["a1", "a0", "a2"]
