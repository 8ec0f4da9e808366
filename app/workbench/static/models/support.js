// The training rows that hold the boundaries up.

import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { fixed, NONE, words } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, empty, note } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { classLabel, pairName } from "./classes.js";
import { explainColumn, valueColumns } from "./rows.js";

function columns(subject, boundaries) {
  const { model, inputs } = subject;
  const trained = Boolean(model.certificate);
  const labelled = model.task === "classification" || (trained && model.task === "regression");
  const pair = ({ boundary }) => (boundaries[boundary] ? pairName(boundaries[boundary]) : NONE);
  const wrong = (position) => position === "misclassified" && "wrong-side";
  const place = ({ position }) => h("span", { class: wrong(position) }, words(position));
  return [
    trained && { title: "Row", numeric: true, value: (each) => each.row },
    labelled && { title: "Label", value: (each) => classLabel(model, each.label) },
    model.cells && { title: "Cell", numeric: true, value: (each) => each.cell },
    model.classes?.length > 2 && { title: "Boundary", value: pair },
    trained && { title: "Position", value: place },
    trained && { title: "Slack", numeric: true, value: (each) => fixed(each.slack) },
    { title: "Alpha", numeric: true, value: (each) => fixed(each.alpha) },
    explainColumn(subject),
    ...valueColumns(inputs),
  ];
}

export function supportCard(subject, boundaries) {
  const { model, address } = subject;
  const byAlpha = ["alpha", "Largest alpha first"];
  const orders = [["slack", "Largest slack first"], byAlpha, ["row", "By row"]];
  const onchange = () => list.restart();
  const sort = select({ onchange }, model.certificate ? orders : [byAlpha]);
  const request = () => ({ path: `${address}/support-vectors`, query: { sort: sort.value } });
  const layout = columns(subject, boundaries);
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
