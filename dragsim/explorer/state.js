// The page's state, to and from its address.

import { CONFIG } from "./config.js";

/** @import {State} from "./config.js" */

/**
 * Return the range of the bags' size over n.
 * @param {boolean} replace
 */
export function fractionRange(replace) {
  return CONFIG.ranges[replace ? "bag_fraction" : "subagging_fraction"];
}

/**
 * Return the number that a text spells, if it is within a range.
 * @param {string} text
 * @param {[number, number]} range
 */
function numberIn(text, [low, high]) {
  const value = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return low <= value && value <= high ? value : undefined;
}

/**
 * @param {string} text
 * @param {string[]} known
 */
function oneOf(text, known) {
  return known.includes(text) ? text : undefined;
}

/**
 * Each key's reader, which returns undefined for nonsense.
 * @type {{[Key in keyof State]: (text: string) => State[Key] | undefined}}
 */
export const READERS = {
  rho: (text) => numberIn(text, CONFIG.ranges.rho),
  c: (text) => numberIn(text, CONFIG.ranges.c),
  bags: (text) => {
    if (text === "inf") return null;
    const count = numberIn(text, CONFIG.ranges.bags);
    return Number.isInteger(count) ? count : undefined;
  },
  bag_fraction: (text) => numberIn(text, CONFIG.ranges.bag_fraction),
  rule: (text) => oneOf(text, Object.keys(CONFIG.rules)),
  test_se: (text) => oneOf(text, ["plain", "own"]),
  replace: (text) => (oneOf(text, ["true", "false"]) ? text === "true" : undefined),
  methods: (text) => {
    const given = new Set(text.split(","));
    const known = CONFIG.methods.map((method) => method.name).filter((name) => given.has(name));
    return known.length === given.size ? known : undefined;
  },
  b: (text) => numberIn(text, CONFIG.ranges.b),
  pair: (text) => {
    const bagged = CONFIG.methods.filter((method) => method.tau !== null);
    return oneOf(
      text,
      bagged.map((method) => method.name),
    );
  },
};

/**
 * Read the part of an address after "#". What it lacks, or has wrong, is as the page starts.
 * @param {string} hash
 * @returns {{state: State, ignored: string[]}}
 */
export function fromAddress(hash) {
  const state = { ...CONFIG.start };
  const ignored = [];
  for (const [key, text] of new URLSearchParams(hash.replace(/^#/, ""))) {
    const known = Object.hasOwn(READERS, key);
    const value = known ? READERS[/** @type {keyof State} */ (key)](text) : undefined;
    if (value === undefined) ignored.push(text ? `${key}=${text}` : key);
    else Object.assign(state, { [key]: value });
  }
  if (state.bag_fraction > fractionRange(state.replace)[1]) {
    ignored.push(`subagging with bag_fraction=${state.bag_fraction}`);
    state.replace = CONFIG.start.replace;
    state.bag_fraction = CONFIG.start.bag_fraction;
  }
  return { state, ignored };
}

/**
 * Write every key, so that a link means the same on a page that starts elsewhere.
 * @param {State} state
 */
export function toAddress(state) {
  const parts = Object.entries(state).map(([key, value]) => `${key}=${value ?? "inf"}`);
  return `#${parts.join("&")}`;
}
