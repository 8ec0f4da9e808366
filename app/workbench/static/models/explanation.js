// A score as the sum of its parts: by column, or by training row.

import { h } from "../ui/dom.js";
import { cell, number, signed } from "../ui/format.js";
import { facts, note } from "../ui/parts.js";
import { bars } from "./bars.js";
import { classLabel, colourOf, NO_CLASS, sideName } from "./classes.js";

const MOST_WORDS = 12;
const MOST_VALUES = 40;

/** What values below and above zero speak for, and their colours. */
function sides(model, { negative, positive, prediction }) {
  if (model.task !== "classification") {
    const [below, above] = model.task === "novelty" ? ["novel", "usual"] : ["lower", "higher"];
    return [{ name: below, colour: "var(--blue)" }, { name: above, colour: "var(--orange)" }];
  }
  const side = (label) => ({ name: sideName(label), colour: colourOf(model, label) });
  const [below, above] = [side(negative), side(positive)];
  // There may be more classes than colours.
  if (below.colour === above.colour) (prediction === positive ? below : above).colour = NO_CLASS;
  return [below, above];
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

/** A regression's level may lie far from zero, and its bar would dwarf the others. */
const level = ({ task }, name, value) =>
  ({ name, value, minor: true, bare: task === "regression" });

function byRows(model, { contributions, rest, bias }) {
  const parts = contributions.map((each) => trainingRow(model, each));
  return [...parts, ...others(rest), level(model, "Bias", bias)];
}

/** A column beside the row's own value or, for a text, above the words that weigh most. */
function column({ column: name, value, x, terms }, [below, above]) {
  if (!terms?.length) return { name: [name, h("small", {}, cell(x))], value };
  const word = ({ term, value }) => {
    const colour = (value < 0 ? below : above).colour;
    return h("li", { "--colour": colour }, term, h("small", {}, signed(value)));
  };
  const words = terms.slice(0, MOST_WORDS).map(word);
  const list = h("ul", { class: "terms", "aria-label": `Words of ${name}` }, words);
  return { name, value, detail: h("tr", {}, h("td", { colspan: 3 }, list)) };
}

function byColumns(model, { columns, rest, base, base_row: row }, both) {
  const parts = columns.map((each) => column(each, both));
  return [...parts, ...others(rest), level(model, row ? "A typical row" : "The mean score", base)];
}

export function verdict(model, { prediction, negative, positive }) {
  if (prediction === null) {
    return h("p", { class: "verdict" }, h("strong", {}, "No answer"), ": it is not sure enough");
  }
  const other = prediction === positive ? negative : positive;
  const rival = model.classes && ` rather than ${other ?? "any other"}`;
  return h("p", { class: "verdict" }, h("strong", {}, classLabel(model, prediction)), rival);
}

function reading({ threshold, target_scaling: scaling }, { cell: place, method }) {
  return [
    scaling === "log" && " The score is the log of the prediction.",
    threshold && ` It decides at a ${threshold.on} of ${number(threshold.value, 3)}.`,
    place !== null && ` The row lies in cell ${place}.`,
    method === "sampled_shapley" && " The shares are estimates.",
  ];
}

export function reasons(model, explained) {
  const both = sides(model, explained);
  const [title, parts, meaning] = explained.contributions
    ? ["Training row", byRows(model, explained), "is its alpha times its likeness to yours"]
    : ["Column", byColumns(model, explained, both), "is how far it moves the score"];
  return [
    bars(title, parts, { ...level(model, "Score", explained.score), minor: false }, both),
    note(`A ${title.toLowerCase()}'s share ${meaning}.`, reading(model, explained)),
  ];
}
