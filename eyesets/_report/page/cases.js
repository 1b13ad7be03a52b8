// The build's cases. A case is its row number, by which it has a value in each column.
import { byId } from "elements.js";
import { grouped } from "numbers.js";

export const data = JSON.parse(byId("data").textContent);
const columns = new Map(Object.entries(data.columns));
export const ids = columns.get(":id");
const nulls = ids.map(() => null);

/** Returns each case's value. Null stands for a missing value. */
export const column = (key) => columns.get(key) ?? nulls;

const inRowOrder = [...ids.keys()];
export const caseById = new Map(inRowOrder.map((item) => [ids[item], item]));
export const patients = column("patient_id");

const volumeIds = data.isOct ? column("volume_id") : nulls;
const bySlice = (a, b) => column("slice")[a] - column("slice")[b];
const volumes = grouped(inRowOrder, (item) => volumeIds[item] ?? item);
for (const scans of volumes.values()) scans.sort(bySlice);

/** Returns the B-scans of a case's volume in order, or undefined if it has no volume. */
export const volumeOf = (item) => volumes.get(volumeIds[item]);

/** The cases in the build's order, but with each volume's B-scans together. */
export const cases = [...volumes.values()].flat();

const subsets = new Map(Object.entries(data.subsets));

/** Returns a test of whether a case is in one of the subsets that come with the page. */
export function isIn(title) {
  const bytes = atob(subsets.get(title) ?? "");
  return (item) => Boolean((bytes.charCodeAt(item >> 3) << (item & 7)) & 0x80);
}

const groupById = new Map(data.groups.flatMap((group) => group.ids.map((id) => [id, group])));
export const copiesOf = (item) => groupById.get(ids[item]);

/** A case's pictures are parsed only when it comes into view. Returns null if it has none. */
export function picturesOf(item) {
  const source = byId(`pictures-${item}`);
  return source && JSON.parse(source.textContent);
}
