// The cases that a label's plots of risks show.
import { column } from "cases.js";
import { Colouring } from "colouring.js";
import { has } from "conditions.js";
import { fieldByKey } from "fields.js";
import { isInView } from "labels.js";
import { conditions, selecting } from "selection.js";
import { cached, changed } from "state.js";

/**
 * The plots ignore a filter on their own label's outcome. So while the gallery lists the false
 * negatives, they still show what moving the threshold does to all the cases.
 *
 * `chosen()` returns the other conditions. A count adds `scored` to the state `base()`.
 */
export function risksOf(label) {
  const outcomeKey = `is:${label.outcome.key}`;
  const chosen = () => conditions().filter(([key]) => key !== outcomeKey);
  const selected = selecting(chosen);
  const truths = column(label.truth);
  const withTruth = (items) => items && items.filter((item) => truths[item] !== null);
  return {
    label,
    chosen,
    field: fieldByKey.get(label.prediction),
    colouring: new Colouring(fieldByKey.get(label.truth) ?? fieldByKey.get(label.key), [0, 1]),
    scored: [has(label.outcome)],
    base: () => changed({ [outcomeKey]: null }),
    /** Returns false while the label is out of view. */
    items: cached(() => [isInView(label.key) && selected()], withTruth),
  };
}
