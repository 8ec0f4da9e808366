// Where a row is typed in. An editor is {element, row(), show(row)}.

import { h } from "../ui/dom.js";
import { cell } from "../ui/format.js";
import { field, numberInput, select } from "../ui/forms.js";

const MOST_FIELDS = 40;

/** A control is {element, value(), show(value)}. An empty one is a gap. */
function control({ type, categories }) {
  if (type === "category") {
    // The options are positions, so that 1 and "1" each go back as they came.
    const element = select({}, [["", ""], ...categories.map((each, at) => [at, cell(each)])]);
    const show = (value) => (element.selectedIndex = categories.indexOf(value) + 1);
    return { element, show, value: () => categories[element.value] ?? null };
  }
  const element = type === "date" ? h("input", { placeholder: "2024-01-31" }) : numberInput();
  const parse = type === "date" ? String : Number;
  const show = (value) => (element.value = value ?? "");
  return { element, show, value: () => (element.value === "" ? null : parse(element.value)) };
}

function fieldsEditor(inputs) {
  const controls = inputs.map((input) => [input.name, control(input)]);
  const fields = controls.map(([name, { element }]) => field(name, element));
  return {
    element: h("div", { class: "fields" }, fields),
    row: () => Object.fromEntries(controls.map(([name, { value }]) => [name, value()])),
    show(row) {
      // A LIBSVM row leaves out its zeros.
      for (const [name, { show }] of controls) show(Object.hasOwn(row, name) ? row[name] : 0);
    },
  };
}

function jsonEditor() {
  const text = h("textarea", { rows: 12, spellcheck: "false" });
  return {
    element: field("The row, as JSON", text),
    row: () => JSON.parse(text.value),
    show: (row) => (text.value = JSON.stringify(row, null, 1).replace(/\s*\n\s*/g, " ")),
  };
}

export function rowEditor(inputs) {
  return inputs.length <= MOST_FIELDS ? fieldsEditor(inputs) : jsonEditor();
}
