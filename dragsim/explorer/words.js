// The page's sentences, and the command that repeats its figure.

import { CONFIG } from "./config.js";
import { cdf, isPrinted } from "./theory.js";
import { chanceOfZero, percent } from "./why.js";

/** @import {State} from "./config.js" */
/** @import {Range, Stretch} from "./ranking.js" */
/** @import {Law} from "./theory.js" */

/**
 * Format a moment with four decimals, or five digits if it is large.
 * @param {number} value
 */
export function shortly(value) {
  return value < 10 ? value.toFixed(4) : value.toPrecision(5);
}

/** @param {Range} range */
function where({ from, to }) {
  let decimals = 2; // more only if the range would look empty
  while (from.toFixed(decimals) === to.toFixed(decimals) && decimals < 7) decimals++;
  const [low, high] = [from, to].map((b) => (b < 0.01 ? b.toPrecision(2) : b.toFixed(decimals)));
  const words =
    from === 0 ? `b < ${high}` : to === Infinity ? `b > ${low}` : `${low} < b < ${high}`;
  return from === 0 && to === Infinity ? "every b" : words.replaceAll(" ", "\u00a0");
}

/**
 * Say which method has the lowest MSE where.
 * @param {Stretch[]} stretches
 */
export function winnersSentence(stretches) {
  /** @type {Map<string, string[]>} */
  const places = new Map();
  for (const stretch of stretches) {
    const names = stretch.laws.map((law) => law.method.label).join(" = ");
    places.set(names, [...(places.get(names) ?? []), where(stretch)]);
  }
  const parts = [...places].map(([names, all]) => `${names} for ${all.join(" and ")}`);
  return `Lowest MSE: ${parts.join("; ")}.`;
}

/**
 * Say whether a method loses to bagging.
 * @param {string} label
 * @param {Range[]} lost where bagging beats it
 */
export function duelSentence(label, lost) {
  if (!lost.length) return `${label} is never worse than bagging`;
  return `${label} is worse than bagging for ${lost.map(where).join(" and ")}`;
}

/**
 * Say how often each test keeps a coefficient that is truly 0.
 * @param {State} state
 */
export function levelsSentence({ c, rho, test_se }) {
  const level = (/** @type {number} */ threshold) => percent(Math.max(2 * cdf(-threshold), 1e-16));
  const weighted = level(test_se === "own" ? c : c / Math.sqrt(rho));
  return `A true 0 passes ${level(c)} of plain tests, and ${weighted} of weighted ones.`;
}

/**
 * Say what the second picture shows at this b.
 * @param {Law} plain
 * @param {Law} bagged
 * @param {Law} bagging the method to beat, if `bagged` is another
 * @param {number} b
 */
export function whySentence(plain, bagged, bagging, b) {
  const [plainMse, baggedMse, baggingMse] = [plain, bagged, bagging].map((law) =>
    law.moments(b).mse.toFixed(2),
  );
  const rival = bagged.method === bagging.method ? "" : `, and that of plain bagging ${baggingMse}`;
  const bags = bagged.bags === 1 ? "1 bag" : `${bagged.bags} bags`;
  const picture = bagged.bags === null ? "" : ` with ${bags} (the picture has infinitely many)`;
  return (
    `At b = ${b}, ${plain.method.label} answers exactly 0 in ${percent(chanceOfZero(plain, b))} ` +
    `of samples, and has an MSE of ${plainMse}. The MSE of ${bagged.method.label} is ` +
    `${baggedMse}${picture}${rival}.`
  );
}

/**
 * Name the lines of the second picture. Bags may test at another threshold than the whole sample.
 * @param {Law} plain
 * @param {Law} bagged
 */
export function whyKey(plain, bagged) {
  const [ours, theirs] = [plain, bagged].map((law) => law.method.label);
  if (plain.c === bagged.c)
    return [`${ours}: the rule itself`, "", `${theirs}: its mean over bags`];
  return [
    `${ours}: the rule, with the threshold ${plain.c.toFixed(2)}`,
    `the rule in one bag, with the threshold ${bagged.c.toFixed(2)}`,
    `${theirs}: the mean of that over bags`,
  ];
}

/**
 * Describe a setting, for a saved figure.
 * @param {State} state
 */
export function settingLine(state) {
  const parts = [`ρ = ${state.rho}`, `c = ${state.c}`, `${CONFIG.rules[state.rule].label} rule`];
  if (state.test_se === "own") parts.push("own-error test");
  parts.push(`${state.bags ?? "infinitely many"} bag${state.bags === 1 ? "" : "s"}`);
  if (state.bag_fraction !== 1) parts.push(`bag fraction ${state.bag_fraction}`);
  if (!state.replace) parts.push("subagging");
  return parts.join(", ");
}

/**
 * Return the command that prints and draws the same curves, and each of its options.
 * @param {State} state
 * @param {Law[]} laws those that are shown
 * @param {number} end the largest b
 */
export function command(state, laws, end) {
  const usual = CONFIG.figure1;
  const words = ["dragsim curves", `--rho ${state.rho}`, `--c ${state.c}`];
  if (state.rule !== usual.rule) words.push(`--rule ${state.rule}`);
  if (state.test_se !== usual.test_se) words.push(`--test-se ${state.test_se}`);
  if (laws.some((law) => law.method.tau !== null)) {
    if (state.bags !== null) words.push(`--bags ${state.bags}`);
    if (state.bag_fraction !== 1) words.push(`--bag-fraction ${state.bag_fraction}`);
    if (!state.replace) words.push("--no-replace");
  }
  if (`${state.methods}` !== `${usual.methods}`) {
    words.push(...state.methods.map((name) => `--method ${name}`));
  }
  if (!isPrinted(state.b, end)) words.push(`--b 0:${end}:101+${state.b}`);
  else if (end !== 5) words.push(`--b 0:${end}:101`);
  if (state.bags !== null) words.push("--engine exact"); // a simulation would draw every bag
  return words;
}
