// Creates elements. Text only becomes a text node or an attribute, so it is never parsed as HTML.

export const byId = (id) => document.getElementById(id);

/** Sets attributes and appends children. Lists are flattened, and falsy children are left out. */
export function filled(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function refill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

export function on(element, event, listener) {
  element.addEventListener(event, listener);
  return element;
}

/** Each cell also gets its header, which a stacked table shows beside it on a phone. */
export function tableOf(headers, rows, attributes = {}) {
  const head = headers.map((header) => html("th", { scope: "col" }, header));
  const whole = (cell) => (Array.isArray(cell) ? html("span", {}, cell) : cell);
  const cellOf = (cell, n) => html("td", { "data-header": head[n].textContent }, whole(cell));
  const body = rows.map((row) => html("tr", {}, row.map(cellOf)));
  return html(
    "table",
    attributes,
    html("thead", {}, html("tr", {}, head)),
    html("tbody", {}, body),
  );
}

export const optionOf = (value, title) => html("option", { value }, title);

export function scrollToSection(id) {
  scrollBy(0, byId(id).getBoundingClientRect().top - byId("bar").offsetHeight);
  dispatchEvent(new Event("scroll")); // The browser's own event comes a frame later.
}

export const isInGallery = () => byId("gallery").getBoundingClientRect().top < innerHeight / 2;
