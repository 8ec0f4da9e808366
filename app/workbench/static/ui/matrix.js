// A table of shaded cells, each of which also states its value.

import { h } from "./dom.js";
import { scroller } from "./tables.js";

/** `heat` runs from 0 to 1. Shades that suit neither dark nor white text are skipped. */
export function heatCell(text, heat, { title, chosen, wrong } = {}) {
  const dark = heat > 0.8;
  const kinds = ["heat", dark && "dark", chosen && "chosen", wrong && "wrong"].filter(Boolean);
  const shade = dark ? 0.9 + (heat - 0.8) / 2 : heat * 0.8;
  return h("td", { class: kinds.join(" "), "--heat": `${100 * shade}%`, title }, text);
}

/** An axis is {title, items, label(item)}. `cell(row, column)` gives a td. */
export function matrix(name, down, across, cell) {
  const title = h("th", { class: "axis", colspan: across.items.length }, across.title);
  const columns = across.items.map((item) => h("th", { scope: "col" }, across.label(item)));
  const head = h(
    "thead",
    {},
    h("tr", {}, h("td"), title),
    h("tr", {}, h("th", { class: "axis corner" }, down.title), columns),
  );
  const row = (item) => {
    const cells = across.items.map((column) => cell(item, column));
    return h("tr", {}, h("th", { scope: "row" }, down.label(item)), cells);
  };
  return scroller(name, h("table", { class: "matrix" }, head, h("tbody", {}, down.items.map(row))));
}
