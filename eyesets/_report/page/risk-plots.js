// The plots of a label that is predicted as a risk.
import { column } from "cases.js";
import { Colouring, thinned } from "colouring.js";
import { has, range } from "conditions.js";
import { html, refill, svg } from "elements.js";
import { fieldByKey } from "fields.js";
import {
  FAINT,
  HEIGHT,
  HIGH,
  INK,
  LINE,
  TOP,
  WIDTH,
  figureOf,
  fitting,
  fromZeroToOne,
  inSquare,
  line,
  text,
} from "figure.js";
import { histogramOf } from "histogram.js";
import { FALSE_NEGATIVE, FALSE_POSITIVE, isInView, riskRows, titled } from "labels.js";
import { countLink, counting } from "links.js";
import { auc, isPositive, ratesAt, rocCorners } from "metrics.js";
import { grouped, meanOf } from "numbers.js";
import { conditions, selecting } from "selection.js";
import { cached, changed, watch } from "state.js";
import { capitalised, counted, fixed, rounded } from "text.js";
import { outcomeLink, thresholdControls } from "threshold.js";

const [CALIBRATION_BINS, BLUE, RED] = [10, "#0072b2", "#b3261e"];
const diagonal = () => line(`M0 ${HIGH}L${HIGH} 0`, FAINT);
const placeOf = ([x, y]) => [HIGH * x, HIGH * (1 - y)];

/**
 * These plots ignore a filter on their own label's outcome. So while the gallery lists the false
 * negatives, they still show what moving the threshold does to all the cases.
 */
export class RiskPlots {
  constructor(label) {
    const outcomeKey = `is:${label.outcome.key}`;
    const chosen = selecting(() => conditions().filter(([key]) => key !== outcomeKey));
    this.label = label;
    this.risk = fieldByKey.get(label.prediction);
    this.truth = fieldByKey.get(label.truth) ?? fieldByKey.get(label.key);
    this.colouring = new Colouring(this.truth, [0, 1]);
    this.known = [has(label.outcome)];
    this.base = () => changed({ [outcomeKey]: null });
    this.items = cached(
      () => [chosen()],
      (items) => items.filter((item) => column(label.truth)[item] !== null),
    );
    this.rows = cached(
      () => [this.items()],
      (items) => riskRows(label, items),
    );
    this.curve = cached(
      () => [this.rows()],
      (rows) => this.drawCurve(rows),
    );
  }

  /** Returns the elements of the ROC curve, the risks and the calibration. */
  elements() {
    const [roc, histogram, calibration] = ["roc", "histogram", "calibration"].map((kind) =>
      html("div", { class: kind }),
    );
    const rates = html("small", { class: "rates" });
    const { slider, box } = thresholdControls(this.label, titled(this.label, "threshold"));
    const risks = html(
      "div",
      { class: "risks" },
      histogram,
      slider,
      html("small", {}, "Positive at or above ", box),
      rates,
    );
    const itemsInView = () => isInView(this.label.key) && this.items();
    watch(
      () => [itemsInView(), this.label.threshold()],
      (items, threshold) => {
        risks.hidden = !items;
        refill(roc, items && this.rocFigure(threshold));
        refill(histogram, items && this.riskFigure(threshold));
        refill(rates, items && this.ratesInWords(threshold));
      },
    );
    watch(
      () => [itemsInView()],
      (items) =>
        refill(
          calibration,
          items.length && this.label.hasProbabilities && this.calibrationFigure(),
        ),
    );
    return { roc, risks, calibration };
  }

  drawCurve(rows) {
    const corners = rocCorners(rows);
    const places = [...corners.values()].map((corner) =>
      placeOf(corner)
        .map((at) => Number(at.toFixed(2)))
        .join(),
    );
    const [start, ...rest] = new Set(places);
    const points = thinned(this.items()).map((item) =>
      this.colouring.pointOf(item, ...placeOf(corners.get(this.risk.values[item]))),
    );
    const curve = line(`M${start.replace(",", " ")}L${rest.join(" ")}`, INK, {
      class: "curve",
      "stroke-width": 1.5,
    });
    return { area: auc(rows), parts: [curve, svg("g", { class: "unsaved" }, points)] };
  }

