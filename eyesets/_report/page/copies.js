// The groups of copies, a few at a time. The leaks come first.
import { captionOf } from "captions.js";
import { caseById, column, data, ids, picturesOf } from "cases.js";
import { byId, html, on } from "elements.js";
import { caseLink } from "links.js";
import { pictureOf } from "picture.js";

const [DRAWN_IN_A_GROUP, FIRST_GROUPS, MORE_GROUPS] = [4, 3, 18];

function thumbnailOf(item) {
  const picture = pictureOf(item, picturesOf(item), { isSmall: true });
  return html("figure", {}, caseLink(item, picture), captionOf(item));
}

/** Returns thumbnails of the first `most` cases and, if there are more, a link to every case. */
export function someOf(items, most, attributes) {
  const link = (item, n) => [n && ", ", caseLink(item, `${ids[item]} (${column(":split")[item]})`)];
  const all = () =>
    html("small", { class: "ids" }, `${most} of ${items.length} are drawn. All: `, items.map(link));
  return [
    html("div", attributes, items.slice(0, most).map(thumbnailOf)),
    items.length > most && all(),
  ];
}

export const casesOf = (group) => group.ids.map((id) => caseById.get(id));

function cardOf(group) {
  const tag = group.leak && [html("span", { class: "tag" }, "Leak"), " "];
  const thumbnails = someOf(casesOf(group), DRAWN_IN_A_GROUP, { class: "twins" });
  return html("div", {}, thumbnails, html("p", {}, tag, group.words));
}

function showMore(count) {
  const shown = byId("groups").children.length;
  byId("groups").append(...data.groups.slice(shown, shown + count).map(cardOf));
  const left = data.groups.length - shown - count;
  byId("more-groups").hidden = left <= 0;
  byId("more-groups").textContent = `Show more (${left} left)`;
}

on(byId("more-groups"), "click", () => showMore(MORE_GROUPS));
showMore(FIRST_GROUPS);
