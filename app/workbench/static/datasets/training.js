// The form that queues a job on a dataset. Its state is the job's request, kept in the URL.

import { path, read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { filledIn, form, offer, reveal, suggesting } from "../ui/forms.js";
import { mentioned } from "../ui/options.js";
import { card, note, slot } from "../ui/parts.js";
import { formRoute } from "./again.js";
import { applicable, formValues, jobRequest } from "./job-request.js";
import { keptFields } from "./kept.js";
import { modelName } from "./model-name.js";
import { METRICS, trainingFields } from "./training-fields.js";

const MOST_ROWS_TO_FOLD = 20_000;

/** Only to offer the likely controls: the service decides the task. */
function likelyTask({ type, min, max }) {
  const fewWhole = Number.isInteger(min) && Number.isInteger(max) && max - min <= 26;
  return type === "number" && !fewWhole ? "regression" : "classification";
}

/** Folds cost a fit each and a holdout none. */
function likelyJudge({ n_rows: rows }) {
  if (rows < 4) return "none";
  return rows > MOST_ROWS_TO_FOLD ? "share" : "folds";
}

function verdict({ validation, folds = 5, holdout }) {
  return {
    folds: `It will be judged by cross-validation, in ${folds} folds.`,
    share: `It will be judged on ${Math.round(100 * holdout)}% of the rows, held out.`,
    dataset: "It will be judged on another dataset.",
    none: "It will not be judged on rows that it has not seen.",
  }[validation] ?? "To judge it, name a column of labels, and one label.";
}

/** A value that a control cannot hold leaves it empty. */
function put(control, value) {
  if (control.type === "checkbox") control.checked = String(value) === control.value;
  else control.value = value;
  if (control.selectedIndex < 0) control.selectedIndex = 0;
}

async function holdoutsFor(dataset, asked) {
  const { items } = await read("/v1/datasets", { max_columns: 0, limit: 100 });
  const [others, id] = [items.filter((each) => each.id !== dataset.id), asked?.validation?.holdout];
  const unlisted = typeof id === "string" && !others.some((each) => each.id === id);
  return unlisted ? [{ id }, ...others] : others;
}

/** `asked` is a request to start from, or null. `cure` serves the buttons in its messages. */
export async function trainingCard(dataset, asked, columns, cure, signal) {
  const [outcome, plan, kept] = [slot(cure), note(), keptFields(edited)];
  const naming = modelName(dataset, values);
  const element = form(
    { class: "stack training", oninput: ({ target }) => edited(target) },
    () => outcome.element.ariaBusy || outcome.load(train),
    trainingFields(dataset, await holdoutsFor(dataset, asked), naming.element),
    kept.element,
    outcome.element,
    h("button", { class: "primary" }, "Train"),
    plan,
  );
  const named = [...element.querySelectorAll("[name]")];
  const controls = Object.fromEntries(named.map((control) => [control.name, control]));
  const { target, task, validation, metric, positive, anomalous, normal } = controls;
  const chosen = new Set(); // by the user, and so no longer guessed
  let isEdited = Boolean(asked);

  function values() {
    return Object.fromEntries(named.map(({ name, value }) => [name, value]));
  }

  const ownRequest = () => jobRequest(dataset, filledIn(element), columns.fields());
  const request = () => kept.addTo(ownRequest());
  const post = () => ({ method: "POST", path: "/v1/jobs", json: request() });

  /** A refusal that begins with an option is shown in that control's section. */
  function refused(error) {
    const control = controls[mentioned(error.message.split(":")[0])?.name];
    if (control && !control.disabled) {
      control.closest(".fields").after(outcome.element);
      reveal(control);
    }
    throw error;
  }

  async function train() {
    kept.element.after(outcome.element);
    if (!(await naming.confirm())) return;
    remember();
    // A job that ends at once has no progress worth watching.
    const job = await send({ ...post(), headers: { Prefer: "wait=1" } }).catch(refused);
    if (signal.aborted) return;
    const done = job.model && !job.request.search;
    location.hash = done ? path`/models/${job.model}` : path`/jobs/${job.id}`;
  }

  function adapt() {
    const column = dataset.columns.find(({ name }) => name === target.value);
    if (!chosen.has(validation)) validation.value = likelyJudge(dataset);
    target.required = task.value !== "novelty";
    target.previousSibling.textContent = target.required ? "Target" : "Labels, if there are any";
    const labels = column?.commonest?.map(({ value }) => String(value)) ?? [];
    for (const input of [positive, anomalous, normal]) suggesting(input.parentNode, labels);
    const now = { ...values(), task: task.value || likelyTask(column ?? {}) };
    for (const option of [...metric.options].slice(1)) {
      option.hidden = option.disabled = !METRICS[now.task].includes(option.value);
    }
    if (metric.selectedOptions[0].disabled) metric.value = "";

    // Which controls apply depends on whether text is used, and the other way round.
    for (let pass = 0; pass < 2; pass++) {
      const applying = applicable(now, Boolean(columns.fields().text));
      for (const [name, applies] of Object.entries(applying)) offer(controls[name], applies);
      reserveColumns();
    }
    for (const section of element.querySelectorAll("details")) {
      section.hidden = !section.querySelector("[name]:enabled");
    }
    plan.textContent = verdict(filledIn(element));
    kept.addTo(ownRequest());
  }

  function reserveColumns() {
    const { weight, group } = filledIn(element);
    const [only, forgotten] = [kept.listed("columns"), kept.listed("forget") ?? []];
    const taken = [target.value, weight, ...forgotten, ...(only ? [] : [group])];
    columns.reserve((name) => taken.includes(name) || Boolean(only && !only.includes(name)));
  }

  function remember() {
    isEdited = true;
    if (!signal.aborted) history.replaceState(null, "", `#${formRoute(request())}`);
  }

  function edited(control) {
    chosen.add(control);
    if (control === target) positive.value = anomalous.value = normal.value = "";
    if (control === anomalous) normal.value = "";
    if (control === normal) anomalous.value = "";
    adapt();
    remember();
    if ([target, task, controls.model].includes(control)) naming.check(true).then(remember);
  }

  function point({ name, value }) {
    const inTable = columns.element.querySelector(`[name="${CSS.escape(name)}"]:enabled`);
    const control = controls[name] ?? inTable ?? columns.element.querySelector(":enabled");
    if (value !== undefined && control === controls[name]) {
      if (name === "holdout") point({ name: "validation", value: "share" });
      put(control, value);
      edited(control);
      outcome.element.replaceChildren();
    }
    reveal(name === "positive" && positive.disabled ? anomalous : control);
  }

  function start(given) {
    const usual = values();
    for (const [name, value] of Object.entries(formValues(dataset, given))) {
      if (Object.hasOwn(controls, name) && (value ?? null) !== null) put(controls[name], value);
    }
    const scored = task.value !== "novelty" || anomalous.value || normal.value;
    if (scored && "validation" in given && validation.value !== likelyJudge(dataset)) chosen.add(validation);
    naming.adopt();
    adapt();
    kept.keep(given, ownRequest());
    adapt();
    for (const [name, control] of Object.entries(controls)) {
      const differs = control.type === "checkbox" ? control.checked : control.value !== usual[name];
      const section = control.closest("details");
      if (section && differs && !control.disabled) section.open = true;
    }
  }

  columns.element.addEventListener("input", () => edited());
  adapt();
  if (asked) start(asked);
  await naming.check(!asked);
  return {
    element: card("Train a model", curlButton("train", post), element),
    request,
    cure: point,
    isEdited: () => isEdited,
  };
}
