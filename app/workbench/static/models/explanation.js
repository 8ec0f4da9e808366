// A score as the sum of its parts, drawn as bars on both sides of zero.

import { h } from "../ui/dom.js";
import { cell, number, signed } from "../ui/format.js";
import { facts, note } from "../ui/parts.js";
import { scroller } from "../ui/tables.js";
import { classLabel, colourOf } from "./classes.js";

const MOST_COLUMNS = 8;
const MOST_VALUES = 40;

/** What values below and above zero speak for, and their colours. */
function sides(model, { negative, positive }) {
  if (model.task === "classification") {
    const side = (label) => ({ name: cell(label), colour: colourOf(model, label) });
    return [side(negative), side(positive)];
  }
  const [below, above] = model.task === "novelty" ? ["novel", "usual"] : ["lower", "higher"];
  return [{ name: below, colour: "var(--blue)" }, { name: above, colour: "var(--orange)" }];
}

/** A part is {name, value, detail, minor}. */
function bars(title, parts, score, [below, above]) {
  const largest = Math.max(...parts.map(({ value }) => Math.abs(value)), Math.abs(score)) || 1;
  function line({ name, value, detail, minor }) {
    const bar = h("span", {
      class: value < 0 ? "bar below" : "bar",
      "--size": `${(50 * Math.abs(value)) / largest}%`,
      "--colour": (value < 0 ? below : above).colour,
    });
    const share = signed(Math.abs(value) < 1e-5 * largest ? 0 : value);
    const cells = [h("td", { class: "track" }, bar), h("td", { class: "numeric" }, share)];
    return [h("tr", { class: minor && "minor" }, h("th", { scope: "row" }, name), cells), detail];
  }
  const ends = [h("span", {}, `← ${below.name}`), h("span", {}, `${above.name} →`)];
  const head = [title, h("div", { class: "ends" }, ends), "Share"];
  const table = h(
    "table",
    { class: "bars" },
    h("thead", {}, h("tr", {}, head.map((each) => h("th", { scope: "col" }, each)))),
    h("tbody", {}, parts.map(line)),
    h("tfoot", {}, line({ name: "Score", value: score })),
  );
  return scroller(title, table);
}

/** A training row's name, which opens a line with its values. */
function trainingRow(model, { row, label, value, x }) {
  const values = Object.entries(x).slice(0, MOST_VALUES).map(([name, each]) => [name, cell(each)]);
  const detail = h("tr", { hidden: true }, h("td", { colspan: 3 }, facts(values, "values")));
  function onclick() {
    detail.hidden = !detail.hidden;
    button.ariaExpanded = String(!detail.hidden);
  }
  const text = row === null ? "A vector" : `Row ${row}`;
  const button = h("button", { class: "quiet", "aria-expanded": "false", onclick }, text);
  const tag = label !== null && h("small", {}, classLabel(model, label));
  return { name: [button, tag], value, detail };
}

const others = (value) => (value ? [{ name: "All the others", value, minor: true }] : []);

function byRows(model, { contributions, rest, bias }) {
  const parts = contributions.map((each) => trainingRow(model, each));
  return [...parts, ...others(rest), { name: "Bias", value: bias, minor: true }];
}

function byColumns({ columns, base }) {
  const parts = columns.map(({ column, value }) => ({ name: column, value }));
  const rest = parts.splice(MOST_COLUMNS).reduce((sum, { value }) => sum + value, 0);
  return [...parts, ...others(rest), { name: "Baseline", value: base, minor: true }];
}

function verdict(model, { prediction, negative, positive }) {
  if (model.task === "regression") return [h("strong", {}, number(prediction, 6))];
  if (model.task === "novelty") return [h("strong", {}, prediction > 0 ? "Usual" : "Novel")];
  const other = prediction === positive ? negative : positive;
  return [h("strong", {}, classLabel(model, prediction)), ` rather than ${cell(other)}`];
}

export function explanation(model, explained) {
  const { score, columns } = explained;
  const both = sides(model, explained);
  return [
    h("p", { class: "verdict" }, verdict(model, explained)),
    columns && bars("Column", byColumns(explained), score, both),
    bars("Training row", byRows(model, explained), score, both),
    note("A row's share is its alpha times its likeness to yours. They add up to the score."),
  ];
}
