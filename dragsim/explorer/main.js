// Hold the state, and redraw the page whenever it changes.

import { byId, CONFIG, methodNamed, update, write } from "./config.js";
import {
  afterChange,
  buildControls,
  forgetSize,
  inputs,
  NUMBERS,
  rangeOf,
  showRefusal,
  showState,
  stepOfB,
  swatch,
} from "./controls.js";
import { drawCursor, drawPanel, METRICS } from "./panels.js";
import { lowest, wins } from "./ranking.js";
import { asCsv, asSvg, save } from "./saving.js";
import { followPointer } from "./sliders.js";
import { fromAddress, toAddress } from "./state.js";
import { lineOf, paint, scale, thinLineOf } from "./svg.js";
import { fineGrid, largestB, Law } from "./theory.js";
import { drawWhy } from "./why.js";
import {
  command,
  duelSentence,
  levelsSentence,
  shortly,
  whyKey,
  whySentence,
  winnersSentence,
} from "./words.js";

/** @import {State} from "./config.js" */
/** @import {Figure, Panel} from "./panels.js" */

const CANVASES = METRICS.map(([metric]) => byId(metric));
const PICTURES = [...CANVASES, byId("why")];
const LEAST_WIDTH = 80;
const ON_PAPER = [
  ...CANVASES.map(() => ({ width: 300, height: 230 })),
  { width: 920, height: 320 },
];
const ADDRESS_DELAY = 200; // milliseconds; browsers limit how often the address may change
/** @type {Record<string, number>} */
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

let state = CONFIG.start;
/** @type {Figure} */
let figure;
/** @type {Panel[]} */
let panels = [];
/** @type {{width: number, height: number}[]} of the pictures, in their own units */
let sizes = [];
/** @type {State | null} */
let beforeTyping = null;
let heldEnd = 0; // of the axis, which must not shrink under a pointer that is sliding b
let addressTimer = 0;

/** Return the pictures' sizes. Their units grow with the page's text, as in a lecture hall. */
function onScreen() {
  const unit = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  return PICTURES.map((picture) => {
    const { width, height } = picture.getBoundingClientRect();
    // In a hidden frame there is no room, and a resize will follow.
    return { width: Math.max(width / unit, LEAST_WIDTH), height: height / unit };
  });
}

/** @param {typeof sizes} next */
function resize(next) {
  sizes = next;
  sizes.forEach(({ width, height }, k) =>
    PICTURES[k].setAttribute("viewBox", `0 0 ${width} ${height}`),
  );
  if (figure) redraw();
}

function redraw() {
  const laws = state.methods.map((name) => new Law(methodNamed(name), state));
  const end = largestB(laws, Math.max(state.b, heldEnd));
  const grid = fineGrid(laws, end);
  const curves = laws.map((law) => ({ law, moments: grid.map((b) => law.moments(b)) }));
  figure = { curves, grid, end };

  panels = METRICS.map((_, k) => drawPanel(figure, k, sizes[k].width, sizes[k].height));
  showValues(state.b);
  showVerdict(figure);
  for (const { name } of CONFIG.methods)
    update(byId(`key-${name}`), { hidden: !state.methods.includes(name) });
  write("levels", levelsSentence(state));
  showCommand(command(state, laws, end));
  showWhy(sizes[CANVASES.length]);
  showState(state, end, beforeTyping && document.activeElement);
}

/** @param {string[]} options each is kept on one line */
function showCommand(options) {
  if (byId("command").textContent === options.join(" ")) return;
  const spans = options.map((textContent) =>
    Object.assign(document.createElement("span"), { textContent }),
  );
  byId("command").replaceChildren(...spans.flatMap((span) => [" ", span]).slice(1));
}

/** @param {Figure} shown */
function showVerdict({ curves, grid }) {
  const alone = `Only ${curves[0].law.method.label} is shown.`;
  write("winners", curves.length > 1 ? winnersSentence(lowest(curves, grid)) : alone);
  const bagging = curves.find(({ law }) => law.method.name === "bagging");
  const rivals = curves.filter(({ law }) => law.method.name.startsWith("dragging"));
  const [first, second] = bagging
    ? rivals.map((rival) => duelSentence(rival.law.method.label, wins(bagging, rival, grid)))
    : [];
  write("duel", first ? `Here, ${first}.` : "");
  write("second-duel", second ? `And ${second}.` : "");
}

