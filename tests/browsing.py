"""What a reader sees of a report in a browser."""


def shown(page):
    return page.locator("#samples figure:visible figcaption b").all_inner_texts()


def opened(page):
    return page.locator("#viewer:visible h2").all_inner_texts()


def value(page, name):
    return page.locator(f"#values tr:has(th:text-is('{name}')) td").inner_text()
