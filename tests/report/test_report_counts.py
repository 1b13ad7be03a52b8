"""In a browser, each count on the report's page opens the very cases that it counts."""

import pytest
from playwright.sync_api import expect

import eyesets
from browsing import go_to, listed, matching, opened, rows, value
from cases import registry
from cases.pictures import photograph
from helpers import built, csv

EYES = registry.eyes()
SCORED = EYES[(EYES.split == "test") & EYES.glaucoma.notna()]
YEARS = SCORED.age.str[:2].astype(int)

# A link's count is the first number in its name, after any words. A group's title has its row's n.
CLICK_EVERY_COUNT = r"""() => {
    const address = location.href;
    const links = () => [...document.querySelectorAll("a[href]:not([data-id])")];
    return links().map((_, n) => {
        history.replaceState(null, "", address);
        dispatchEvent(new PopStateEvent("popstate"));
        const link = links()[n];
        const row = link.closest("#by-table td:first-child")?.nextSibling;
        const name = link.getAttribute("aria-label") ?? (row ?? link).textContent;
        const place = link.closest("[id]").id;
        link.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
        const [counted, found] = [name, shown.value].map((t) => t.match(/\d[\d,]*/)[0]);
        return { place, name, counted, found };
    });
}"""


def choose_a_band(page, title="60 to under 75"):
    page.get_by_label("Scores by").select_option("age")
    page.get_by_label("Cut at").fill("60, 75")
    page.get_by_role("link", name=title).click()


@pytest.mark.parametrize(
    "view",
    [
        "is:site=north&band:age=50~80&by=age&cuts=65",
        "range:iop=15~28&in=without any copies&by=age&cuts=70,93&case=e003",
        "is::glaucoma_label_outcome=false positive&mask=with disc&by=site",
    ],
)
def test_every_count_opens_that_many_cases(page, view):
    go_to(page, view)
    clicks = page.evaluate(CLICK_EVERY_COUNT)
    assert [click for click in clicks if click["counted"] != click["found"]] == []
    places = {"verdict", "scores", "score-table", "label-plot", "risk-plots", "by-table", "counts"}
    assert {click["place"] for click in clicks} >= {*places, "figures"}
    assert len(clicks) > 80


def test_every_count_opens_that_many_cases_among_many_labels(open_report, built_sample):
    table = eyesets.table(folder := built_sample("rfmid"))
    labels = [name for name in table if name.endswith("_label")]
    guesses = {
        id: {name: (n * 7 + k) % 10 / 10 for k, name in enumerate(labels)}
        for n, id in enumerate(table.image_id[table.split == "train"])
    }
    eyesets.report(folder, predictions=guesses, split="train")
    page = open_report(None)
    go_to(page, "is:disease_label=yes&is::split=train&label=dr_label")
    clicks = page.evaluate(CLICK_EVERY_COUNT)
    assert [click for click in clicks if click["counted"] != click["found"]] == []
    assert sum(click["place"] == "label-table" for click in clicks) > 40


def test_the_false_negatives_in_a_band_of_ages(page):
    choose_a_band(page)
    band = SCORED[YEARS.between(60, 74)]
    missed = band.image_id[(band.glaucoma == 1) & (band.glaucoma_risk < 0.5)]
    page.get_by_role("link", name=f"{len(missed)} false negatives").click()
    assert sorted(listed(page)) == list(missed)
    page.get_by_role("button", name="age: 60 to under 75").click()
    assert matching(page) == ((SCORED.glaucoma == 1) & (SCORED.glaucoma_risk < 0.5)).sum()


def test_the_list_of_false_negatives_follows_the_threshold(page):
    page.get_by_role("link", name="false negatives").click()
    sliders = page.locator(".risks [type=range]"), page.locator("#bar [type=range]")
    for slider, threshold in zip((*sliders, *sliders), (0.8, 0.35, 0.1, 0.65), strict=True):
        slider.fill(str(threshold))
        missed = SCORED.image_id[(SCORED.glaucoma == 1) & (SCORED.glaucoma_risk < threshold)]
        assert sorted(listed(page)) == list(missed)
    false = SCORED.image_id[(SCORED.glaucoma == 0) & (SCORED.glaucoma_risk >= 0.65)]
    page.get_by_role("link", name=f"{len(false)} false positives").click()
    assert sorted(listed(page)) == list(false)