/** @param {{width: number, height: number}} size */
function showWhy({ width, height }) {
  const bagged = new Law(methodNamed(state.pair), state);
  const [unbagged] = CONFIG.methods.filter(({ v, tau }) => v === bagged.method.v && tau === null);
  const plain = new Law(unbagged, state);
  paint(byId("why"), [drawWhy(plain, bagged, state.b, width, height)]);
  write("why-words", whySentence(plain, bagged, new Law(methodNamed("bagging"), state), state.b));
  const looks = [lineOf(unbagged), thinLineOf(bagged.method), lineOf(bagged.method)];
  whyKey(plain, bagged).forEach((text, k) => {
    const name = ["plain", "bag", "bagged"][k];
    paint(byId(`${name}-line`), text ? [swatch(looks[k])] : []);
    write(`why-${name}`, text);
  });
}

/**
 * Put the cursor at one b, and fill in the table of values there.
 * @param {number} b
 */
function showValues(b) {
  const atB = figure.curves.map(({ law }) => ({ law, moments: [law.moments(b)] }));
  write("at-b", `at b = ${b}`);
  for (const { name } of CONFIG.methods.filter((one) => !state.methods.includes(one.name))) {
    for (const cell of byId(`row-${name}`).querySelectorAll("td"))
      update(cell, { textContent: "" });
  }
  panels.forEach((panel, k) => {
    const values = atB.map(({ moments }) => shortly(moments[0][panel.metric]));
    const least = Math.min(...values.map(Number));
    atB.forEach(({ law }, row) => {
      const cell = byId(`row-${law.method.name}`).children[k + 1];
      update(cell, { textContent: values[row] });
      cell.classList.toggle("best", Number(values[row]) === least);
    });
    const spoken = atB.map(({ law }, row) => `${law.method.label} ${values[row]}`);
    paint(CANVASES[k], [panel.group, drawCursor(panel, b, atB)]);
    CANVASES[k].setAttribute("aria-valuemax", `${figure.end}`);
    CANVASES[k].setAttribute("aria-valuenow", `${b}`);
    CANVASES[k].setAttribute("aria-valuetext", `b = ${b}: ${spoken.join(", ")}`);
  });
}

/**
 * @param {State} next
 * @param {Element} control the one in use, which keeps its place as sentences above it change
 * @param {boolean} [isTyping]
 */
function change(next, control, isTyping = false) {
  const { top } = control.getBoundingClientRect();
  state = next;
  if (!isTyping) beforeTyping = null;
  redraw();
  update(byId("ignored"), { hidden: true });
  const shift = control.getBoundingClientRect().top - top;
  if (shift) scrollBy(0, Math.round(shift));
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", toAddress(state)), ADDRESS_DELAY);
}

function readAddress() {
  clearTimeout(addressTimer);
  const read = fromAddress(location.hash);
  state = read.state;
  beforeTyping = null;
  forgetSize();
  const nonsense = read.ignored.join(", ").slice(0, 200);
  write("ignored", `Part of this link made no sense, and was left out: ${nonsense}`);
  byId("ignored").hidden = !read.ignored.length;
  redraw();
}

/**
 * Return a number within a range, without the rounding errors of its steps.
 * @param {number} value
 * @param {number[]} range
 */
function within(value, [low, high]) {
  return Math.min(high, Math.max(low, Number(value.toFixed(12))));
}

/**
 * Let keys move a setting by whole steps from where it is, so that one arrow undoes the other.
 * @param {HTMLElement} control
 * @param {(typeof NUMBERS)[number]} key
 */
