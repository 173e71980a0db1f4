// The figure and its numbers as files.

import { drawPanel, METRICS } from "./panels.js";
import { label, lineOf, paint, path, shape } from "./svg.js";
import { evenGrid } from "./theory.js";
import { settingLine } from "./words.js";

/** @import {State} from "./config.js" */
/** @import {Figure} from "./panels.js" */

/**
 * Return tidy rows at full precision, those of the page's command in the order of b.
 * @param {State} state
 * @param {Figure} figure
 */
export function asCsv(state, { curves, end }) {
  const { rho, c, bags, bag_fraction, rule, test_se } = state;
  const setting = { bags, bag_fraction, rule, test_se, replace: state.replace ? "True" : "False" };
  const grid = [...new Set([...evenGrid(end), state.b])].sort((one, other) => one - other);
  const rows = curves.flatMap(({ law }) =>
    grid.map((b) => ({
      method: law.method.name,
      rho,
      c,
      b,
      ...law.moments(b),
      ...setting,
    })),
  );
  return [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => `${row}\n`).join("");
}

/**
 * Return the three panels on white, with their setting and a legend.
 * @param {State} state
 * @param {Figure} figure
 */
export function asSvg(state, figure) {
  const panelWidth = 300;
  const width = METRICS.length * panelWidth + 20;
  const height = 360;
  const picture = shape(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      color: "#000",
      "font-family": "sans-serif",
    },
    shape("rect", { width, height, fill: "#fff" }),
    label(width / 2, 24, settingLine(state), { "text-anchor": "middle", "font-size": 15 }),
  );
  METRICS.forEach((_, index) => {
    const { group } = drawPanel(figure, index, panelWidth, 280);
    group.attributes.transform = `translate(${10 + index * panelWidth} 38)`;
    picture.children.push(group);
  });
  figure.curves.forEach(({ law }, index) => {
    const x = width / 2 + 140 * (index - figure.curves.length / 2);
    const sample = path(
      [
        [x, 340],
        [x + 36, 340],
      ],
      lineOf(law.method),
    );
    picture.children.push(sample, label(x + 43, 344, law.method.label, { "font-size": 13 }));
  });
  const holder = document.createElement("div");
  paint(holder, [picture]);
  return new XMLSerializer().serializeToString(holder.children[0]);
}

/**
 * Hand a file to the browser to save.
 * @param {string} name
 * @param {string} type
 * @param {string} text
 */
export function save(name, type, text) {
  const link = document.createElement("a");
  link.href = `data:${type};charset=utf-8,${encodeURIComponent(text)}`;
  link.download = name;
  link.click();
}
