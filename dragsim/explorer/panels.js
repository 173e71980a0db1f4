// The three panels of Figure 1.

import { colourOf, label, lineOf, path, rule, scale, shape, ticks } from "./svg.js";

/** @import {Curve} from "./ranking.js" */
/** @import {Scale, Shape} from "./svg.js" */
/** @import {Moments} from "./theory.js" */
/**
 * @typedef {{curves: Curve[], grid: number[], end: number}} Figure The grid may go beyond the end.
 * @typedef {{metric: keyof Moments, group: Shape, x: Scale, y: Scale, top: number}} Panel
 */

/** @type {[keyof Moments, string][]} */
export const METRICS = [
  ["bias2", "squared bias"],
  ["variance", "variance"],
  ["mse", "MSE"],
];

/**
 * Draw one metric against b.
 * @param {Figure} figure
 * @param {number} index among METRICS
 * @param {number} width
 * @param {number} height
 * @returns {Panel}
 */
export function drawPanel({ curves, grid, end }, index, width, height) {
  const [metric, title] = METRICS[index];
  const small = width < 170;
  const shown = grid.filter((b) => b <= end);
  const largest = curves.map(({ moments }) => Math.max(...shown.map((_, k) => moments[k][metric])));
  const top = 1.04 * Math.max(metric === "bias2" ? 0.05 : 1, ...largest);
  const x = scale(0, end, small ? 28 : 38, width - (small ? 10 : 12));
  const y = scale(0, top, height - (small ? 30 : 38), 28);
  const faint = { opacity: 0.75, "font-size": small ? 10 : 12 };

  const group = shape("g", {});
  group.children.push(
    label(small ? 2 : x(0), 15, title, { "font-weight": 600, "font-size": small ? 12 : 14 }),
  );
  for (const b of ticks(0, end, small && end > 10 ? 4 : 5)) {
    group.children.push(
      rule(x(b), y(0), x(b), y(0) + 4, 0.6),
      label(x(b), y(0) + 15, `${b}`, { ...faint, "text-anchor": "middle" }),
    );
  }
  const axisTitle = small ? "true b" : "true coefficient b";
  group.children.push(
    label(x(end / 2), height - 4, axisTitle, { ...faint, "text-anchor": "middle" }),
  );
  if (metric === "mse") {
    // Reporting the plain estimate, with no test at all, has an MSE of 1.
    const name =
      !small && y(0) - y(1) > 40
        ? label(x(0.5 * end), y(1) + 14, "no test", { ...faint, "text-anchor": "middle" })
        : label(x(end), 15, small ? "no test: 1" : "grey line: no test", {
            ...faint,
            "text-anchor": "end",
          });
    group.children.push(rule(x(0), y(1), x(end), y(1), 0.45), name);
  }
  // What comes in varying numbers has a group of its own, so that the rest keeps its elements.
  const levels = shape("g", {});
  group.children.push(levels);
  for (const value of ticks(0, top, 6)) {
    levels.children.push(
      rule(x(0), y(value), x(end), y(value), value === 0 ? 0.6 : 0.1),
      label(x(0) - 5, y(value) + 4, `${value}`, { ...faint, "text-anchor": "end" }),
    );
  }
  for (const { law, moments } of curves) {
    const points = shown.map((b, k) => [x(b), y(moments[k][metric])]);
    group.children.push(path(points, lineOf(law.method, small ? 1.6 : 2.2)));
  }
  return { metric, group, x, y, top };
}

/**
 * Mark one b on a panel, and each curve's value there.
 * @param {Panel} panel
 * @param {number} b
 * @param {Curve[]} atB curves with the moments at that b alone
 */
export function drawCursor({ metric, x, y, top }, b, atB) {
  const dots = atB.map(({ law, moments }) =>
    shape("circle", { cx: x(b), cy: y(moments[0][metric]), r: 3.5, fill: colourOf(law.method) }),
  );
  return shape("g", {}, rule(x(b), y(0), x(b), y(top), 0.35), ...dots);
}
