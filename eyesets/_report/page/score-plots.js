// The plots of each predicted label, which follow the filters.
const CALIBRATION_BINS = 10;
const diagonal = () => line(`M0 ${HIGH}L${HIGH} 0`, FAINT);
const titled = ({ prefix }, title) => (prefix ? prefix + title : capitalised(title));

function rocCurve(task) {
  const [items, rows] = [withRisks(task, matches), riskRows(task, matches)];
  if (new Set(rows.map(([truth]) => truth)).size < 2) return null;
  const corners = new Map([...rocCorners(rows)].map(([risk, [x, y]]) => [risk, [HIGH * x, HIGH * (1 - y)]]));
  return squarePlot({ title: titled(task, "ROC curve"), note: [keyOf(task), "Each point is a case."], colouring: task },
    fromZeroToOne("1 − specificity"), fromZeroToOne("sensitivity"), diagonal(),
    line(`M0 ${HIGH}L${[...corners.values()].slice(1).join(" ")}`, INK, { class: "curve", "stroke-width": 1.5 }),
    thinned(items).map((item) => pointOf(task, item, ...corners.get(item[task.risk]))));
}

function calibrationPlot(task) {
  const rows = riskRows(task, matches);
  const binOf = ([, risk]) => Math.min(Math.floor(risk * CALIBRATION_BINS), CALIBRATION_BINS - 1);
  const bins = ascending(new Set(rows.map(binOf))).map((bin) => rows.filter((row) => binOf(row) === bin));
  const points = bins.map((bin) => ({ count: bin.length, risk: meanOf(bin, ([, risk]) => risk), share: meanOf(bin, isPositive) }));
  const placeOf = ({ risk, share }) => [HIGH * risk, HIGH * (1 - share)];
  const dots = points.map((point) => {
    const [[cx, cy], r] = [placeOf(point), 1.5 + 7 * Math.sqrt(point.count / rows.length)];
    const words = `${counted(point.count, "case")}: mean risk ${short(point.risk)}, observed ${short(point.share)}`;
    return svg("circle", { cx, cy, r, fill: COLOURS[0] }, svg("title", {}, words));
  });
  const note = "Risks in bins of 0.1. A larger dot has more cases.";
  return rows.length && squarePlot({ title: titled(task, "calibration"), note },
    fromZeroToOne("mean predicted risk"), fromZeroToOne("observed share of positives"),
    diagonal(), line(`M${points.map(placeOf).join(" ")}`, COLOURS[0]), dots);
}

// The controls stay in place while the plot is drawn again, so that dragging the slider is not interrupted.
function riskHistogram(task) {
  const [field, [low, high]] = [fieldByKey.get(task.risk), riskEnds.get(task)];
  const name = titled(task, "threshold");
  const slider = html("input", { type: "range", min: low, max: high, step: (high - low) / 200, "aria-label": name });
  const box = html("input", { type: "number", step: "any", "aria-label": "Exact value" });
  for (const input of [slider, box]) {
    input.addEventListener("input", () => input.value && change({ [thresholdKey(task)]: input.value }, { replace: true }));
  }
  const [plot, rates] = [html("div"), html("small", { class: "rates" })];
  listeners.push(() => {
    const [items, threshold] = [withRisks(task, matches), thresholdOf(task)];
    for (const input of [slider, box]) if (input.valueAsNumber !== threshold && (input !== box || !box.matches(":focus"))) input.value = threshold;
    const x = LEFT + WIDE * Math.min(Math.max((threshold - low) / (high - low), 0), 1);
    refill(plot, items.length && figureOf({ title: titled(task, "risks"), note: keyOf(task), colouring: task },
      histogramParts(field, items, task, [low, high]), line(`M${x} ${TOP - 4}v${HIGH + 4}`, INK, { class: "threshold", "stroke-dasharray": "4 2" })));
    const errors = (label, noun, isWrong) => {
      const wrong = items.filter((item) => item[task.truth] === label && isWrong(item[task.risk]));
      const filter = () => ({ [filterKey({ key: task.truth })]: label, range: rangeOf(field, wrong) });
      return wrong.length ? linking(html("a", {}, counted(wrong.length, noun)), filter()) : `no ${noun}`;
    };
    const found = Object.entries(ratesAt(threshold, riskRows(task, items))).map(([rate, value]) => `${rate} ${fixed(value)}`);
    refill(rates, `${capitalised(found.join(", "))}; `, errors(task.classes[1], "false negative", (risk) => risk < threshold),
      " and ", errors(task.classes[0], "false positive", (risk) => risk >= threshold), ".");
  });
  return html("div", { class: "risks" }, plot, slider, html("small", {}, "Positive at or above ", box), rates);
}