def test_the_filter_offers_an_outcome_that_only_another_threshold_gives(page):
    go_to(page, "threshold:glaucoma_label=0")
    page.get_by_label("Glaucoma outcome").select_option("false negative")
    assert matching(page) == 0
    page.locator("#bar [type=range]").fill("1")
    assert matching(page) == ((SCORED.glaucoma == 1) & (SCORED.glaucoma_risk < 1)).sum()


def test_a_class_called_unknown_is_not_a_missing_value(page):
    test = EYES[EYES.split == "test"]
    cells = page.locator(".confusion > g text").all_text_contents()
    pairs = [(a, b) for a in registry.KINDS for b in registry.KINDS]
    members = [list(test.image_id[(test.kind == a) & (test.kind_pred == b)]) for a, b in pairs]
    assert cells == [str(len(ids)) for ids in members]
    for place in (0, 3):
        page.locator(".confusion a").nth(place).click()
        assert sorted(listed(page)) == members[place]
        page.get_by_role("button", name="Reset", exact=True).click()
    for title, text in (("unknown", "unknown"), ("(no value)", "")):
        page.get_by_label("Site").select_option(title)
        assert matching(page) == (EYES.site == text).sum()


def test_scores_by_age_has_a_few_bands_under_headers_that_stay(page):
    page.get_by_label("Scores by").select_option("age")
    table = rows(page, "#by-table")
    test = EYES[(EYES.split == "test") & (EYES.glaucoma.notna() | (EYES.kind != ""))]
    assert len(table) == 4
    assert sum(int(row[1]) for row in table) == len(test)
    assert page.locator("#by-table th").nth(1).inner_text() == "n (cases)"
    cut = int(table[-1][0].removesuffix(" or more"))
    assert int(table[-1][1]) == (test.age.str[:2].astype(int) >= cut).sum()
    assert table[-1][2].endswith(f"(n={(cut <= YEARS).sum()})")  # Some lack the first label.

    page.get_by_label("A row for each value").check()
    assert len(rows(page, "#by-table")) == test.age.nunique()
    box = page.locator("#by-table")
    box.evaluate("box => (box.scrollIntoView({ block: 'center' }), box.scrollTo(300, 400))")
    corner = page.locator("#by-table th").first.bounding_box()
    assert [corner[axis] for axis in "xy"] == pytest.approx([box.bounding_box()[a] for a in "xy"])
    assert page.locator("#by-table th").last.bounding_box()["y"] == corner["y"]


def test_a_whole_patient_id_opens_that_patient(page):
    for patient in (1, 7):
        page.keyboard.type(f"/{patient}")
        page.keyboard.press("Enter")
        own = set(EYES.image_id[EYES.patient_id == patient])
        assert (value(page, "patient id"), set(opened(page)) < own) == (str(patient), True)
        page.keyboard.press("Escape")
        assert set(listed(page)) == own
    page.get_by_label("Split").select_option("train")  # The patient 1 is in test, but 12 is here.
    page.get_by_label("Search by id").fill("1")
    page.get_by_label("Search by id").press("Enter")
    assert value(page, "patient id") == "1"


def test_an_id_that_is_also_another_patients_gives_a_choice(open_report):
    sheet = [("file_name", "patient_id"), (5, 21), (6, 5), (15, 51), (7, 5)]
    files = {f"images/{id}.jpg": photograph(str(id), (16, 16)) for id, _ in sheet[1:]}
    built("custom", files | {"metadata.csv": csv(sheet)})
    page = open_report("out")
    page.keyboard.type("/5")
    page.keyboard.press("Enter")
    assert (opened(page), sorted(listed(page))) == ([], ["5", "6", "7"])
    page.get_by_role("link", name="the 2 cases of the patient 5").click()
    assert sorted(listed(page)) == ["6", "7"]
    page.get_by_label("Search by id").fill("0021")
    page.get_by_label("Search by id").press("Enter")
    assert opened(page) == ["5"]


def test_a_column_of_very_many_values_is_filtered_by_typing(open_report):
    files = {f"images/a{n}.jpg": photograph(str(n), (16, 16)) for n in range(210)}
    sheet = csv([("file_name", "visit"), *((f"a{n}", n) for n in range(210))])
    built("custom", files | {"metadata.csv": sheet})
    page = open_report("out")
    box = page.get_by_label("Visit", exact=True)
    box.fill("20")
    box.press("Enter")
    expect(page.locator("#samples b")).to_have_text(["a20"])
