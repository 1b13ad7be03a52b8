// A square plot whose axes both run from 0 to 1.
import { FAINT, HIGH, TOP, WIDTH, axes, line } from "drawing.js";
import { svg } from "elements.js";

const LEFT = (WIDTH - HIGH) / 2;

export const fromZeroToOne = (title) => ({ title, ticks: [0, 0.5, 1].map((at) => [at, at]) });
export const placeOf = ([x, y]) => [HIGH * x, HIGH * (1 - y)];
export const diagonal = () => line(`M0 ${HIGH}L${HIGH} 0`, FAINT);

/** The `parts` are drawn from the square's top left corner. */
export const inSquare = (x, y, ...parts) => [
  line(`M${LEFT} ${TOP}h${HIGH}v${HIGH}`, FAINT),
  axes(LEFT, HIGH, x, y),
  svg("g", { transform: `translate(${LEFT} ${TOP})` }, parts),
];
