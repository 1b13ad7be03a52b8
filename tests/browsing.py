"""Helpers that read what a report shows in the browser."""

from playwright.sync_api import expect


def shown(page):
    """Return the ids of the cases that the gallery shows."""
    return page.locator("#samples figure:visible figcaption b").all_inner_texts()


def opened(page):
    """Return a list with the id of the case that is open in the viewer, or an empty list."""
    return page.locator("#viewer:visible h2").all_inner_texts()


def value(page, name):
    return page.locator(f"#values tr:has(th:text-is('{name}')) td").inner_text()


def matching(page):
    """Return the number of cases that pass the filters, as the bar states it."""
    return int(page.locator("#shown").inner_text().split()[0].replace(",", ""))


def listed(page):
    """Return the ids of all matching cases. The window is made tall enough to draw them all."""
    size = page.viewport_size
    page.set_viewport_size({"width": size["width"], "height": 20_000})
    expect(page.locator("#samples > *")).to_have_count(matching(page), timeout=30_000)
    found = shown(page)
    page.set_viewport_size(size)
    return found


def rows(page, selector):
    return page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def go_to(page, view):
    """Open the page afresh with this text after the # of its address."""
    address = page.url.partition("#")[0]
    page.goto("about:blank")
    page.goto(f"{address}#{view}")


def saved(page, title):
    with page.expect_download() as saving:
        page.get_by_label(f"Save {title} as SVG").click()
    return saving.value.path().read_text("utf-8")
