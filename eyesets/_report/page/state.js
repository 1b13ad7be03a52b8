// The address holds the whole view, so that reloading, Back and a shared link all work.
let state = new URLSearchParams();
let matches = [];
let selection = null;
const listeners = [];

const sortOrder = () => state.get("sort") ?? (isScored ? "-:mistake" : "");
const sortField = () => fieldByKey.get(sortOrder().slice(1));
const hiddenLayers = () => state.getAll("hide");
const filters = () => [...state].filter(([key]) => !["case", "sort", "hide"].includes(key));
const addressOf = (values) => `#${new URLSearchParams(values)}`.replaceAll("%3A", ":");

// A user's column could be called like one of the other keys.
const filterKey = (field) => (field.key.startsWith(":") ? field.key : `is:${field.key}`);

function change(values, { replace = false } = {}) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(values)) {
    next.delete(key);
    for (const item of [value].flat()) if (item !== null) next.append(key, item);
  }
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(next));
  readAddress();
}

function resetFilters() {
  change(Object.fromEntries(filters().map(([key]) => [key, null])));
}

function readAddress() {
  state = new URLSearchParams(location.hash.slice(1));
  const chosen = JSON.stringify([filters(), state.get("sort")]);
  const [isFirst, isNew] = [selection === null, chosen !== selection];
  selection = chosen;
  if (isNew) matches = sorted(cases.filter(passes(filters())));
  for (const listener of listeners) listener({ isFirst, isNew });
}

function passes(pairs) {
  const tests = pairs.map(([key, wanted]) => testFor(key, wanted));
  return (item) => tests.every((test) => test(item));
}

function testFor(key, wanted) {
  if (key === "search") {
    const text = wanted.trim().normalize().toLowerCase();
    return (item) => item[":id"].toLowerCase().includes(text);
  }
  if (key === "mask") {
    const [word, name] = wanted.split(" ");
    return (item) => (word === "with" ? item[`${name}_fraction`] > 0 : item[`${name}_fraction`] === 0);
  }
  if (key === "range") {
    const { key: name, low, high } = parseRange(wanted);
    return (item) => item[name] !== null && low <= item[name] && item[name] <= high;
  }
  const name = { split: ":split", label: ":label" }[key] ?? key.replace(/^is:/, "");
  return (item) => !(name in item) || String(item[name] ?? "unknown") === wanted;
}

function parseRange(text) {
  const [low, high, ...key] = text.split("~");
  return { key: key.join("~"), low: Number(low), high: Number(high) };
}

function sorted(items) {
  const [field, sign] = [sortField(), sortOrder().startsWith("-") ? -1 : 1];
  if (!field) return items;
  const known = items.filter((item) => item[field.key] !== null);
  known.sort((a, b) => sign * (a[field.key] - b[field.key]));
  return known.concat(items.filter((item) => item[field.key] === null));
}

addEventListener("popstate", readAddress);
