// The cases' values, and how they are put into words.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const cases = data.rows.map((row, place) => ({
  ...Object.fromEntries(data.keys.map((key, index) => [key, row[index]])),
  ":place": place,
}));
const volumeOf = (item) => (data.isOct && item.volume_id) || null;
// Each volume's B-scans are put in order, at the place of the first one in the build.
const volumes = new Map();
for (const item of cases.filter(volumeOf)) {
  if (!volumes.has(volumeOf(item))) volumes.set(volumeOf(item), []);
  volumes.get(volumeOf(item)).push(item);
}
for (const scans of volumes.values()) scans.sort((a, b) => a.slice - b.slice);
const placeOfVolume = (item) => (volumes.get(volumeOf(item))?.[0] ?? item)[":place"];
cases.sort((a, b) => placeOfVolume(a) - placeOfVolume(b) || a.slice - b.slice);
const caseById = new Map(cases.map((item) => [item[":id"], item]));
const fields = data.fields.filter((field) => cases.some((item) => item[field.key] !== null));
const fieldByKey = new Map(fields.map((field) => [field.key, field]));
const isNumber = (field) => field.kind === "number" || field.kind === "share";
const isScored = fieldByKey.has(":mistake");
const hasPredictions = data.metrics !== null;
const patientOf = (item) => (data.patient && item[data.patient]) || null;
const groupById = new Map(data.groups.flatMap((group) => group.ids.map((id) => [id, group])));

const splitAndLabels = (item) =>
  [item[":split"], ...data.tasks.map(({ prefix, truth }) => prefix + item[truth])].join(", ");

// Each case's pictures are parsed only when it comes into view.
function picturesOf(item) {
  const source = byId(`pictures-${item[":place"]}`);
  return source && JSON.parse(source.textContent);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (words) => words.slice(0, 1).toUpperCase() + words.slice(1);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const ascending = (numbers) => [...numbers].sort((a, b) => a - b);

// Returns the lowest and the highest number that a value can stand for. They differ for a text such as "90+".
function spanOf(field, item) {
  const value = item[field.key];
  if (!field.spans) return value === null ? null : [value, value];
  return Object.hasOwn(field.spans, value) ? field.spans[value] : null;
}

const numberOf = (field, item) => spanOf(field, item)?.find((end) => Math.abs(end) < 1e300) ?? null;

function distinctValues(field, items = cases) {
  const values = [...new Set(items.map((item) => item[field.key]))];
  const order = (a, b) => (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  const known = values.filter((value) => value !== null).sort(order).map(String);
  return [...new Set([...known, ...(values.includes(null) ? ["unknown"] : [])])];
}

// Returns whether a field gets a drop-down filter. A measurement has too many values, but whole numbers may be codes.
function hasCategories(field) {
  if (!isNumber(field) || field.spans) return true;
  if (field.key.startsWith(":") || field.kind === "share" || field.unit) return false;
  const values = [...new Set(cases.map((item) => item[field.key] ?? 0))];
  return values.every(Number.isInteger) || values.length <= Math.min(12, cases.length / 2);
}

function short(number) {
  if (Number.isInteger(number)) return String(number);
  return String(Number(Math.abs(number) >= 10 ? number.toFixed(1) : number.toPrecision(3)));
}

const bare = (field, value) => (typeof value === "string" ? value : field.kind === "share" ? `${short(100 * value)}%` : short(value));
const amount = (field, value) => `${bare(field, value)} ${field.unit}`.trim();

function inWords(field, value) {
  if (value === null) return "unknown";
  if (field.kind === "share") return value ? `${amount(field, value)} of the frame` : "none";
  return isNumber(field) ? amount(field, value) : value;
}
