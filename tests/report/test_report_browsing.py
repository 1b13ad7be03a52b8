"""In a browser, the report lets a reader find leaks and patients, and return to a view."""

from PIL import Image
from playwright.sync_api import expect

from browsing import matching, opened, rows, shown
from cases.gamma import gamma_c
from cases.pictures import photograph
from cases.screening import eyes
from helpers import built, csv, encode, pixels, write


def test_a_leak_shows_each_split_every_id_and_its_identical_photographs(open_report):
    picture = Image.fromarray(pixels(photograph("eye", (24, 24)))).resize((192, 192))
    copies = {f"train/t{n}": encode(picture, "JPEG", quality=80 + n) for n in range(9)}
    copies |= {"test/same": copies["train/t8"], "test/near": encode(picture, "JPEG", quality=95)}
    copies |= {f"test/{id}": photograph(id, (192, 192)) for id in ("x", "y")}
    ids = [name.partition("/")[2] for name in copies]
    labels = csv([("file_name", "label"), *((id, int(id == "y")) for id in ids)])
    built("custom", {f"{name}.jpg": data for name, data in copies.items()} | {"labels.csv": labels})
    sheet = write("p.csv", b"file_name,risk\nsame,9\nnear,8\nx,2\ny,3")
    page = open_report("out", "--predictions", sheet, "--split", "test")
    assert page.locator(".twins b").all_inner_texts() == ["t0", "near", "t1", "t2"]
    assert {text.split()[0] for text in page.locator("#groups .ids a").all_inner_texts()} == set(
        ids[:11]
    )
    text = page.locator("#copies").inner_text()
    assert "with 1 set of byte-identical" in text
    assert "some are byte-identical (t8 = same)" in text
    cells = page.locator("#score-table td").all_inner_texts()
    assert [cell[:6] for cell in cells[1:]] == ["0.3333", "0.5000", "1.0000"]
    assert "leaves out 1 case with a near-copy" in page.locator("#score-notes").inner_text()
    for title, left_out in (("without shared photographs", 2), ("without any copies", 11)):
        page.get_by_label("Leaks").select_option(title)
        assert matching(page) == len(ids) - left_out
        filtered, _, *without = rows(page, "#score-table")[0][1:]
        assert filtered[:6] == without[left_out > 2][:6]
    page.get_by_role("link", name="same (test)").click()
    assert "8 of 10 are drawn" in page.locator("#details").inner_text()
    assert page.locator("#details .ids a").count() == 10


def test_the_labels_of_copies_are_in_the_order_of_their_ids(open_report):
    labels = {"train/a": "cat", "train/b": "amd", "train/c": "rvo", "test/d": "dr"}
    files = {f"{name}.jpg": photograph("eye", (64, 64)) for name in labels}
    sheet = csv([("file_name", "label"), *((name[-1], label) for name, label in labels.items())])
    built("custom", files | {"labels.csv": sheet})
    page = open_report("out")
    assert page.locator(".twins b").all_inner_texts() == ["a", "d", "b", "c"]
    assert "labels differ (cat, dr, amd, rvo)" in page.locator("#groups p").inner_text()
    page.locator(".twins [data-id=b]").click()
    assert "a, d, b, c: labels differ (cat, dr, amd, rvo)" in page.locator("#details").inner_text()


def test_patients_codes_and_an_age_of_90_plus(open_report, screening):
    page = open_report(screening)
    page.keyboard.type("/mrn-107")
    assert shown(page) == ["eye007L", "eye007R"]
    page.keyboard.type("/mrn-108")
    page.keyboard.press("Enter")
    page.locator("#same-patient a").click()
    assert opened(page) == ["eye008R"]
    page.keyboard.press("Escape")
    page.keyboard.type("/eye00")
    assert page.get_by_label("Search by id").input_value() == "eye00"
    page.get_by_role("button", name="Reset", exact=True).click()
    page.get_by_label("Camera", exact=True).select_option("114")
    assert shown(page) == [eye.id for eye in eyes() if eye.camera == 114]
    page.get_by_label("Camera", exact=True).select_option("")
    page.get_by_label("Sort by").select_option(label="Largest age")
    assert (
        shown(page)
        == [e.id for e in sorted(eyes(), key=lambda e: -int(e.age[:2]))][: len(shown(page))]
    )
    assert page.locator("#samples small").first.inner_text() == "age 90+"


def test_links_and_back_keep_the_view_and_an_unknown_case_is_named(open_report, screening):
    page = open_report(screening)
    page.get_by_label("Site").select_option("south")
    page.get_by_label("Sort by").select_option(label="Smallest age")
    page.evaluate("scrollBy(0, 1500)")
    position = page.evaluate("scrollY")
    page.get_by_label("Split").select_option("test")
    page.go_back()
    assert page.evaluate("scrollY") == position
    link = page.locator("#samples a").last
    id, address = link.get_attribute("data-id"), page.url.partition("#")[0]
    target = link.get_attribute("href")
    page.goto("about:blank")
    page.goto(address + target)
    assert (opened(page), page.locator("#shown").inner_text()) == ([id], "90 of 180 cases")
    page.goto(address + "#case=<b>nobody")
    expect(page.get_by_role("alert")).to_contain_text('no case "<b>nobody"')
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_a_b_scan_is_enlarged_and_has_an_address_within_safaris_limits(open_report):
    built("gamma", gamma_c())
    page = open_report("out")
    page.add_init_script("""
        delete URLSearchParams.prototype.size;
        let calls = 0;
        const replace = history.replaceState.bind(history);
        history.replaceState = (...all) => {
            if (++calls > 100) throw Error("Too many calls");
            replace(...all);
        };
    """)
    page.get_by_label("Split").select_option("train")
    page.reload()
    expect(page.locator("#samples figure").first).to_be_in_viewport()
    page.locator("#samples a").first.click()
    assert (
        page.locator("#stage .edge:visible").count()
        == page.locator("#stage path[data-layer]").count()
        > 1
    )
    page.get_by_role("slider").fill("3")
    page.get_by_role("button", name="Enlarge").click()
    page.reload()
    assert page.locator("#scan").get_attribute("alt") == "B-scan 3"
    large = page.locator("#stage image")
    assert large.get_attribute("href") == page.locator("#scan").get_attribute("src")
    assert large.bounding_box()["width"] > 2 * page.locator("#scan").bounding_box()["width"]
    page.get_by_role("slider").evaluate("""slider => {
        for (let n = 0; n <= 150; n++) {
            slider.value = n % 11;
            slider.dispatchEvent(new Event("input"));
        }
    }""")
    assert page.locator("#scan").get_attribute("alt") == "B-scan 7"
    page.get_by_role("button", name="Show the photograph").click()
    assert page.locator("#stage [data-layer=cup]").is_visible()


def test_a_build_without_a_test_split_has_no_count_of_it(open_report):
    built("custom", {"train/a.jpg": photograph("a", (16, 16))})
    page = open_report("out")
    assert page.locator("#verdict").inner_text() == "No photograph has a copy in this build."
    assert page.locator("#shown").inner_text() == "1 of 1 case"
