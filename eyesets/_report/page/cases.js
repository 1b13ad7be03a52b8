// The cases' values, and how they are put into words.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const cases = data.rows.map((row, place) => ({
  ...Object.fromEntries(data.keys.map((key, index) => [key, row[index]])),
  ":place": place,
}));
const caseById = new Map(cases.map((item) => [item[":id"], item]));
const fields = data.fields.filter((field) => cases.some((item) => item[field.key] !== null));
const fieldByKey = new Map(fields.map((field) => [field.key, field]));
const isNumber = (field) => field.kind === "number" || field.kind === "share";
const isScored = fieldByKey.has(":mistake");
const groupById = new Map(data.groups.flatMap((group) => group.ids.map((id) => [id, group])));

const splitAndLabels = (item) =>
  [item[":split"], ...data.tasks.map(({ prefix, truth }) => prefix + item[truth])].join(", ");

// Each case's pictures are parsed only when it comes into view.
function picturesOf(item) {
  const source = byId(`pictures-${item[":place"]}`);
  return source && JSON.parse(source.textContent);
}

function short(number) {
  if (Number.isInteger(number)) return String(number);
  return String(Number(Math.abs(number) >= 10 ? number.toFixed(1) : number.toPrecision(3)));
}

const bare = (field, value) => (field.kind === "share" ? `${short(100 * value)}%` : short(value));
const amount = (field, value) => `${bare(field, value)} ${field.unit}`.trim();

function inWords(field, value) {
  if (value === null) return "unknown";
  if (field.kind === "share") return value ? `${amount(field, value)} of the frame` : "none";
  return isNumber(field) ? amount(field, value) : value;
}
