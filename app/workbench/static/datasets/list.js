import { path } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { count, moment } from "../ui/format.js";
import { caption } from "../ui/options.js";
import { busy, card, empty, failure, heading, link, note } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { readingForm } from "./reading.js";
import { accept, receiveFiles, upload } from "./upload.js";

const ownRoute = ({ id }) => path`/datasets/${id}`;
const request = () => ({ path: "/v1/datasets", query: { max_columns: 0 } });

function readAs({ recognised, options }) {
  const each = ([name, values]) => [values].flat().map((value) => caption({ name, value }));
  return [recognised.format, ...Object.entries(options).flatMap(each)].join(" · ");
}

/** Names may repeat, so each shows its id and how it was read. `route` says where it leads. */
export function datasetList(route) {
  const columns = [
    { title: "Name", value: (each) => link(route(each), each.name) },
    { title: "Rows", numeric: true, value: (each) => count(each.n_rows) },
    { title: "Columns", numeric: true, value: (each) => count(each.n_columns) },
    { title: "Read as", value: (each) => h("span", { title: readAs(each) }, readAs(each)) },
    { title: "Uploaded", value: (each) => moment(each.created_at) },
    { title: "Id", value: (each) => h("code", {}, each.id) },
  ];
  return pages(request, 20, (items) =>
    items.length
      ? table("Datasets", columns, items)
      : empty("None yet. With no file at hand, try the ", link("/playground", "playground"), "."),
  );
}

/** A file that comes alone leads to its dataset. Of several, each gets a line. */
function dropZone(onUploaded, signal) {
  const lines = h("div", { class: "slot" });
  let unfinished = 0;

  async function take(file) {
    if (!unfinished++) fill(lines);
    const line = lines.appendChild(h("div", { class: "stack" }, busy(`Reading ${file.name}…`)));

    function arrived(dataset) {
      if (signal.aborted) return;
      if (lines.children.length === 1) location.hash = ownRoute(dataset);
      else onUploaded();
      const text = ["Uploaded ", link(ownRoute(dataset), dataset.name), "."];
      fill(line, h("p", { class: "notice good", role: "status" }, text));
    }

    try {
      arrived(await upload(file));
    } catch (error) {
      if (signal.aborted) return openDialog(`${file.name} was not read`, null, failure(error));
      const reading = error.status === 422 && readingForm(file, null, arrived);
      const content = [failure(error, reading.cure), reading.element];
      fill(line, card(`${file.name} was not read`, [], content));
    }
    unfinished--;
  }

  function onchange({ target }) {
    accept([...target.files]);
    target.value = ""; // or choosing the same file again, once it is mended, would do nothing
  }

  receiveFiles(take, signal);
  const zone = h(
    "label",
    { class: "drop-zone" },
    h("input", { type: "file", class: "unseen", multiple: true, onchange }),
    h("strong", {}, "Drop a file here, or ", h("u", {}, "choose one")),
    note("CSV and its relatives, xlsx, Parquet, JSON Lines, ARFF or LIBSVM, compressed or not"),
  );
  return [zone, lines];
}

export function datasetsView({ signal }) {
  const list = datasetList(ownRoute);
  return [
    heading("Datasets", "Drop a table as it is, pick the column to predict, and press Train."),
    dropZone(list.restart, signal),
    card("Uploaded", curlButton("list the datasets", request), list.element),
  ];
}