  rocFigure(threshold) {
    const rows = this.rows();
    if (rows.every(isPositive) || !rows.some(isPositive)) return null;
    const [{ area, parts }, { sensitivity, specificity }] = [
      this.curve(),
      ratesAt(threshold, rows),
    ];
    const [cx, cy] = placeOf([1 - specificity, sensitivity]);
    const ring = svg("circle", { cx, cy, r: 5, fill: "none", stroke: RED, "stroke-width": 2 });
    const lines = [
      [
        `AUC ${fixed(area)} for ${this.label.sides[1]} against ${this.label.sides[0]}, n = ${rows.length}`,
        INK,
      ],
      [
        `Threshold ${threshold}: sensitivity ${fixed(sensitivity)}, specificity ${fixed(specificity)}`,
        RED,
      ],
    ];
    const note = [this.colouring.keyOnThePage(), this.allLink(), "."];
    return figureOf(
      { title: titled(this.label, "ROC curve"), note, size: [WIDTH, HEIGHT + 2 * LINE + 6] },
      inSquare(
        fromZeroToOne("1 − specificity"),
        fromZeroToOne("sensitivity"),
        diagonal(),
        parts,
        ring,
      ),
      lines.map(([words, fill], n) =>
        text(WIDTH / 2, HEIGHT + LINE * (n + 1), "middle", words, {
          fill,
          ...fitting(words, WIDTH),
        }),
      ),
    );
  }

  allLink() {
    return countLink(counted(this.items().length, "case"), this.known, this.base);
  }

  riskFigure(threshold) {
    const options = { conditions: this.known, base: this.base, ends: this.label.ends };
    const { parts, xOf } = histogramOf(this.risk, this.items(), this.colouring, options);
    const cut = line(`M${xOf(threshold)} ${TOP - 4}v${HIGH + 4}`, RED, {
      class: "threshold",
      "stroke-dasharray": "4 2",
    });
    const named = (y) => text(WIDTH / 2, y + 4, "middle", `Threshold ${threshold}`, { fill: RED });
    const legend = [...this.colouring.legendToSave(), named];
    return figureOf(
      { title: titled(this.label, "risks"), note: this.colouring.keyOnThePage(), legend },
      parts,
      cut,
    );
  }

  ratesInWords(threshold) {
    const rates = Object.entries(ratesAt(threshold, this.rows())).map(
      ([name, rate]) => `${name} ${fixed(rate)}`,
    );
    const link = (outcome) => outcomeLink(this.label, outcome, this.items(), counted, this.base);
    return [
      capitalised(rates.join(", ")),
      "; ",
      link(FALSE_NEGATIVE),
      " and ",
      link(FALSE_POSITIVE),
      ".",
    ];
  }

  calibrationFigure() {
    const [items, risks] = [this.items(), this.risk.values];
    const binOf = (item) =>
      Math.min(Math.floor(risks[item] * CALIBRATION_BINS), CALIBRATION_BINS - 1);
    const bins = [...grouped(items, binOf)]
      .sort((a, b) => a[0] - b[0])
      .map(([, members]) => {
        const rows = riskRows(this.label, members);
        return { rows, rates: [meanOf(rows, ([, risk]) => risk), meanOf(rows, isPositive)] };
      });
    const dots = bins.map(({ rows, rates }) => {
      const [[cx, cy], r] = [placeOf(rates), 2 + 7 * Math.sqrt(rows.length / items.length)];
      const words = `${counted(rows.length, "case")}: mean risk ${rounded(rates[0])}, observed ${rounded(rates[1])}`;
      const link = svg(
        "a",
        { "aria-label": words },
        svg("title", {}, words),
        svg("circle", { cx, cy, r, fill: BLUE }),
      );
      return counting(
        link,
        [
          ...this.known,
          range(
            this.risk,
            rows.map(([, risk]) => risk),
          ),
        ],
        this.base,
      );
    });
    const path = line(`M${bins.map(({ rates }) => placeOf(rates)).join(" ")}`, BLUE);
    const [x, y] = ["mean predicted risk", "observed share of positives"].map(fromZeroToOne);
    const note = "Risks in bins of 0.1. A larger dot has more cases.";
    return figureOf(
      { title: titled(this.label, "calibration"), note },
      inSquare(x, y, diagonal(), path, dots),
    );
  }
}
