// A class keeps one colour throughout a model's page, the same as in its plot.

import { h } from "../ui/dom.js";
import { cell } from "../ui/format.js";

const COLOURS = ["blue", "orange", "green", "purple", "sky", "vermilion", "yellow"];

export function colourOf({ classes }, label) {
  return `var(--${COLOURS[classes.indexOf(label) % COLOURS.length]})`;
}

export function classLabel(model, label) {
  if (model.task !== "classification") return cell(label);
  return h("span", { class: "class", "--colour": colourOf(model, label) }, cell(label));
}

export const pairName = ({ negative, positive }) => `${negative} / ${positive}`;
