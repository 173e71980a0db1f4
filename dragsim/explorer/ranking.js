// Which method has the lowest MSE where.

/** @import {Law, Moments} from "./theory.js" */
/**
 * @typedef {{law: Law, moments: Moments[]}} Curve A method's moments on a grid of b.
 * @typedef {{from: number, to: number, laws: Law[]}} Stretch Its laws are equal everywhere.
 */

const RESOLUTION = 1e-4; // of b

/**
 * Tell whether two MSEs differ by no more than rounding.
 * @param {number} one
 * @param {number} other
 * @param {number} b
 */
function tie(one, other, b) {
  return Math.abs(one - other) < 1e-12 * (1 + b * b);
}

/**
 * Return the stretches of b ≥ 0 in order. Where the lowest tie, a neighbour is extended.
 * @param {Curve[]} curves
 * @param {number[]} grid
 * @returns {Stretch[]}
 */
export function lowest(curves, grid) {
  /** @type {Curve[][]} */
  const teams = [];
  for (const curve of curves) {
    const equals = teams.find(([first]) =>
      grid.every((b, k) => tie(first.moments[k].mse, curve.moments[k].mse, b)),
    );
    if (equals) equals.push(curve);
    else teams.push([curve]);
  }

  /** @type {Stretch[]} */
  const stretches = [];
  /** @type {(from: number, team: number) => void} */
  const begin = (from, team) => {
    if (stretches.length) stretches[stretches.length - 1].to = from;
    stretches.push({ from, to: Infinity, laws: teams[team].map((curve) => curve.law) });
  };
  /**
   * Bisect between two winners. A third may lie between them.
   * @type {(low: number, left: number, high: number, right: number) => void}
   */
  const findChanges = (low, left, high, right) => {
    if (left === right) return;
    const middle = (low + high) / 2;
    if (high - low < RESOLUTION) return begin(middle, right);
    const values = teams.map(([first]) => first.law.moments(middle).mse);
    const found = winnerOf(values, middle) ?? left;
    findChanges(low, left, middle, found);
    findChanges(middle, found, high, right);
  };

  let last = null;
  for (const [k, b] of grid.entries()) {
    const values = teams.map(([first]) => first.moments[k].mse);
    const team = winnerOf(values, b);
    if (team === null) continue;
    if (last === null) begin(0, team);
    else findChanges(last.b, last.team, b, team);
    last = { b, team };
  }
  return stretches;
}

/**
 * Return the position of the least value, or null if another ties with it.
 * @param {number[]} values
 * @param {number} b
 */
function winnerOf(values, b) {
  const least = Math.min(...values);
  const ties = values.filter((value) => tie(value, least, b));
  return ties.length === 1 ? values.indexOf(least) : null;
}
