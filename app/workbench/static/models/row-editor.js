// Where a row is typed in. An editor is {element, row(), show(row)}.

import { h } from "../ui/dom.js";
import { cell } from "../ui/format.js";
import { field, numberInput, select } from "../ui/forms.js";
import { valueIn } from "./rows.js";

const MOST_FIELDS = 40;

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

function fieldsEditor(inputs) {
  const controls = inputs.map((input) => [input.name, control(input)]);
  const fields = controls.map(([name, { element }]) => field(name, element));
  return {
    element: h("div", { class: "fields row-editor" }, fields),
    row: () => Object.fromEntries(controls.map(([name, { value }]) => [name, value()])),
    show: (row) => controls.forEach(([name, { show }]) => show(valueIn(row, name))),
  };
}

function jsonEditor() {
  const text = h("textarea", { rows: 12, spellcheck: "false" });
  return {
    element: field("The row, as JSON", text),
    row: () => fromJson(text.value, 'the row as JSON, such as {"x1": 0.5}'),
    show: (row) => (text.value = asJson(row)),
  };
}

export function rowEditor(inputs) {
  return inputs.length <= MOST_FIELDS ? fieldsEditor(inputs) : jsonEditor();
}