function followKeys(control, key) {
  const slider = /** @type {HTMLInputElement} */ (byId(key));
  control.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(KEY_STEPS, event.key) || event.altKey || event.metaKey) return;
    if (control.matches("[type=text]") && !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    // The step of b is that of the curves' own axis, which does not change with b.
    const laws = figure.curves.map(({ law }) => law);
    const step = key === "b" ? stepOfB(largestB(laws, 0)) : Number(slider.step);
    const range = event.key === "End" ? [0, Number(slider.max)] : rangeOf(state, key);
    if (key === "bag_fraction") forgetSize();
    change({ ...state, [key]: within(state[key] + KEY_STEPS[event.key] * step, range) }, control);
  });
}

CANVASES.forEach((canvas, k) => {
  /** @param {MouseEvent} event */
  const pointedAt = (event) => {
    const toB = scale(panels[k].x(0), panels[k].x(figure.end), 0, figure.end);
    const { left, width } = canvas.getBoundingClientRect();
    const b = toB(((event.clientX - left) / width) * sizes[k].width);
    const step = stepOfB(figure.end);
    return within(Math.round(b / step) * step, [0, figure.end]);
  };
  canvas.addEventListener("pointermove", (event) => showValues(pointedAt(event)));
  canvas.addEventListener("pointerleave", () => showValues(state.b));
  canvas.addEventListener("click", (event) => change({ ...state, b: pointedAt(event) }, canvas));
  followKeys(canvas, "b");
});
for (const key of NUMBERS) {
  for (const input of inputs(`[name=${key}]`)) followKeys(input, key);
}
for (const slider of inputs("[type=range]")) {
  let beforeHold = state;
  /** @param {boolean} isHeld */
  const hold = (isHeld) => {
    beforeHold = state;
    if (slider.id !== "b") return;
    heldEnd = isHeld ? figure.end : 0;
    redraw();
  };
  followPointer(slider, hold, () => change(beforeHold, slider));
}
// A number of bags between two stops stands at the higher one, which a step up must not skip.
byId("bags").addEventListener("keydown", (event) => {
  const slider = /** @type {HTMLInputElement} */ (event.target);
  const atStop = afterChange(state, slider);
  if (!["ArrowRight", "ArrowUp"].includes(event.key) || atStop.bags === state.bags) return;
  event.preventDefault();
  change(atStop, slider);
});
document.addEventListener("input", ({ target }) => {
  const input = /** @type {HTMLInputElement} */ (target);
  const isTyping = input.type === "text";
  if (isTyping) update(byId("refusal"), { hidden: true });
  // On the way to a refused 10, the page has passed through 1. It must not stay there.
  const before = isTyping ? (beforeTyping ??= state) : state;
  const isLastMethod = input.name === "methods" && `${state.methods}` === input.value;
  change(afterChange(before, input), input, isTyping);
  if (isLastMethod)
    showRefusal(byId("table"), "At least one method must stay. Tick another first.");
});
for (const input of inputs("[type=text]")) {
  const endTyping = () => {
    if (!beforeTyping) return;
    const [low, high] = rangeOf(state, input.name);
    if (state === beforeTyping)
      showRefusal(byId(input.name), `Give a number from ${low} to ${high}.`);
    beforeTyping = null;
    showState(state, figure.end, null);
  };
  input.addEventListener("blur", endTyping);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && endTyping());
}
// A refusal outlasts the click or key that brought it, and goes with the next.
for (const type of ["pointerdown", "keydown", "hashchange"]) {
  addEventListener(type, () => update(byId("refusal"), { hidden: true }), { capture: true });
}
// A finger that crosses a panel reads its values, unless it is needed to pan a magnified page.
window.visualViewport?.addEventListener("resize", function () {
  document.body.classList.toggle("zoomed", this.scale > 1.01);
});
byId("save-figure").addEventListener("click", () => {
  save("dragsim-explore.svg", "image/svg+xml", asSvg(state, figure));
});
byId("save-numbers").addEventListener("click", () => {
  save("dragsim-explore.csv", "text/csv", asCsv(state, figure));
});
addEventListener("hashchange", readAddress);
for (const type of ["resize", "afterprint"]) addEventListener(type, () => resize(onScreen()));
addEventListener("beforeprint", () => resize(ON_PAPER));

buildControls();
resize(onScreen());
readAddress();
