// The form that overrides what was guessed about a file.

import { path, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { field, filledIn, form, numberInput, select } from "../ui/forms.js";
import { note, slot } from "../ui/parts.js";
import { upload, uploadRequest } from "./upload.js";

const GUESS = ["", "Guess"];
const YES_NO = [["true", "Yes"], ["false", "No"]];
const TYPES = ["number", "category", "date", "text"];

function optionFields(options) {
  const choose = (name, values) => select({ name }, [GUESS, ...values], options[name]);
  const text = (name) => h("input", { name, value: options[name] });
  const whole = (name) => numberInput({ name, value: options[name], min: 0, step: 1 });
  return [
    field("Format", choose("format", ["csv", "libsvm", "parquet", "xlsx", "jsonl", "json"])),
    field("Delimiter", choose("delimiter", ["comma", "semicolon", "tab", "space", "|"])),
    field("Decimal mark", choose("decimal", [[".", "Point"], [",", "Comma"]])),
    field("Header row", choose("header", YES_NO)),
    field("Lines to skip", whole("skip_rows")),
    field("Keep units and totals", choose("keep_rows", YES_NO)),
    field("Encoding", text("encoding")),
    field("Worksheet", text("sheet")),
    field("Dates start with", choose("date_order", [["dmy", "The day"], ["mdy", "The month"]])),
    field("Mark for a gap", text("missing")),
    field("NA and ? are gaps", choose("usual_missing", YES_NO)),
    field("First LIBSVM index", choose("index_base", ["0", "1"])),
    field("LIBSVM features", whole("n_features")),
  ];
}

/**
 * `source` is the {file, options} of the earlier try, unless the page was reloaded since.
 * `dataset` is what that try gave, or null if it failed.
 */
export function readingForm(source, dataset, signal) {
  const outcome = slot();
  const chooser = h("input", { type: "file", required: true });
  const names = dataset?.columns.map((column) => column.name) ?? [];
  const column = select({}, [["", "None"], ...names]);
  const type = select({}, [GUESS, ...TYPES]);
  const file = () => source?.file ?? chooser.files[0] ?? { name: dataset.name };

  function options() {
    const nameIn = (entry) => entry.slice(0, entry.lastIndexOf(":"));
    const types = (source?.options.types ?? []).filter((entry) => nameIn(entry) !== column.value);
    if (column.value && type.value) types.push(`${column.value}:${type.value}`);
    return { ...filledIn(element), types };
  }

  async function readAgain() {
    const route = await upload(file(), options());
    if (source && dataset) await send({ method: "DELETE", path: path`/v1/datasets/${dataset.id}` });
    if (!signal.aborted) location.replace(`#${route}`);
  }

  const element = form(
    { class: "stack" },
    () => outcome.element.ariaBusy || outcome.load(readAgain),
    !source && field("The file", chooser, "The service keeps the table, and not the file."),
    h(
      "div",
      { class: "fields" },
      dataset && [field("Column to retype", column), field("Its type", type)],
      optionFields(source?.options ?? {}),
    ),
    outcome.element,
    h(
      "div",
      { class: "row" },
      h("button", {}, "Read again"),
      curlButton("upload the file", () => uploadRequest(file(), options())),
      dataset && note(source ? "The result replaces this dataset." : "It makes a new dataset."),
    ),
  );
  return element;
}
