// Choosing a dataset, and asking the service something about it.

import { read, send } from "../api/requests.js";
import { METRICS } from "../datasets/training-fields.js";
import { uploadRequest } from "../datasets/upload.js";
import { curlButton } from "../ui/actions.js";
import { fill, h } from "../ui/dom.js";
import { fileInput } from "../ui/files.js";
import { counted, metricName, moment } from "../ui/format.js";
import { field, form, select } from "../ui/forms.js";
import { busy, card, empty, link, note, slot } from "../ui/parts.js";

/** Pairs of an id and a text that no other dataset has, for a select. */
export async function datasetOptions({ origin }) {
  const { items } = await read("/v1/datasets", { limit: 1000, max_columns: 0 });
  return items.map(({ id, name, n_rows: rows, created_at: made }) => {
    const repeated = items.some((other) => other.name === name && other.id !== id);
    const trained = origin?.datasets.some((each) => each.id === id);
    const title = repeated ? `${name} (${id.slice(-6)})` : name;
    const parts = [title, counted(rows, "row"), repeated && moment(made)];
    return [id, [...parts, trained && "trained on"].filter(Boolean).join(" · ")];
  });
}

export function datasetSelect(options) {
  return select({ required: true }, [["", "Choose a dataset"], ...options]);
}

export const noDatasets = () => empty(link("/datasets", "Upload a dataset"), " first.");

/** A form above its answer, which is cleared as soon as the form asks something else. */
export function question(controls, action, answer) {
  const outcome = slot();
  function ask() {
    fill(outcome.element, busy("Working on it…"));
    outcome.load(answer);
  }
  const attributes = { class: "row controls", oninput: () => outcome.load(() => null) };
  return [form(attributes, ask, controls, h("button", {}, action)), outcome.element];
}

/** `request(id)` asks about a dataset, and `answer(request, name)` gives what is to be shown. */
export function datasetCard(options, topic) {
  const { title, about, action, purpose, controls, request, answer } = topic;
  const [chooser, uploading] = [datasetSelect(options), slot()];

  async function take(file) {
    const { id, n_rows: rows } = await send(uploadRequest(file, { temporary: true }));
    chooser.append(new Option(`${file.name} · ${counted(rows, "row")}`, id, true, true));
    chooser.form.requestSubmit();
  }

  const input = fileInput((file) => uploading.load(() => take(file)));
  const another = h("label", { class: "button" }, input, "Use a new file");
  const current = () => request(chooser.value);
  const ask = () => answer(current(), chooser.selectedOptions[0].text);
  const asking = question([field("Dataset", chooser), another, controls], action, ask);
  return card(title, curlButton(purpose, current), note(about), asking, uploading.element);
}

export function metricSelect({ task }) {
  const named = METRICS[task].map((each) => [each, metricName(each)]);
  return select({}, [["", "The usual one"], ...named]);
}
