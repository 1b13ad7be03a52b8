// The URL holds the whole state of the view, so that reloading, Back and a shared link all work.
let state = new URLSearchParams();
let matches = [];
let selection = null;
const listeners = [];
const VIEW_KEY = /^(case|scan|large|sort|hide|by|cuts|threshold.*)$/;

const sortOrder = () => state.get("sort") ?? (isScored ? "-:mistake" : "");
const sortField = () => fieldByKey.get(sortOrder().slice(1));
const hiddenLayers = () => state.getAll("hide");
const filters = () => [...state].filter(([key]) => !VIEW_KEY.test(key));
const addressOf = (values) => `#${values}`.replaceAll("%3A", ":");

// Returns a field's key in the URL. A user's column gets a prefix, since it could be named `sort` or `case`.
const filterKey = ({ key }) => ({ ":split": "split", ":label": "label" })[key] ?? (key.startsWith(":") ? key : `is:${key}`);

function changed(values) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(values)) {
    next.delete(key);
    for (const item of [value].flat()) if (item !== null) next.append(key, item);
  }
  return next;
}

// Applies changes to the view. If the cases or their order change, it scrolls to the gallery, unless `stay` is set.
function change(values, { replace = false, stay = false } = {}) {
  const isNew = show(changed(values));
  writeAddress(replace ? "replaceState" : "pushState");
  if (isNew && !stay) scrollToSection("gallery");
}

// Safari throws after 100 changes of the URL in ten seconds, so changes beyond 80 are delayed.
let [writes, waiting] = [[], null];
function writeAddress(method) {
  clearTimeout(waiting);
  writes = writes.filter((time) => time > performance.now() - 10_000);
  if (writes.length >= 80) {
    waiting = setTimeout(writeAddress, 250, method);
  } else {
    writes.push(performance.now());
    history[method](null, "", addressOf(state));
  }
}

const scrollPositions = new Map();

// Shows the state `next`, and returns whether the cases or their order have changed.
function show(next) {
  if (selection !== null) scrollPositions.set(String(state), scrollY);
  state = next;
  const chosen = JSON.stringify([filters(), state.get("sort")]);
  const isNew = chosen !== selection;
  selection = chosen;
  if (isNew) matches = sorted(cases.filter(passes(filters())));
  for (const listener of listeners) listener({ isNew });
  return isNew;
}

function readAddress() {
  clearTimeout(waiting);
  const next = new URLSearchParams(location.hash.slice(1));
  const position = scrollPositions.get(String(next));
  const isNew = show(next);
  if (position !== undefined) scrollTo(0, position);
  else if (isNew && (filters().length || state.has("sort") || state.has("case"))) scrollToSection("gallery");
}

function scrollToSection(id) {
  scrollBy(0, byId(id).getBoundingClientRect().top - byId("bar").offsetHeight);
  drawVisible();
}

const isInGallery = () => byId("gallery").getBoundingClientRect().top < innerHeight / 2;

function passes(pairs) {
  const tests = pairs.map(([key, wanted]) => testFor(key, wanted));
  return (item) => tests.every((test) => test(item));
}

function testFor(key, wanted) {
  if (key === "search") {
    const text = wanted.trim().normalize().toLowerCase();
    return (item) => [item[":id"], patientOf(item) ?? ""].some((name) => String(name).toLowerCase().includes(text));
  }
  if (key === "mask") {
    const [word, name] = wanted.split(" ");
    return (item) => (word === "with" ? item[`${name}_fraction`] > 0 : item[`${name}_fraction`] === 0);
  }
  if (key === "range") {
    const { key: name, low, high } = parseRange(wanted);
    const field = fieldByKey.get(name);
    return (item) => !field || (numberOf(field, item) !== null && low <= numberOf(field, item) && numberOf(field, item) <= high);
  }
  const name = { split: ":split", label: ":label" }[key] ?? key.replace(/^is:/, "");
  return (item) => !(name in item) || String(item[name] ?? "unknown") === wanted;
}

function rangeOf(field, items) {
  const numbers = ascending(items.map((item) => numberOf(field, item)));
  return `${numbers[0]}~${numbers.at(-1)}~${field.key}`;
}

function parseRange(text) {
  const [low, high, ...key] = text.split("~");
  return { key: key.join("~"), low: Number(low), high: Number(high) };
}

function sorted(items) {
  const [field, sign] = [sortField(), sortOrder().startsWith("-") ? -1 : 1];
  if (!field) return items;
  const known = items.filter((item) => numberOf(field, item) !== null);
  known.sort((a, b) => sign * (numberOf(field, a) - numberOf(field, b)));
  return known.concat(items.filter((item) => numberOf(field, item) === null));
}

history.scrollRestoration = "manual";
addEventListener("popstate", readAddress);
