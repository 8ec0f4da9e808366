import { path } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { count, moment } from "../ui/format.js";
import { busy, card, empty, failure, heading, link, note, slot } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { readingForm } from "./reading.js";
import { takeDroppedFile, upload } from "./upload.js";

const COLUMNS = [
  { title: "Name", value: (each) => link(path`/datasets/${each.id}`, each.name) },
  { title: "Rows", numeric: true, value: (each) => count(each.n_rows) },
  { title: "Columns", numeric: true, value: (each) => count(each.n_columns) },
  { title: "Format", value: (each) => each.recognised.format },
  { title: "Uploaded", value: (each) => moment(each.created_at) },
];

function dropZone(signal) {
  const outcome = slot();

  function take(file) {
    outcome.element.replaceChildren(busy(`Reading ${file.name}…`));
    outcome.load(async () => {
      try {
        const route = await upload(file);
        if (!signal.aborted) location.hash = route;
      } catch (error) {
        const cure = error.status === 422 && readingForm({ file, options: {} }, null, signal);
        return [failure(error), cure && card(`Say how to read ${file.name}`, [], cure)];
      }
    });
  }

  function onchange({ target }) {
    take(target.files[0]);
    target.value = ""; // or choosing the same file again, once it is mended, would do nothing
  }

  const dropped = takeDroppedFile();
  if (dropped) take(dropped);
  const zone = h(
    "label",
    { class: "drop-zone" },
    h("input", { type: "file", class: "unseen", onchange }),
    h("strong", {}, "Drop a file here, or ", h("u", {}, "choose one")),
    note("CSV and its relatives, xlsx, Parquet, JSON Lines or LIBSVM, compressed or not"),
  );
  return [zone, outcome.element];
}

export function datasetsView({ signal }) {
  const request = () => ({ path: "/v1/datasets" });
  const list = pages(request, 20, (items) =>
    items.length
      ? table("Datasets", COLUMNS, items)
      : empty("None yet. With no file at hand, try the ", link("/playground", "playground"), "."),
  );
  return [
    heading("Datasets", "Bring the table as you have it: gaps, categories and dates are fine."),
    dropZone(signal),
    card("Uploaded", curlButton("list the datasets", request), list.element),
  ];
}
