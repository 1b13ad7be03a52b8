// A histogram with round bins, in which each bar opens its cases.
import { range } from "conditions.js";
import { HIGH, LEFT, TOP, WIDE, axes, widthOf } from "drawing.js";
import { svg } from "elements.js";
import { amount, numberOf } from "fields.js";
import { counting } from "links.js";
import { clamped, endsOf, grouped, inBins, roundStep } from "numbers.js";
import { thousands, tidied } from "text.js";

const [MOST_BINS, MOST_TICKS, LOG_FROM] = [20, 5, 100];
const NOISE = 1e-9;

/**
 * Returns equal bins that cover `low` to `high`. A bin of one value has it in its middle.
 * If `isBounded`, as a risk is by 1, the last bin includes its upper end.
 */
function binsOf(low, high, { areWhole, isBounded }) {
  if (low === high) return { start: low - 1.5, step: 1, count: 3 };
  const step = Math.max(roundStep((high - low) / MOST_BINS), areWhole ? 1 : 0);
  const first = Math.floor(low / step + NOISE);
  const end = isBounded ? Math.ceil(high / step - NOISE) : Math.floor(high / step + NOISE) + 1;
  const start = first * step - (areWhole && step === 1 ? 0.5 : 0);
  return { start, step, count: Math.max(end - first, 1) };
}

/** Returns round numbers from `start` to `end`, as many as their texts have room for. */
function ticksOf(start, end, least, inWords) {
  for (let most = MOST_TICKS; ; most--) {
    const step = Math.max(roundStep((end - start) / most), least);
    const [first, last] = [Math.ceil(start / step - NOISE), Math.floor(end / step + NOISE)];
    const ticks = Array.from({ length: last - first + 1 }, (_, n) => tidied((first + n) * step));
    const room = (WIDE * step) / (end - start) - 6;
    if (most === 1 || ticks.every((tick) => widthOf(inWords(tick)) < room)) return ticks;
  }
}

/** Returns the x axis, with `binOf` for a number. Areas of very different sizes get a log scale. */
function axisOf(field, numbers, ends) {
  const [low, high] = ends ?? endsOf(numbers);
  const isLog = field.kind === "share" && high >= LOG_FROM * low;
  const toAxis = isLog ? Math.log10 : Number;
  const areWhole = !ends && field.kind === "number" && numbers.every(Number.isInteger);
  const isBounded = field.kind !== "number";
  const { start, step, count } = binsOf(toAxis(low), toAxis(high), { areWhole, isBounded });
  const inWords = (tick) =>
    field.kind === "share" ? `${tidied(100 * (isLog ? 10 ** tick : tick))}%` : String(tick);
  const placeOf = (onAxis) => (onAxis - start) / (count * step);
  const tickAt = (onAxis) => [placeOf(onAxis), inWords(onAxis)];
  const round = ticksOf(start, start + count * step, isLog || areWhole ? 1 : 0, inWords);
  const ticks = low === high ? [[0.5, amount(field, low)]] : round.map(tickAt);
  const unit =
    field.kind === "share" ? `share of the frame${isLog ? ", log scale" : ""}` : field.unit;
  return {
    title: unit ? `${field.title} (${unit})` : field.title,
    ticks,
    count,
    binOf: (number) => clamped(Math.floor((toAxis(number) - start) / step + NOISE), 0, count - 1),
    xOf: (number) => LEFT + WIDE * clamped(placeOf(toAxis(number)), 0, 1),
  };
}

function barOf(members, colouring, { x, width, tallest }) {
  const byClass = grouped(members, (item) => colouring.values[item]);
  let y = TOP + HIGH;
  const parts = colouring.classes
    .filter((value) => byClass.has(value))
    .map((value) => {
      const height = (HIGH * byClass.get(value).length) / tallest;
      y -= height;
      return svg("rect", { x, y, width: width - 1, height, fill: colouring.colourOf(value) });
    });
  // The whole column can be clicked, since a bar of one case is hard to hit.
  const column = { class: "column unsaved", fill: "none", "pointer-events": "all" };
  return [svg("rect", { x, y: TOP, width, height: HIGH, ...column }), parts];
}

/**
 * Returns the `parts` to draw, and `xOf`, which places a number.
 * `conditions` and `base` say how `items` were chosen, as for `counting`. `ends` fixes the x axis.
 */
export function histogramOf(field, items, colouring, { conditions = [], base, ends } = {}) {
  const numberAt = (item) => numberOf(field, field.values[item]);
  const axis = axisOf(field, items.map(numberAt), ends);
  const bins = inBins(items, (item) => axis.binOf(numberAt(item)));
  const tallest = Math.max(1, ...bins.map(([, members]) => members.length));
  const width = WIDE / axis.count;
  const bars = bins.map(([bin, members]) => {
    const numbers = members.map(numberAt);
    const limits = new Set(endsOf(numbers).map((number) => amount(field, number)));
    const words = `${thousands(members.length)} with ${field.title} ${[...limits].join(" to ")}`;
    const parts = barOf(members, colouring, { x: LEFT + width * bin, width, tallest });
    const link = svg("a", { class: "bar", "aria-label": words }, svg("title", {}, words), parts);
    return counting(link, [...conditions, range(field, numbers)], base);
  });
  const counts = { title: "cases", ticks: [0, 1].map((at) => [at, thousands(at * tallest)]) };
  return { parts: [bars, axes(LEFT, WIDE, axis, counts)], xOf: axis.xOf };
}
