// The address holds the whole state of the view, so that reloading, Back and a shared link work.

const inTheAddress = () => new URLSearchParams(location.hash.slice(1));
export const addressOf = (values) => `#${values}`.replaceAll("%3A", ":").replaceAll("%7E", "~");
export let state = inTheAddress();

/** Returns a function that runs `compute` again only when one of the `inputs()` has changed. */
export function cached(inputs, compute) {
  let before, result;
  return () => {
    const now = inputs();
    if (before?.length !== now.length || now.some((input, n) => input !== before[n])) {
      before = now;
      result = compute(...now);
    }
    return result;
  };
}

const watchers = [];

/** Runs `draw` at the start, and whenever a change of the state changes one of the `inputs()`. */
export const watch = (inputs, draw) => watchers.push(cached(inputs, draw));

export function redraw() {
  for (const watcher of watchers) watcher();
}

/** Returns the state with other values. A value may be a list, and null removes the key. */
export function changed(values, base = state) {
  const next = new URLSearchParams(base);
  for (const [key, value] of Object.entries(values)) {
    next.delete(key);
    for (const each of [value].flat()) if (each !== null) next.append(key, each);
  }
  return next;
}

const scrollPositions = new Map();

function enter(next) {
  scrollPositions.set(String(state), scrollY);
  state = next;
  redraw();
}

/** Shows a state as a new step that Back can undo. */
export function visit(next) {
  enter(next);
  writeAddress(true);
}

export const change = (values) => visit(changed(values));

/** Changes the state without a new step, for what changes often, such as a slider. */
export function adjust(values) {
  enter(changed(values));
  writeAddress(false);
}

// Safari throws after 100 changes of the address in ten seconds. So after a burst, they are spaced.
const [BURST, SPACING] = [18, 125];
let [busyUntil, timer, isNewStep] = [0, null, false];

function writeAddress(asNewStep) {
  clearTimeout(timer);
  isNewStep ||= asNewStep;
  const wait = busyUntil - performance.now() - BURST * SPACING;
  if (wait > 0) {
    timer = setTimeout(writeAddress, wait, false);
    return;
  }
  busyUntil = Math.max(busyUntil, performance.now()) + SPACING;
  history[isNewStep ? "pushState" : "replaceState"](null, "", addressOf(state));
  isNewStep = false;
}

/** Shows the state in the address. Returns where it was scrolled to, if it was shown before. */
export function readAddress() {
  clearTimeout(timer);
  isNewStep = false;
  const position = scrollPositions.get(String(inTheAddress()));
  enter(inTheAddress());
  return position;
}
