// One dataset: what was read, and the form that trains on it.

import { path, read } from "../api/requests.js";
import { curlButton, deleteButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { cell, count, counted, NONE } from "../ui/format.js";
import { checkbox, disclosure } from "../ui/forms.js";
import { card, heading, note, warnings } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { readingForm } from "./reading.js";
import { trainingCard } from "./training.js";
import { sources, uploadRequest } from "./upload.js";

const MOST_PREVIEWED = 40;
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces" };

function recognised({ format, compression, encoding, delimiter, ...how }) {
  const parts = [
    delimiter ? `text split at ${DELIMITERS[delimiter] ?? delimiter}` : format,
    compression,
    encoding,
    how.sheet && `worksheet ${how.sheet}`,
    how.decimal === "," && "decimal commas",
    ["csv", "xlsx"].includes(format) && (how.header ? "with a header" : "with no header"),
    how.skip_rows && `${counted(how.skip_rows, "line")} skipped`,
    how.index_base !== null && `indices from ${how.index_base}`,
  ];
  return `Read as ${parts.filter(Boolean).join(", ")}.`;
}

function profile({ min, max, distinct, commonest }) {
  if (min !== null) return `${min} to ${max}`;
  const shown = (commonest ?? []).slice(0, 3).map(({ value }) => cell(value));
  const more = distinct > shown.length ? ` and ${count(distinct - shown.length)} more` : "";
  return shown.join(" · ") + more;
}

/** Unticking a column puts it in `dropped`. `reserve` marks those that have another role. */
function columnTable(columns, dropped) {
  const boxes = new Map();
  function box({ name }) {
    const onchange = ({ target }) => (target.checked ? dropped.delete(name) : dropped.add(name));
    const label = checkbox(name, { onchange });
    boxes.set(name, label.control);
    return label;
  }
  function reserve(names) {
    for (const [name, input] of boxes) {
      input.disabled = names.includes(name);
      input.checked = !input.disabled && !dropped.has(name);
    }
  }
  const layout = [
    { title: "Learn from", value: box },
    { title: "Type", value: (each) => each.type },
    { title: "Gaps", numeric: true, value: (each) => (each.missing ? count(each.missing) : NONE) },
    { title: "Values", value: profile },
  ];
  return { element: table("Columns", layout, columns), reserve };
}

function rowsCard(dataset) {
  const request = () => ({ path: path`/v1/datasets/${dataset.id}/rows` });
  const gap = dataset.recognised.format === "libsvm" ? 0 : null;
  const columns = dataset.columns.slice(0, MOST_PREVIEWED).map(({ name, type }) => ({
    title: name,
    numeric: type === "number",
    value: ({ row }) => cell(row[name] ?? gap),
  }));
  const position = { title: "Row", numeric: true, value: ({ at }) => at };
  const list = pages(request, 8, (rows, offset) =>
    table("Rows", [position, ...columns], rows.map((row, at) => ({ row, at: offset + at }))),
  );
  const cut = dataset.n_columns > MOST_PREVIEWED && note(`The first ${MOST_PREVIEWED} columns.`);
  return card("Rows", curlButton("read the rows", request), cut, list.element);
}

export async function datasetView({ id, signal }) {
  const address = path`/v1/datasets/${id}`;
  const dataset = await read(address);
  const source = sources.get(dataset.id);
  const freeText = dataset.columns.filter(({ type }) => type === "text");
  const dropped = new Set(freeText.map(({ name }) => name));
  const columns = columnTable(dataset.columns, dropped);
  const unlisted = dataset.n_columns - dataset.columns.length;
  const upload = () => uploadRequest(source?.file ?? { name: dataset.name }, source?.options);
  const size = `${counted(dataset.n_rows, "row")} and ${counted(dataset.n_columns, "column")}.`;
  return [
    heading(
      dataset.name,
      `${size} ${recognised(dataset.recognised)}`,
      curlButton("upload this file", upload),
      deleteButton(dataset.name, "Its models keep working.", address, "/datasets"),
    ),
    warnings(dataset.warnings),
    h(
      "div",
      { class: "split" },
      card(
        "Columns",
        [],
        columns.element,
        unlisted > 0 && note(`${counted(unlisted, "more feature")} will be used too.`),
        disclosure("Correct how the file was read", readingForm(source, dataset, signal)),
      ),
      trainingCard(dataset, dropped, columns.reserve, signal),
    ),
    rowsCard(dataset),
  ];
}
