// A dataset's columns, and what a model is to make of each.

import { fill, h, set } from "../ui/dom.js";
import { cell, count, NONE } from "../ui/format.js";
import { checkbox, select } from "../ui/forms.js";
import { LABELS } from "../ui/options.js";
import { table } from "../ui/tables.js";

// Beside the usual use of a type. All but "text" are transforms.
const USES = {
  number: ["log", "quantile", "category"],
  date: ["cycles", "calendar"],
  category: ["text", "score"],
  text: ["text", "score", "category"],
};
const [PLAIN, LEFT_OUT] = ["plain", "left out"];
const OF_COLUMNS = [LEFT_OUT, ...Object.values(USES).flat()];

function profile({ min, max, distinct, commonest, length }) {
  if (min !== null) return `${min} to ${max}`;
  if (length) return `${count(length)} numbers`;
  const shown = (commonest ?? []).slice(0, 3).map(({ value }) => cell(value));
  const more = distinct > shown.length ? ` and ${count(distinct - shown.length)} more` : "";
  return shown.join(" · ") + more;
}

/** The service decides about a column until `wanted` is set, or a use is picked. */
function columnRow(column, request, sparse) {
  const { name, type } = column;
  const isForced = request.use?.includes(name);
  const label = checkbox(name, { name: "drop", oninput: ({ target }) => tick(target.checked) });
  const attributes = { name: "transforms", "aria-label": `Use ${name} as` };
  const chosen = request.text?.includes(name) ? "text" : request.transforms?.[name];
  const usual = type === "text" ? "text or id" : type;
  const uses = USES[type] && [["", usual], ...USES[type], [PLAIN, "as it is"]];
  const use = !sparse && uses && select(attributes, uses, chosen ?? (isForced && PLAIN));
  const wanted = request.drop?.includes(name) ? false : isForced || undefined;
  const row = { ...column, label, box: label.control, use, wanted, remark: h("div") };

  function tick(on) {
    row.wanted = on && (row.choice?.choice === LEFT_OUT || undefined);
    if (use?.value === PLAIN || (use && row.wanted)) use.value = row.wanted ? PLAIN : "";
  }

  if (use) use.addEventListener("input", () => (row.wanted = use.value === PLAIN || undefined));
  return row;
}

/** It starts as `request` has it. `fields()` is its part of the next request. */
export function columnTable(dataset, request) {
  const { columns, recognised } = dataset;
  const sparse = recognised.format === "libsvm" || dataset.n_columns > columns.length;
  const rows = columns.map((column) => columnRow(column, request, sparse));

  function draw() {
    for (const { box, use, wanted, role, choice, remark } of rows) {
      box.disabled = Boolean(role);
      box.checked = !role && (wanted ?? (Boolean(use?.value) || choice?.choice !== LEFT_OUT));
      if (use) use.disabled = Boolean(role) || wanted === false;
      const made = choice && [h("strong", {}, choice.choice), " ", h("small", {}, choice.reason)];
      fill(remark, role ?? made);
    }
  }

  /** Takes out the columns that have another role. */
  function reserve(roleOf) {
    for (const row of rows) row.role = roleOf(row.name);
    draw();
  }

  /** Shows what the service would make of each, and gives back its other choices. */
  function explain(choices) {
    const isOwn = ({ subject, choice }, name) => subject === name && OF_COLUMNS.includes(choice);
    for (const row of rows) row.choice = choices.find((each) => isOwn(each, row.name));
    draw();
    return choices.filter((each) => !rows.some(({ choice }) => choice === each));
  }

  function fields() {
    const open = rows.filter(({ role }) => !role);
    const used = open.filter(({ wanted }) => wanted !== false);
    const changed = used.filter(({ use }) => use && !["", "text", PLAIN].includes(use.value));
    const names = (some) => (some.length ? some.map(({ name }) => name) : undefined);
    return {
      drop: names(open.filter(({ wanted }) => wanted === false)),
      use: names(used.filter(({ wanted }) => wanted)),
      text: names(used.filter(({ use }) => use?.value === "text")),
      transforms: names(changed) && Object.fromEntries(changed.map((r) => [r.name, r.use.value])),
    };
  }

  const layout = [
    { title: LABELS.drop, value: (each) => each.label },
    { title: LABELS.transforms, value: (each) => each.use || each.type },
    { title: "What happens to it", value: (each) => set(each.remark, { class: "remark" }) },
    { title: "Gaps", numeric: true, value: (each) => (each.missing ? count(each.missing) : NONE) },
    { title: "Values", value: (each) => h("span", { title: profile(each) }, profile(each)) },
  ];
  const element = h("div", { class: "column-table" }, table("Columns", layout, rows));
  return { element, reserve, explain, fields };
}
