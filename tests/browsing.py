"""Helpers that read what a report shows in the browser."""


def shown(page):
    """Return the ids of the cases that the gallery shows."""
    return page.locator("#samples figure:visible figcaption b").all_inner_texts()


def opened(page):
    """Return a list with the id of the case that is open in the viewer, or an empty list."""
    return page.locator("#viewer:visible h2").all_inner_texts()


def value(page, name):
    return page.locator(f"#values tr:has(th:text-is('{name}')) td").inner_text()
