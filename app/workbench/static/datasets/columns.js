// A dataset's columns, and what a model is to make of each.

import { h } from "../ui/dom.js";
import { cell, count, NONE } from "../ui/format.js";
import { checkbox, select } from "../ui/forms.js";
import { LABELS } from "../ui/options.js";
import { table } from "../ui/tables.js";

// Beside the usual use of a type. All but "text" are transforms.
const USES = {
  number: ["log", "quantile", "category"],
  date: ["cycles", "calendar"],
  category: ["text"],
  text: ["text", "category"],
};

function profile({ min, max, distinct, commonest, length }) {
  if (min !== null) return `${min} to ${max}`;
  if (length) return `${count(length)} numbers`;
  const shown = (commonest ?? []).slice(0, 3).map(({ value }) => cell(value));
  const more = distinct > shown.length ? ` and ${count(distinct - shown.length)} more` : "";
  return shown.join(" · ") + more;
}

/** The service decides what to make of a ticked column, unless a use is picked. */
function columnRow(column, request, sparse) {
  const { name, type } = column;
  const asText = request.text?.includes(name);
  const label = checkbox(name, { oninput: () => (row.wanted = label.control.checked) });
  const attributes = { name: "transforms", "aria-label": `Use ${name} as` };
  const chosen = asText ? "text" : request.transforms?.[name];
  const use = !sparse && USES[type] && select(attributes, [["", type === "text" ? "text or id" : type], ...USES[type]], chosen);
  const wanted = !request.drop?.includes(name);
  const row = { ...column, label, box: label.control, use, wanted };
  row.box.name = "drop";
  return row;
}

/** It starts as `request` has it. `fields()` is its part of the next request. */
export function columnTable(dataset, request) {
  const { columns, recognised } = dataset;
  const sparse = recognised.format === "libsvm" || dataset.n_columns > columns.length;
  const rows = columns.map((column) => columnRow(column, request, sparse));

  /** Takes out the columns that have another role. */
  function reserve(isTaken) {
    for (const { name, box, use, wanted } of rows) {
      box.disabled = isTaken(name);
      box.checked = wanted && !box.disabled;
      if (use) use.disabled = !box.checked;
    }
  }

  function fields() {
    const used = rows.filter(({ box }) => box.checked);
    const isText = ({ use }) => use?.value === "text";
    const changed = used.filter((row) => row.use?.value && !isText(row));
    const names = (some) => (some.length ? some.map(({ name }) => name) : undefined);
    return {
      drop: names(rows.filter(({ box, wanted }) => wanted === false && !box.disabled)),
      text: names(used.filter(isText)),
      transforms: names(changed) && Object.fromEntries(changed.map((r) => [r.name, r.use.value])),
    };
  }

  const layout = [
    { title: LABELS.drop, value: (each) => each.label },
    { title: LABELS.transforms, value: (each) => each.use || each.type },
    { title: "Gaps", numeric: true, value: (each) => (each.missing ? count(each.missing) : NONE) },
    { title: "Values", value: (each) => h("span", { title: profile(each) }, profile(each)) },
  ];
  const element = h("div", { class: "column-table" }, table("Columns", layout, rows));
  return { element, reserve, fields };
}
