// The tables of scores, which follow the filters.
const [METRICS_IN_THE_BAR, MOST_GROUPS] = [2, 200];
const riskTasks = data.tasks.filter((task) => fieldByKey.has(task.risk)).map((task) => ({ ...task, ...data.sides[task.risk] }));
const scoredMatches = () => matches.filter((item) => item[":mistake"] !== null);

const withRisks = ({ truth, classes, risk }, items) => items.filter((item) => item[risk] !== null && classes.includes(item[truth]));
const riskRows = (task, items) => withRisks(task, items).map((item) => [task.classes.indexOf(item[task.truth]), item[task.risk]]);

// The ends of each label's axis of risks: 0 and 1, or wider if any risk lies outside that range.
const riskEnds = new Map(riskTasks.map((task) => {
  const risks = ascending([0, 1, ...cases.map((item) => item[task.risk] ?? 0)]);
  return [task, [Math.floor(risks[0]), Math.ceil(risks.at(-1))]];
}));

const thresholdKey = (task) => `threshold${task.risk.slice(0, -":risk".length)}`;
function thresholdOf(task) {
  const [[low, high], stated] = [riskEnds.get(task), parseFloat(state.get(thresholdKey(task)))];
  return Number.isFinite(stated) ? stated : low < 0 ? 0 : high / 2;
}

function showFilteredScores() {
  const [items, isFiltered] = [scoredMatches(), filters().length > 0];
  const found = data.metrics.map((metric) => ({ ...metric, score: scoreOf(metric, items) }));
  const first = found.filter(({ score }) => score && Number.isFinite(score.value)).slice(0, METRICS_IN_THE_BAR);
  byId("headline").textContent = first.map(({ name, score }) => `${name} ${fixed(score.value)}`).join(", ");
  byId("filter-note").hidden = !isFiltered;
  for (const cell of byId("score-table").querySelectorAll(".filtered")) cell.remove();
  if (!isFiltered) return;
  const [header, ...rows] = byId("score-table").querySelectorAll("tr");
  const title = `filtered: ${counted(items.length, "scored case")}`;
  header.firstChild.after(html("th", { scope: "col", class: "filtered" }, title));
  found.forEach(({ score }, n) => {
    const words = score ? `${fixed(score.value)} (n=${score.n})` : "not available with a filter";
    rows[n].firstChild.after(html("td", { class: "filtered", "data-header": title }, words));
  });
}

// Returns a group for each value of the field, with its title, its cases and the filter that selects them.
function groupsByValue(field, items) {
  const groups = new Map(distinctValues(field, items).map((value) => [value, []]));
  for (const item of items) groups.get(String(item[field.key] ?? "unknown")).push(item);
  return [...groups].map(([title, members]) => ({ title, members, filter: { [filterKey(field)]: title } }));
}

function groupsByCuts(field, items, cuts) {
  const bandOf = (item) => {
    const [first, last] = spanOf(field, item)?.map((end) => cuts.filter((cut) => cut <= end).length) ?? [];
    return first === last ? first : undefined;
  };
  const titles = [`under ${cuts[0]}`, ...cuts.slice(1).map((cut, n) => `${cuts[n]} to under ${cut}`), `${cuts.at(-1)} or more`];
  const bands = titles.map((title, band) => ({ title, members: items.filter((item) => bandOf(item) === band) }));
  return [
    ...bands.filter(({ members }) => members.length).map((band) => ({ ...band, filter: { range: rangeOf(field, band.members) } })),
    ...groupsByValue(field, items.filter((item) => bandOf(item) === undefined)),
  ];
}

function quartiles(field, items) {
  const numbers = ascending(items.map((item) => numberOf(field, item)).filter((number) => number !== null));
  return numbers.length ? [1, 2, 3].map((n) => Number(numbers[(n * numbers.length) >> 2].toPrecision(3))) : [];
}

function tableByColumn(field) {
  const items = scoredMatches();
  const stated = isNumber(field) ? (state.get("cuts") ?? "").split(/[,;\s]+/).filter(Boolean).map(Number) : [];
  if (!stated.every(Number.isFinite)) return html("small", {}, "Write the cuts as numbers, such as 60, 75.");
  const cuts = ascending(new Set(stated.length || hasCategories(field) ? stated : quartiles(field, items)));
  const groups = cuts.length ? groupsByCuts(field, items, cuts) : groupsByValue(field, items);
  const metrics = data.metrics.filter((metric) => scoreOf(metric, []));
  const rates = (members) => riskTasks.flatMap((task) =>
    Object.entries(ratesAt(thresholdOf(task), riskRows(task, members))).map(([name, rate]) => [`${task.prefix}${name} at ${thresholdOf(task)}`, rate]));
  const rows = groups.slice(0, MOST_GROUPS).map(({ title, members, filter }) => [
    linking(html("a", {}, title), filter),
    String(members.length),
    ...metrics.map((metric) => fixed(scoreOf(metric, members).value)),
    ...rates(members).map(([, rate]) => fixed(rate)),
  ]);
  return [
    tableOf([field.title, "cases", ...metrics.map(({ name }) => name), ...rates([]).map(([name]) => name)], rows),
    groups.length > MOST_GROUPS && html("small", {}, `These are the first ${MOST_GROUPS} of ${groups.length} groups.`),
  ];
}

if (isScored) {
  const labels = data.tasks.slice(0, 1).map(({ title }) => ({ key: ":label", title }));
  const choices = [{ key: ":split", title: "split" }, ...labels, ...fields].filter((field) => distinctValues(field).length > 1);
  filled(byId("by"), {}, [html("option", { value: "" }, "choose a column"), choices.map(({ key, title }) => html("option", { value: key }, title))]);
  byId("by").addEventListener("change", ({ target }) => change({ by: target.value || null, cuts: null }));
  byId("cuts").addEventListener("input", ({ target }) => change({ cuts: target.value || null }, { replace: true }));
  listeners.push(({ isNew }) => {
    if (isNew && data.metrics.length) showFilteredScores();
    const field = choices.find(({ key }) => key === state.get("by"));
    byId("by").value = field?.key ?? "";
    byId("cuts").hidden = !field || !isNumber(field);
    if (byId("cuts").value !== (state.get("cuts") ?? "")) byId("cuts").value = state.get("cuts") ?? "";
    refill(byId("by-table"), field && tableByColumn(field));
  });
}
