// The form that overrides what was guessed about a file.

import { path, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import {
  checkbox, field, filledIn, form, numberInput, reveal, select, suggesting, wide,
} from "../ui/forms.js";
import { caption, READING } from "../ui/options.js";
import { slot } from "../ui/parts.js";
import { upload, uploadRequest } from "./upload.js";

const GUESS = ["", "Guess"];
const YES_NO = [["true", "Yes"], ["false", "No"]];
const TYPES = ["number", "category", "date", "text", "vector"];
const DELIMITERS = { ",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "|" };

const columnAndType = (entry) => /^(.*):(\w+)$/s.exec(entry).slice(1);

function optionFields({ delimiter, missing = [], ...others }) {
  const options = { ...others, delimiter: DELIMITERS[delimiter] ?? delimiter };
  const labelled = (control) => field(READING[control.name], control);
  const given = (name) => ({ name, value: options[name], placeholder: "Guess" });
  const choose = (name, values) =>
    labelled(select({ name }, [GUESS, ...values], String(options[name])));
  const text = (name) => labelled(h("input", given(name)));
  const whole = (name) => labelled(numberInput({ ...given(name), min: 0, step: 1 }));
  const marks = { name: "missing", rows: 2, placeholder: "One on each line, such as -999" };
  return [
    choose("format", ["csv", "libsvm", "parquet", "xlsx", "jsonl", "json", "arff"]),
    suggesting(text("delimiter"), Object.values(DELIMITERS)),
    choose("quotes", YES_NO),
    choose("decimal", [[".", "Point"], [",", "Comma"]]),
    choose("header", YES_NO),
    whole("skip_rows"),
    choose("keep_rows", YES_NO),
    text("encoding"),
    text("sheet"),
    choose("date_order", [["dmy", "The day"], ["mdy", "The month"]]),
    choose("index_base", ["0", "1"]),
    whole("n_features"),
    choose("usual_missing", YES_NO),
    wide(labelled(h("textarea", marks, missing.join("\n")))),
  ];
}

/** Any number of columns' types, set one at a time. */
function retyping(dataset) {
  const types = new Map(dataset?.options.types?.map(columnAndType));
  const entries = () => [...types].map((pair) => pair.join(":"));
  const names = dataset?.columns.map(({ name }) => name) ?? [];
  const column = select({ name: "types", onchange: show }, [["", "None"], ...names]);
  const type = select({ onchange: () => retype(column.value, type.value) }, [GUESS, ...TYPES]);
  const summary = h("p", { class: "note wide" });

  function show() {
    type.disabled = !column.value;
    type.value = types.get(column.value) ?? "";
    const isDone = (entry) => dataset?.options.types?.includes(entry);
    const sentence = (lead, some) => {
      const named = some.map((value) => caption({ name: "types", value }));
      return some.length ? `${lead}: ${named.join(", ")}. ` : "";
    };
    summary.textContent =
      sentence("Retyped", entries().filter(isDone)) +
      sentence("Once it is read again", entries().filter((each) => !isDone(each)));
    summary.hidden = !types.size;
  }

  function retype(name, chosen) {
    if (chosen) types.set(name, chosen);
    else types.delete(name);
    show();
  }

  show();
  const fields = dataset && [field(READING.types, column), field("Its type", type), summary];
  return { fields, entries, retype };
}

/**
 * `source` is the file of the earlier try, unless the page was reloaded since. `dataset` is what
 * that try gave, or null if it failed. `cure` takes a message's advice, or points to its control.
 */
export function readingForm(source, dataset, onRead) {
  const outcome = slot(cure);
  const types = retyping(dataset);
  const chooser = h("input", { type: "file", required: !source });
  const file = () => chooser.files[0] ?? source ?? { name: dataset.name };
  const replacing = dataset && checkbox("Then delete this dataset");

  function options() {
    const { missing, ...rest } = filledIn(element);
    return { ...rest, missing: missing?.split(/\r?\n/), types: types.entries() };
  }

  async function readAgain() {
    const next = await upload(file(), options());
    if (replacing?.control.checked) {
      await send({ method: "DELETE", path: path`/v1/datasets/${dataset.id}` });
    }
    onRead(next);
  }

  function cure({ name, value }) {
    const control = element.elements[name] ?? element.elements.format;
    if (value === undefined) return reveal(control);
    if (name === "types") types.retype(...columnAndType(value));
    else control.value = value;
    reveal(control);
    element.requestSubmit();
  }

  const hint = source
    ? `${source.name} is at hand. Choose it again only if it has changed.`
    : "Choose it again. The result is a new dataset.";
  const element = form(
    { class: "stack" },
    () => outcome.element.ariaBusy || outcome.load(readAgain),
    field("The file", chooser, hint),
    h("div", { class: "fields" }, types.fields, optionFields(dataset?.options ?? {})),
    outcome.element,
    h(
      "div",
      { class: "row" },
      h("button", {}, "Read again"),
      curlButton("upload the file", () => uploadRequest(file(), options())),
      replacing,
    ),
  );
  const applied = JSON.stringify(options());
  return { element, cure, isPending: () => JSON.stringify(options()) !== applied };
}
