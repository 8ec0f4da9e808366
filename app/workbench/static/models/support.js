// The training rows that hold the boundaries up.

import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { cell, fixed, NONE, words } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, empty, note } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { classLabel, pairName } from "./classes.js";

const MOST_COLUMNS = 30;
const WORST_FIRST = {
  classification: "Likeliest mislabelled first",
  regression: "Furthest from the tube first",
  novelty: "Most unusual first",
};

function valueColumns({ inputs }) {
  if (inputs.length <= MOST_COLUMNS) {
    // A LIBSVM row leaves out its zeros.
    const value = (name) => ({ x }) => cell(Object.hasOwn(x, name) ? x[name] : 0);
    return inputs.map(({ name, type }) => ({
      title: name,
      numeric: type === "number",
      value: value(name),
    }));
  }
  const some = ({ x }) => Object.entries(x).filter(([, value]) => value !== 0).slice(0, 6);
  const text = (vector) => some(vector).map(([name, value]) => `${name} ${cell(value)}`);
  return [{ title: "Its first values", value: (vector) => text(vector).join(", ") }];
}

function columns(subject, tryRow) {
  const { model, boundaries } = subject;
  const trained = Boolean(model.certificate);
  const labelled = model.task === "classification" || (trained && model.task === "regression");
  const pair = ({ boundary }) => (boundaries[boundary] ? pairName(boundaries[boundary]) : NONE);
  const wrong = (position) => position === "misclassified" && "wrong-side";
  const place = ({ position }) => h("span", { class: wrong(position) }, words(position));
  const button = ({ x }) => h("button", { class: "quiet", onclick: () => tryRow(x) }, "Explain");
  return [
    trained && { title: "Row", numeric: true, value: (each) => each.row },
    labelled && { title: "Label", value: (each) => classLabel(model, each.label) },
    boundaries.length > 1 && { title: "Boundary", value: pair },
    trained && { title: "Position", value: place },
    trained && { title: "Slack", numeric: true, value: (each) => fixed(each.slack) },
    { title: "Alpha", numeric: true, value: (each) => fixed(each.alpha) },
    { title: h("span", { class: "unseen" }, "Action"), value: button },
    ...valueColumns(subject),
  ];
}

export function supportCard(subject, tryRow) {
  const { model, address } = subject;
  const byAlpha = ["alpha", "Largest alpha first"];
  const orders = [["slack", WORST_FIRST[model.task]], byAlpha, ["row", "By row"]];
  const onchange = () => list.restart();
  const sort = select({ onchange }, model.certificate ? orders : [byAlpha]);
  const request = () => ({ path: `${address}/support-vectors`, query: { sort: sort.value } });
  const layout = columns(subject, tryRow);
  const list = pages(request, 10, (vectors) =>
    vectors.length ? table("Support vectors", layout, vectors) : empty("It needs none."),
  );
  const limit = model.task === "regression" ? "the tube" : "its margin";
  const slack = model.certificate ? ` Slack is how far a row lies past ${limit}.` : "";
  return card(
    "Support vectors",
    curlButton("list the support vectors", request),
    note(`These rows alone decide every prediction.${slack}`),
    h("div", { class: "row controls" }, field("Order", sort)),
    list.element,
  );
}
