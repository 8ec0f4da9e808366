// A class keeps one colour throughout a model's page, the same as in its plot.

import { h } from "../ui/dom.js";
import { cell, number } from "../ui/format.js";

const COLOURS = ["blue", "orange", "green", "purple", "sky", "vermilion", "yellow"];

export const NO_CLASS = "var(--muted)";

export function colourOf({ classes }, label) {
  const place = classes.indexOf(label);
  return place < 0 ? NO_CLASS : `var(--${COLOURS[place % COLOURS.length]})`;
}

/** A label or a prediction, in words. */
export function answer({ task }, value) {
  if (task === "regression") return number(value, 6);
  return task === "novelty" && value !== null ? (value > 0 ? "usual" : "novel") : cell(value);
}

export function classLabel(model, label) {
  if (model.task !== "classification" || label === null) return answer(model, label);
  const text = cell(label);
  return h("span", { class: "class", "--colour": colourOf(model, label), title: text }, text);
}

/** The class that precision and recall are about, or null if they are means over the classes. */
export function positiveOf({ task, classes, positive }) {
  if (task === "novelty") return -1;
  return positive ?? (classes?.length === 2 ? classes[1] : null);
}

export const sideName = (label) => (label === null ? "the rest" : cell(label));

export const pairName = ({ negative, positive }) => `${sideName(negative)} / ${positive}`;
