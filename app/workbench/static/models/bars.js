// Numbers drawn as bars.

import { h } from "../ui/dom.js";
import { signed } from "../ui/format.js";
import { scroller } from "../ui/tables.js";

/** A table's column of bars. `share(item)` runs from 0 to 1. */
export function meterColumn(share) {
  const value = (item) => h("span", { class: "meter", "--size": `${100 * share(item)}%` });
  return { title: h("span", { class: "unseen" }, "As a bar"), value };
}

/**
 * A sum's parts on both sides of zero. Each, and the total, is {name, value, detail, minor, bare}.
 * One that is `bare` has no bar.
 */
export function bars(title, parts, total, [below, above]) {
  const drawn = [...parts, total].filter(({ bare }) => !bare);
  const largest = Math.max(...drawn.map(({ value }) => Math.abs(value))) || 1;
  function line({ name, value, detail, minor, bare }) {
    const bar = h("span", {
      class: value < 0 ? "bar below" : "bar",
      "--size": `${(50 * Math.abs(value)) / largest}%`,
      "--colour": (value < 0 ? below : above).colour,
    });
    const share = signed(Math.abs(value) < 1e-5 * largest ? 0 : value);
    const cells = [h("td", { class: "track" }, !bare && bar), h("td", { class: "numeric" }, share)];
    return [h("tr", { class: minor && "minor" }, h("th", { scope: "row" }, name), cells), detail];
  }
  const ends = [h("span", {}, `← ${below.name}`), h("span", {}, `${above.name} →`)];
  const head = [title, h("div", { class: "ends" }, ends), "Share"];
  const table = h(
    "table",
    { class: "bars" },
    h("thead", {}, h("tr", {}, head.map((each) => h("th", { scope: "col" }, each)))),
    h("tbody", {}, parts.map(line)),
    h("tfoot", {}, line(total)),
  );
  return scroller(title, table);
}
