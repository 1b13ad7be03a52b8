// Shows the groups of copies, a few at a time. The leaks come first.
const DRAWN_IN_A_GROUP = 4;

// Returns thumbnails of the first `most` cases and, if there are more, a link to every case.
function someOf(ids, most, attributes) {
  const link = (id) => linkTo(id, `${id} (${caseById.get(id)[":split"]})`);
  return [
    html("div", attributes, ids.slice(0, most).map(thumbnailOf)),
    ids.length > most && html("small", { class: "ids" }, `${most} of ${ids.length} are drawn. All: `, ids.map((id, n) => [n && ", ", link(id)])),
  ];
}

function groupCard({ ids, leak, words }) {
  const tag = leak && html("span", { class: "tag" }, "Leak");
  return html("div", {}, someOf(ids, DRAWN_IN_A_GROUP, { class: "twins" }), html("p", {}, tag, words));
}

function showMoreGroups(count) {
  const shown = byId("groups").children.length;
  byId("groups").append(...data.groups.slice(shown, shown + count).map(groupCard));
  const left = data.groups.length - shown - count;
  byId("more-groups").hidden = left <= 0;
  byId("more-groups").textContent = `Show more (${left} left)`;
}

byId("more-groups").addEventListener("click", () => showMoreGroups(18));
showMoreGroups(3);