// The matrix is an SVG and not a table, so that it shrinks to fit any number of classes.
function confusionMatrix(task) {
  const { classes, truth, guess } = task;
  const [CELL, LONGEST] = [34, 30];
  const names = classes.map((name) => (name.length > LONGEST ? `${name.slice(0, LONGEST - 1)}…` : name));
  const [margin, side] = [34 + 6.5 * Math.max(...names.map((name) => name.length)), CELL * classes.length];
  const items = matches.filter((item) => item[guess] !== null);
  const cells = classes.flatMap((label, row) => {
    const guesses = items.filter((item) => item[truth] === label).map((item) => item[guess]);
    return classes.map((predicted, column) => {
      const [count, x, y] = [guesses.filter((name) => name === predicted).length, margin + CELL * column, CELL * row];
      const [kind, fill] = row === column ? ["right", "#d3eee4"] : count ? ["wrong", "#f9d9d5"] : ["", "#f6f7f9"];
      const parts = [svg("rect", { x, y, width: CELL - 1, height: CELL - 1, fill }), text(x + CELL / 2, y + CELL / 2 + 4, "middle", count, count ? { fill: INK } : {})];
      const link = svg("a", {}, svg("title", {}, `${label}, predicted as ${predicted}`), parts);
      return svg("g", { class: kind }, count ? linking(link, { [filterKey({ key: truth })]: label, [guess]: predicted }) : parts);
    });
  });
  const turned = { transform: "rotate(-90)" };
  const areShort = names.every((name) => name.length < 5);
  const below = (name, x) => (areShort ? text(x, side + 14, "middle", name) : text(-side - 6, x + 4, "end", name, turned));
  const size = [margin + side + 4, side + margin];
  const figure = figureOf({ title: titled(task, "confusion matrix"), note: "Click a cell to see its cases.", size },
    svg("g", truth === ":label" ? { id: "confusion" } : {}, cells),
    names.map((name, n) => [text(margin - 6, CELL * (n + 0.5) + 4, "end", name), below(name, margin + CELL * (n + 0.5))]),
    text(-side / 2, 12, "middle", "true class", { fill: INK, ...turned }),
    text(margin + side / 2, side + margin - 6, "middle", "predicted class", { fill: INK }));
  figure.style.flexBasis = figure.style.maxWidth = `${Math.max(1.25 * size[0], 290)}px`;
  figure.lastChild.style.maxWidth = `${1.25 * size[0]}px`;
  return figure;
}

function labelPlot(task) {
  const byRisk = riskTasks.find(({ risk }) => risk === task.risk);
  return byRisk ? rocCurve(byRisk) : fieldByKey.has(task.guess) && confusionMatrix(task);
}

if (isScored) {
  const calibrated = riskTasks.filter((task) => data.metrics.some(({ name }) => name.replaceAll("_", " ") === `${task.prefix}brier`));
  const calibrationPlots = html("div", { style: "display:contents" });
  filled(byId("risk-plots"), {}, [riskTasks.map(riskHistogram), calibrationPlots]);
  listeners.push(({ isNew }) => {
    if (!isNew) return;
    refill(byId("label-plot"), data.tasks.map(labelPlot));
    refill(calibrationPlots, calibrated.map(calibrationPlot));
  });
}
