// Hold the state, and redraw the page whenever it changes.

import { byId, CONFIG, methodNamed, update, write } from "./config.js";
import {
  afterChange,
  buildControls,
  isInRange,
  showRefusal,
  showState,
  swatch,
} from "./controls.js";
import { drawCursor, drawPanel, METRICS } from "./panels.js";
import { lowest } from "./ranking.js";
import { asCsv, asSvg, save } from "./saving.js";
import { fromAddress, toAddress } from "./state.js";
import { paint, scale } from "./svg.js";
import { fineGrid, largestB, Law } from "./theory.js";
import { drawWhy } from "./why.js";
import {
  command,
  duelSentence,
  levelsSentence,
  shortly,
  whySentence,
  winnersSentence,
} from "./words.js";

/** @import {State} from "./config.js" */
/** @import {Figure, Panel} from "./panels.js" */

const CANVASES = METRICS.map(([metric]) => byId(metric));
const LEAST_WIDTH = 80;
const ADDRESS_DELAY = 200; // milliseconds; browsers limit how often the address may change
/** @type {Record<string, number>} */
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -100,
  End: 100,
};

let state = CONFIG.start;
/** @type {Figure} */
let figure;
/** @type {Panel[]} */
let panels = [];
/** @type {DOMRect[]} of the panels, and last of the second picture */
let sizes = [];
/** @type {State | null} */
let beforeTyping = null;
let addressTimer = 0;

function measure() {
  sizes = [...CANVASES, byId("why")].map((canvas) => canvas.getBoundingClientRect());
  // In a hidden frame there is no room, and a resize will follow.
  for (const size of sizes) size.width = Math.max(size.width, LEAST_WIDTH);
}

/** @param {EventTarget | null} [typedIn] */
function redraw(typedIn = null) {
  const names = new Set([...state.methods, "bagging", "dragging"]);
  const laws = [...names].map((name) => new Law(methodNamed(name), state));
  const shownLaws = laws.slice(0, state.methods.length);
  const end = largestB(shownLaws);
  const grid = fineGrid(laws, end);
  const curves = laws.map((law) => ({ law, moments: grid.map((b) => law.moments(b)) }));
  figure = { curves: curves.slice(0, shownLaws.length), grid, end };
  state = { ...state, b: Math.min(state.b, end) };

  panels = METRICS.map((_, k) => drawPanel(figure, k, sizes[k].width, sizes[k].height));
  showValues(state.b);
  write("winners", shownLaws.length > 1 ? winnersSentence(lowest(figure.curves, grid)) : "");
  /** @param {string} name */
  const againstBagging = (name) => {
    const duel = curves.filter(({ law }) => [name, "bagging"].includes(law.method.name));
    return duelSentence(methodNamed(name).label, lowest(duel, grid));
  };
  write("duel", `Here, ${againstBagging("dragging")}.`);
  write(
    "second-duel",
    names.has("dragging-refit") ? `And ${againstBagging("dragging-refit")}.` : "",
  );
  for (const { name } of CONFIG.methods)
    update(byId(`key-${name}`), { hidden: !state.methods.includes(name) });
  write("levels", levelsSentence(state));
  write("command", command(state, shownLaws, end));
  showWhy(sizes[CANVASES.length]);
  showState(state, end, typedIn);
}

/** @param {DOMRect} size */
function showWhy({ width, height }) {
  const bagged = new Law(methodNamed(state.pair), state);
  const [unbagged] = CONFIG.methods.filter(({ v, tau }) => v === bagged.method.v && tau === null);
  const plain = new Law(unbagged, state);
  paint(byId("why"), [drawWhy(plain, bagged, state.b, width, height)]);
  write("why-words", whySentence(plain, bagged, new Law(methodNamed("bagging"), state), state.b));
  paint(byId("plain-line"), [swatch(unbagged)]);
  paint(byId("bagged-line"), [swatch(bagged.method)]);
  write("why-plain", `${unbagged.label}: the rule itself`);
  write("why-bagged", `${bagged.method.label}: its mean over bags`);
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
 * @param {EventTarget | null} [typedIn]
 */
function change(next, typedIn = null) {
  state = next;
  redraw(typedIn);
  for (const id of ["ignored", "refusal"]) update(byId(id), { hidden: true });
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", toAddress(state)), ADDRESS_DELAY);
}

function readAddress() {
  clearTimeout(addressTimer);
  const read = fromAddress(location.hash);
  state = read.state;
  const nonsense = read.ignored.join(", ").slice(0, 200);
  write("ignored", `Part of this link made no sense, and was left out: ${nonsense}`);
  byId("ignored").hidden = !read.ignored.length;
  redraw();
}

/**
 * Return the nearest of the 101 values of b.
 * @param {number} b
 */
function onGrid(b) {
  const step = Math.min(100, Math.max(0, Math.round((100 * b) / figure.end)));
  return (step * figure.end) / 100;
}

CANVASES.forEach((canvas, k) => {
  /** @param {MouseEvent} event */
  const pointedAt = (event) => {
    const toB = scale(panels[k].x(0), panels[k].x(figure.end), 0, figure.end);
    return onGrid(toB(event.clientX - canvas.getBoundingClientRect().left));
  };
  canvas.addEventListener("pointermove", (event) => showValues(pointedAt(event)));
  canvas.addEventListener("pointerleave", () => showValues(state.b));
  canvas.addEventListener("click", (event) => change({ ...state, b: pointedAt(event) }));
  canvas.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(KEY_STEPS, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    change({ ...state, b: onGrid(state.b + (KEY_STEPS[event.key] * figure.end) / 100) });
  });
});
document.addEventListener("input", ({ target }) => {
  const input = /** @type {HTMLInputElement} */ (target);
  if (input.type === "number") beforeTyping ??= state;
  change(afterChange(state, input), input.type === "number" ? input : null);
});
document.addEventListener("change", ({ target }) => {
  const input = /** @type {HTMLInputElement} */ (target);
  // On the way to a refused 10, the page has passed through 1. It must not stay there.
  if (beforeTyping && !isInRange(input)) {
    change(beforeTyping);
    showRefusal(input);
  }
  beforeTyping = null;
  showState(state, figure.end, null);
});
byId("save-figure").addEventListener("click", () => {
  save("dragsim-explore.svg", "image/svg+xml", asSvg(state, figure));
});
byId("save-numbers").addEventListener("click", () => {
  save("dragsim-explore.csv", "text/csv", asCsv(state, figure));
});
addEventListener("hashchange", readAddress);
addEventListener("resize", () => {
  measure();
  redraw();
});

buildControls();
measure();
readAddress();
