// The controls: build those that come from Python, report changes, and show a state.

import { byId, CONFIG, update, write } from "./config.js";
import { fractionRange, READERS, toAddress } from "./state.js";
import { lineOf, paint, path, shape, ticks } from "./svg.js";

/** @import {State} from "./config.js" */
/** @import {Attributes} from "./svg.js" */

/** The settings that have a field and a slider. */
export const NUMBERS = /** @type {const} */ (["rho", "c", "bag_fraction", "b"]);
const BAG_STOPS = [1, 2, 3, 5, 10, 25, 50, 100, 1000, null];
/** @type {[string, Partial<State>][]} */
const PRESETS = [
  ["Figure 1", {}],
  ["Too few bags", { bags: 2 }],
  ["Dragging loses", { rho: 0.3, c: 4, b: 2.5, pair: "dragging" }],
  [
    "The safe variant",
    {
      rho: 0.3,
      c: 4,
      test_se: "own",
      methods: ["bagging", "dragging", "dragging-refit"],
      pair: "dragging-refit",
    },
  ],
];

/** @type {number | null} the bootstrap's size, while subagging has set it aside */
let sizeSetAside = null;

/** @param {string} selector */
export function inputs(selector) {
  return /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(`input${selector}`)]);
}

/**
 * Return a radio button or a checkbox inside its label.
 * @param {string} type
 * @param {string} name
 * @param {string} value
 * @param {...(Node | string)} content
 */
function choice(type, name, value, ...content) {
  const text = document.createElement("span");
  text.append(...content);
  const element = document.createElement("label");
  element.append(Object.assign(document.createElement("input"), { type, name, value }), text);
  return element;
}

/**
 * Return a short piece of a line.
 * @param {Attributes} look
 */
export function swatch(look) {
  const line = path(
    [
      [0, 5],
      [30, 5],
    ],
    look,
  );
  return shape("svg", { viewBox: "0 0 30 10", class: "swatch", "aria-hidden": "true" }, line);
}

/** Add the rules, the methods and the presets to the page. */
export function buildControls() {
  for (const [name, { label }] of Object.entries(CONFIG.rules)) {
    byId("rules").append(choice("radio", "rule", name, label));
  }
  for (const method of CONFIG.methods) {
    const row = /** @type {HTMLTableSectionElement} */ (byId("values")).insertRow();
    const heading = Object.assign(document.createElement("th"), { scope: "row" });
    const line = document.createElement("span");
    paint(line, [swatch(lineOf(method))]);
    heading.append(choice("checkbox", "methods", method.name, line, method.label));
    row.append(heading, ...[0, 1, 2].map(() => document.createElement("td")));
    const key = Object.assign(document.createElement("span"), { id: `key-${method.name}` });
    key.append(line.cloneNode(true), method.label);
    byId("pinned-key").append(key);
    row.id = `row-${method.name}`;
    if (method.tau !== null)
      byId("pairs").append(choice("radio", "pair", method.name, method.label));
  }
  for (const [text, change] of PRESETS) {
    const href = toAddress({ ...CONFIG.figure1, ...change });
    byId("presets").append(Object.assign(document.createElement("a"), { href, textContent: text }));
  }
}

/**
 * Return the state after a control has changed, or the same state if its value cannot be used.
 * @param {State} state
 * @param {HTMLInputElement} input
 * @returns {State}
 */
export function afterChange(state, input) {
  const key = /** @type {keyof State} */ (input.name);
  if (key === "bags") return { ...state, bags: BAG_STOPS[input.valueAsNumber] };
  let text = input.value.normalize("NFKC").trim().replace(",", ".");
  if (key === "methods") text = `${inputs("[name=methods]:checked").map((one) => one.value)}`;
  const value = READERS[key](text);
  if (value === undefined) return state;
  const next = { ...state, [key]: value };
  if (key === "replace") return withFittingSize(next);
  if (key === "bag_fraction") forgetSize();
  return next.bag_fraction <= fractionRange(next.replace)[1] ? next : state;
}

/**
 * Halve bags that are too large for subagging, and give the bootstrap its size back afterwards.
 * @param {State} state
 */
function withFittingSize(state) {
  const size = state.replace ? (sizeSetAside ?? state.bag_fraction) : state.bag_fraction;
  const fits = size <= fractionRange(state.replace)[1];
  sizeSetAside = fits ? null : size;
  return { ...state, bag_fraction: fits ? size : 0.5 };
}

/** Let a size that the user has chosen since stay. */
export function forgetSize() {
  sizeSetAside = null;
}

/**
 * Return the range of a numeric setting.
 * @param {State} state
 * @param {string} key
 */
export function rangeOf(state, key) {
  return key === "bag_fraction" ? fractionRange(state.replace) : CONFIG.ranges[key];
}

/**
 * Return a round step of b, about a hundredth of an axis.
 * @param {number} end
 */
export function stepOfB(end) {
  return ticks(0, end, 150)[1];
}

/**
 * Say under a control why it was not followed.
 * @param {Element} control
 * @param {string} textContent
 */
export function showRefusal(control, textContent) {
  control.after(byId("refusal"));
  update(byId("refusal"), { hidden: false, textContent });
}

/**
 * Set every control to a state.
 * @param {State} state
 * @param {number} end the largest b on the axis
 * @param {EventTarget | null} typedIn a field that must keep its text, as it is being typed
 */
export function showState(state, end, typedIn) {
  update(byId("b"), { step: `${stepOfB(end)}` });
  for (const key of NUMBERS) {
    const [low, high] = rangeOf(state, key);
    update(byId(key), { min: `${low}`, max: `${key === "b" ? end : high}` });
    for (const input of inputs(`[name=${key}]`)) {
      if (input !== typedIn) update(input, { value: `${Number(state[key].toPrecision(6))}` });
    }
  }

  const [bags] = inputs("[name=bags]");
  const count = state.bags ?? Infinity;
  const place = BAG_STOPS.findIndex((stop) => (stop ?? Infinity) >= count);
  update(bags, { max: `${BAG_STOPS.length - 1}`, value: `${place}` });
  bags.setAttribute("aria-valuetext", `${state.bags ?? "infinitely many"}`);
  write("bag-count", `${state.bags ?? "∞"}`);

  for (const input of inputs("[type=radio]")) {
    input.checked = input.value === `${state[/** @type {keyof State} */ (input.name)]}`;
  }
  for (const input of inputs("[name=methods]")) input.checked = state.methods.includes(input.value);
}
