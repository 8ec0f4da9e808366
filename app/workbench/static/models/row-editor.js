// Where a row is typed in. An editor is {element, row(), show(row)}.

import { h } from "../ui/dom.js";
import { cell, count } from "../ui/format.js";
import { field, numberInput, select } from "../ui/forms.js";
import { note } from "../ui/parts.js";
import { valueIn } from "./rows.js";

const [MOST_FIELDS, MOST_SHOWN] = [40, 20];

const asJson = (value) => JSON.stringify(value, null, 1).replace(/\s*\n\s*/g, " ");

function fromJson(text, what) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`Write ${what}.`);
  }
}

// For each type that is typed in: its element, and how to read what it holds.
const TYPED = {
  number: () => [numberInput(), Number],
  date: () => [h("input", { placeholder: "2024-01-31" }), String],
  text: () => [h("textarea", { rows: 3, class: "prose" }), String],
  vector: (name) => [
    h("textarea", { rows: 3, spellcheck: "false" }),
    (text) => fromJson(text, `${name} as a list of numbers, such as [0.5, 1]`),
  ],
};

/** A control is {element, value(), show(value)}. An empty one is a gap. */
function control({ name, type, categories }) {
  if (type === "category") {
    // The options are positions, so that 1 and "1" each go back as they came.
    const element = select({}, [["", ""], ...categories.map((each, at) => [at, cell(each)])]);
    const show = (value) => (element.selectedIndex = categories.indexOf(value) + 1);
    return { element, show, value: () => categories[element.value] ?? null };
  }
  const [element, parse] = TYPED[type](name);
  const show = (value) => (element.value = Array.isArray(value) ? asJson(value) : (value ?? ""));
  return { element, show, value: () => (element.value === "" ? null : parse(element.value)) };
}

/** Of many fields, it shows the first few whose names hold what is typed. */
function finder(fields) {
  const [input, tally] = [h("input", { type: "search", oninput: filter }), note()];
  input.addEventListener("change", (event) => event.stopPropagation());
  function filter() {
    const typed = input.value.toLowerCase();
    const found = fields.filter(([name]) => name.toLowerCase().includes(typed));
    const shown = new Set(found.slice(0, MOST_SHOWN));
    for (const each of fields) each[1].hidden = !shown.has(each);
    tally.textContent = `${shown.size} of ${count(fields.length)} columns are shown.`;
  }
  filter();
  return [field("Find a column", input), tally];
}

/** With `isCut`, the model has further columns, which keep the values of the row that was shown. */
export function rowEditor(inputs, isCut) {
  const controls = inputs.map((input) => [input.name, control(input)]);
  const fields = controls.map(([name, { element }]) => [name, field(name, element)]);
  const grid = h("div", { class: "fields row-editor" }, fields.map(([, each]) => each));
  let rest = {};
  return {
    element: [inputs.length > MOST_FIELDS && finder(fields), grid],
    row: () => ({ ...rest, ...Object.fromEntries(controls.map(([n, { value }]) => [n, value()])) }),
    show(row) {
      rest = isCut ? row : {};
      for (const [name, { show }] of controls) show(valueIn(row, name));
    },
  };
}
