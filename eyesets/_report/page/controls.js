// The bar of filters. Each control writes its value to the URL, and is updated when the URL changes.
const filterBy = (values) => change(values, { stay: hasPredictions && !isInGallery() });
const resetFilters = () => filterBy(Object.fromEntries(filters().map(([key]) => [key, null])));

function addFilter(key, title, values, id = `filter-${byId("filters").children.length}`) {
  const options = values.map((value) => html("option", { value }, value));
  const select = html("select", { id }, html("option", { value: "" }, "all"), options);
  select.addEventListener("change", () => filterBy({ [key]: select.value || null }));
  listeners.push(() => (select.value = state.get(key) ?? ""));
  byId("filters").append(html("span", {}, html("label", { for: id }, title), select));
}

function layerSwitches(withValues) {
  // A mask and a point with the same name, such as `disc`, share one checkbox.
  const points = data.points.filter((name) => !data.masks.some(([mask]) => mask === name))
    .filter((name) => fieldByKey.has(`${name}_x`) || data.keys.includes(`:${name}_x_pred`));
  const layers = [...data.masks, ...points.map((name) => [name, "#fff"]), ...(hasPredictions ? [[":predicted", "#fff"]] : [])];
  return layers.map(([name, colour]) => {
    const box = html("input", { type: "checkbox", ...(withValues && { value: name }) });
    box.addEventListener("change", () => {
      const others = hiddenLayers().filter((layer) => layer !== name);
      change({ hide: box.checked ? others : [...others, name] }, { replace: true });
    });
    listeners.push(() => (box.checked = !hiddenLayers().includes(name)));
    const isPrediction = name === ":predicted";
    const fill = data.isOct && !isPrediction ? `;background:${colour}` : "";
    const swatch = html("i", { style: `border-color:${colour};border-style:${isPrediction ? "dashed" : "solid"}${fill}` });
    return html("label", { class: "layer" }, box, swatch, isPrediction ? "prediction" : name);
  });
}

addFilter("split", "Split", data.splits, "split");
if (data.tasks.length) addFilter("label", capitalised(data.tasks[0].title), data.labels, "label");
if (data.masks.length) {
  addFilter("mask", "Mask", data.masks.flatMap(([name]) => [`with ${name}`, `without ${name}`]), "mask");
}
for (const field of fields.filter(hasCategories)) {
  const values = distinctValues(field);
  if (values.length > 1) addFilter(filterKey(field), capitalised(field.title), values);
}
byId("filters").append(...layerSwitches(true));

byId("sort").append(
  html("option", { value: "" }, "In the build's order"),
  ...fields.filter(isNumber).flatMap(({ key, title }) => [
    html("option", { value: `-${key}` }, key === ":mistake" ? "Worst prediction first" : `Largest ${title}`),
    html("option", { value: `+${key}` }, key === ":mistake" ? "Best prediction first" : `Smallest ${title}`),
  ]),
);
byId("sort").addEventListener("change", (event) => change({ sort: event.target.value }));

const searchTitle = data.patient ? "Search by id or patient" : "Search by id";
filled(byId("search"), { placeholder: searchTitle, "aria-label": searchTitle }, []);
byId("search").addEventListener("input", (event) => {
  change({ search: event.target.value || null }, { replace: state.has("search") });
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !matches.length) return;
  event.preventDefault();
  const exact = matches.find((item) => item[":id"].toLowerCase() === event.target.value.trim().toLowerCase());
  change({ case: (exact ?? matches[0])[":id"] });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || byId("viewer").open) return;
  const continuesAName = event.target === byId("search") && cases.some(testFor("search", `${event.target.value}/`));
  if (continuesAName) return;
  event.preventDefault();
  scrollToSection("gallery");
  byId("search").focus();
  byId("search").select();
});

byId("show-filters").addEventListener("click", ({ target }) => {
  target.setAttribute("aria-expanded", byId("bar").classList.toggle("open"));
});
byId("range").addEventListener("click", () => filterBy({ range: null }));
byId("clear").addEventListener("click", resetFilters);
byId("empty").querySelector("button").addEventListener("click", resetFilters);
for (const button of document.querySelectorAll("[data-section]")) {
  button.addEventListener("click", () => {
    scrollToSection(button.dataset.section);
    if (button.dataset.section === "gallery" && matches.length) focusTile(0);
  });
}

listeners.push(() => {
  const range = parseRange(state.get("range") ?? "");
  const field = fieldByKey.get(range.key);
  byId("range").hidden = !field;
  if (field) {
    byId("range").textContent = `${field.title} ${amount(field, range.low)} to ${amount(field, range.high)} ×`;
  }
  if (byId("search").value !== (state.get("search") ?? "")) byId("search").value = state.get("search") ?? "";
  byId("sort").value = sortOrder();
  byId("clear").hidden = !filters().length;
  byId("shown").value = `${matches.length.toLocaleString("en")} of ${counted(cases.length, "case")}`;
  const isUnknown = state.has("case") && !caseById.has(state.get("case"));
  byId("unknown-case").hidden = !isUnknown;
  byId("unknown-case").textContent = isUnknown ? `This build has no case "${state.get("case")}". The link may be for another build.` : "";
});
