// A file's predictions, beside its own columns.

import { events, path, Problem, read, send } from "../api/requests.js";
import { uploadRequest } from "../datasets/upload.js";
import { curlButton, reporting } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { download, fileInput } from "../ui/files.js";
import { cell, count, counted, number } from "../ui/format.js";
import { field } from "../ui/forms.js";
import { READING } from "../ui/options.js";
import { busy, card, failure, note, slot, warnings } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { cureOf } from "./again.js";
import { classLabel } from "./classes.js";
import { withDoubts } from "./doubts.js";
import { referenceOf } from "./names.js";

// A larger file is left to the workers, so that it holds up no other request.
const MOST_BYTES_AT_ONCE = 2 ** 20;
const PREVIEW = { rows: 5, columns: 20 };
const MOST_ERRORS = 5;
const MOST_SCORES = 10;

function options({ task, classes, params, origin }, doubts) {
  const figure = params.probability ? "probabilities" : "scores";
  const isUseful = task !== "regression" && !(classes?.length > MOST_SCORES);
  const include = [isUseful && figure, ...doubts, origin && "unfamiliar"];
  return { keep: ["*"], bad_rows: "report", include: include.filter(Boolean) };
}

// Both ways give {total, first, notices, request}: the last fetches the CSV.

async function atOnce({ model, address }, chosen, reading) {
  // A copy, so that what is downloaded is what was reported on, even if the file changes.
  const file = new File([await chosen.arrayBuffer()], chosen.name);
  const [request, reply] = await withDoubts(model, async (doubts) => {
    const query = { ...options(model, doubts), ...reading };
    const asked = { method: "POST", path: `${address}/predict`, query, file };
    return [asked, await send(asked)];
  });
  const { predictions, intervals, sets, kept = {}, errors, warnings: notices } = reply;
  const own = (name) => (name === "prediction" ? "kept_prediction" : name);
  const first = predictions.slice(0, PREVIEW.rows).map((prediction, row) => ({
    ...(intervals && { interval_low: intervals[row]?.[0], interval_high: intervals[row]?.[1] }),
    ...(sets && { set: sets[row]?.join("; ") }),
    ...Object.fromEntries(Object.entries(kept).map(([name, values]) => [own(name), values[row]])),
    prediction,
  }));
  const named = ({ row, detail }) => (/^Row /.test(detail) ? detail : `Row ${row}: ${detail}`);
  const causes = errors.slice(0, MOST_ERRORS).map((each) => ({ detail: named(each) }));
  const detail = `${counted(errors.length, "row")} could not be read; see the column \`error\`.`;
  return {
    total: predictions.length,
    first,
    notices: [...(errors.length ? [{ detail }] : []), ...causes, ...notices],
    request: { ...request, headers: { Accept: "text/csv" } },
  };
}

async function ended({ id }, tell, signal) {
  const address = path`/v1/jobs/${id}`;
  const cancel = reporting(() => send({ method: "POST", path: `${address}/cancel` }));
  const progress = busy("Waiting for a free worker…");
  tell(h("div", { class: "row waiting" }, progress, h("button", { onclick: cancel }, "Cancel")));
  for await (const job of events({ path: `${address}/events` }, signal)) {
    const { rows_done: done, rows } = job.progress;
    if (job.started_at) fill(progress, `Predicted ${count(done)} of ${counted(rows, "row")}…`);
    if (job.error) throw new Problem(job.error);
    if (job.output) return job;
    if (job.finished_at) throw new Error("It was cancelled.");
  }
  throw new Error("The connection was lost. Reload the page to go on.");
}

/** A model's last batch is noted for this tab, so that a reload finds it again. */
const noteOf = ({ address }) => `widemargin-batch ${address}`;

async function inBatch(subject, file, reading, tell) {
  const { model, address } = subject;
  const upload = uploadRequest(file, { bad_rows: "report", temporary: true, ...reading });
  const { id: dataset } = await send(upload);
  const { id } = await withDoubts(model, (doubts) => {
    const json = { dataset, ...options(model, doubts) };
    return send({ method: "POST", path: `${address}/batches`, json });
  });
  sessionStorage.setItem(noteOf(subject), JSON.stringify({ id, name: file.name }));
  return fromBatch(subject, { id }, reading, tell);
}

async function fromBatch(subject, queued, _, tell) {
  try {
    const job = await ended(queued, tell, subject.signal);
    const output = path`/v1/datasets/${job.output}`;
    const { items: first, total } = await read(`${output}/rows`, { limit: PREVIEW.rows });
    const request = { path: `${output}/file`, query: { format: "csv" } };
    return { total, first, notices: job.warnings, request, remark: note("It is kept for a day.") };
  } catch (error) {
    if (error.status < 500) sessionStorage.removeItem(noteOf(subject));
    throw error;
  }
}

function result({ model }, file, { total, first, notices, request, remark }, cure) {
  const name = `${file.name.replace(/(\.\w{1,7}){1,2}$/, "")} by ${referenceOf(model)}.csv`;
  const shown = (title, row) => (/^interval_(low|high)$/.test(title) ? number : cell)(row[title]);
  const own = Object.keys(first[0] ?? {}).filter((each) => each !== "prediction");
  const columns = [
    { title: "Prediction", value: (row) => classLabel(model, row.prediction) },
    ...own.slice(0, PREVIEW.columns).map((title) => ({ title, value: (row) => shown(title, row) })),
  ];
  const saving = slot();
  const save = () => saving.load(async () => note(`Downloaded ${await download(request, name)}.`));
  const button = h("button", { class: "primary", onclick: save }, "Download the predictions");
  return [
    h("h3", {}, `${file.name} · ${counted(total, "row")}`),
    warnings(notices, cure),
    table(`The first rows of ${file.name}`, columns, first),
    h("div", { class: "row" }, button, curlButton("score the file", () => request), saving.element),
    remark,
  ];
}

/** The option that a message names, with its value. That is asked for if the message has none. */
async function readingOption({ name, value }) {
  if (value !== undefined) return { [name]: value };
  const input = h("input", { required: true });
  const agreed = await openDialog("Read the file again", "Read again", field(READING[name], input));
  return agreed && { [name]: input.value };
}

export function scoringCard(subject) {
  const results = h("div", { class: "results" });

  function score(file, reading = {}) {
    const { element, load } = slot();
    const way = file.id ? fromBatch : file.size > MOST_BYTES_AT_ONCE ? inBatch : atOnce;

    async function cure(option) {
      if (file.id || !(option.name in READING)) return cureOf(subject)(option);
      const chosen = await readingOption(option);
      if (!chosen) return;
      element.remove();
      score(file, { ...reading, ...chosen });
    }

    results.prepend(fill(element, busy(`Reading ${file.name}…`)));
    load(async () => {
      try {
        const scored = await way(subject, file, reading, (news) => fill(element, news));
        return result(subject, file, scored, cure);
      } catch (error) {
        return [h("h3", {}, file.name), failure(error, cure)];
      }
    });
  }

  const earlier = JSON.parse(sessionStorage.getItem(noteOf(subject)));
  if (earlier) score(earlier);
  const zone = h(
    "label",
    { class: "drop-zone slim" },
    fileInput(score, { multiple: true }),
    h("strong", {}, "Drop a file of rows here, or ", h("u", {}, "choose one")),
    note("It comes back as CSV, with each row's prediction beside its own columns."),
  );
  return { element: card("Predict a file", [], zone, results), score };
}
