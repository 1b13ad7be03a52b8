// The groups of copies, leaks first, a few at a time.
const MOST_IN_A_GROUP = 4;

function groupCard(group) {
  const twins = html("div", { class: "twins" }, group.ids.slice(0, MOST_IN_A_GROUP).map(thumbnailOf));
  const more = group.ids.length - MOST_IN_A_GROUP;
  const tag = group.leak && html("span", { class: "tag" }, "Leak");
  return html("div", {}, twins, html("p", {}, tag, group.words, more > 0 && `; ${more} more are not drawn`));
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
