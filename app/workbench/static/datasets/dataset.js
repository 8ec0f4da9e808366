// One dataset: what was read, and the form that trains on it.

import { path, read } from "../api/requests.js";
import { curlButton, deleteButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { cell, counted } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { mentioned, READING } from "../ui/options.js";
import { card, heading, note, warnings } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { formRoute } from "./again.js";
import { columnTable } from "./columns.js";
import { datasetList } from "./list.js";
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

function requestIn(query) {
  try {
    return JSON.parse(query.get("request"));
  } catch {
    throw new Error("The settings in this link are cut short or damaged. Copy all of it again.");
  }
}

/** The form's route with the same settings, and another dataset in the place of `id`. */
function movedRoute(request, id, other) {
  const swap = (each) => (each === id ? other.id : each);
  const dataset = Array.isArray(request.dataset) ? request.dataset.map(swap) : other.id;
  return formRoute({ ...request, dataset });
}

function goneView(id, request) {
  const list = datasetList((other) => movedRoute(request, id, other));
  return [
    heading("This dataset is gone", "It was deleted."),
    card("Use the same settings on another", [], list.element),
  ];
}

export async function datasetView({ id, query, signal }) {
  const address = path`/v1/datasets/${id}`;
  const asked = requestIn(query);
  const dataset = await read(address).catch((error) => {
    if (!asked || error.status !== 404) throw error;
  });
  if (!dataset) return goneView(id, asked);

  const cure = (option) => (option.name in READING ? reading : training).cure(option);
  const columns = columnTable(dataset, asked ?? {});

  function ready() {
    if (!reading.isPending()) return;
    reading.cure({ name: "types" });
    throw new Error("Your corrections to the file are not applied yet. Press Read again first.");
  }

  const training = await trainingCard(dataset, asked, columns, { cure, ready, signal });
  const reading = readingForm(sources.get(dataset.id), dataset, (next) => {
    const route = training.isEdited() && movedRoute(training.request(), dataset.id, next);
    if (!signal.aborted) location.replace(`#${route || path`/datasets/${next.id}`}`);
  });
  const option = mentioned(query.get("option"));
  if (option) {
    if (option.name in READING) delete option.value; // a link alone must not replace a dataset
    addEventListener("viewshown", () => cure(option), { once: true, signal });
  }

  const unlisted = dataset.n_columns - dataset.columns.length;
  const upload = () => uploadRequest(sources.get(dataset.id) ?? dataset, dataset.options);
  const size = `${counted(dataset.n_rows, "row")} and ${counted(dataset.n_columns, "column")}.`;
  return [
    heading(
      dataset.name,
      `${size} ${recognised(dataset.recognised)}`,
      curlButton("upload this file", upload),
      deleteButton(dataset.name, "Its models keep working.", address, "/datasets"),
    ),
    warnings(dataset.warnings, cure),
    h(
      "div",
      { class: "split unequal" },
      card(
        "Columns",
        [],
        columns.element,
        unlisted > 0 && note(`${counted(unlisted, "more feature")} will be used too.`),
        disclosure("Correct how the file was read", reading.element),
      ),
      training.element,
    ),
    rowsCard(dataset),
  ];
}
