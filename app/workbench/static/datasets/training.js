// The form that queues a job on a dataset. Its state is the job's request, kept in the URL.

import { path, read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { className } from "../ui/format.js";
import { filledIn, form, offer, reveal, suggesting } from "../ui/forms.js";
import { LABELS, mentioned } from "../ui/options.js";
import { card, note, slot } from "../ui/parts.js";
import { formRoute } from "./again.js";
import { goals, promise } from "./goal.js";
import { applicable, formValues, jobRequest } from "./job-request.js";
import { keptFields } from "./kept.js";
import { modelName } from "./model-name.js";
import { preview } from "./preview.js";
import { METRICS, trainingFields } from "./training-fields.js";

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

/**
 * `asked` is a request to start from, or null. `cure` serves the buttons in its messages, and
 * `ready` throws if the dataset is not yet as the user wants it.
 */
export async function trainingCard(dataset, asked, columns, { cure, ready, signal }) {
  const [outcome, aim, kept] = [slot(cure), note(), keptFields(edited)];
  const plan = preview(checked, dataset.warnings, cure, signal);
  const naming = modelName(dataset, values);
  const element = form(
    { class: "stack training", oninput: ({ target }) => edited(target) },
    () => outcome.element.ariaBusy || outcome.load(train),
    trainingFields(dataset, await holdoutsFor(dataset, asked), naming.element),
    kept.element,
    outcome.element,
    aim,
    h("button", { class: "primary" }, "Train"),
    plan.element,
  );
  const named = [...element.querySelectorAll("[name]")];
  const controls = Object.fromEntries(named.map((control) => [control.name, control]));
  const { target, task, threshold, metric, positive, anomalous, normal } = controls;
  let check = null; // the service's last word on the request
  let isEdited = Boolean(asked);

  function values() {
    return Object.fromEntries(named.map(({ name, value }) => [name, value]));
  }

  const ownRequest = () => jobRequest(dataset, filledIn(element), columns.fields());
  const request = () => kept.addTo(ownRequest());
  const post = () => ({ method: "POST", path: "/v1/jobs", json: request() });

  /** A refusal that begins with an option is shown in that control's section. */
  function refused(error) {
    plan.element.replaceChildren();
    const control = controls[mentioned(error.message.split(":")[0])?.name];
    if (control && !control.disabled) {
      control.closest(".fields").after(outcome.element);
      reveal(control);
    }
    throw error;
  }

  async function train() {
    kept.element.after(outcome.element);
    ready();
    if (!(await naming.confirm())) return;
    remember();
    // A job that ends at once has no progress worth watching.
    const job = await send({ ...post(), headers: { Prefer: "wait=1" } }).catch(refused);
    if (signal.aborted) return;
    const done = job.model && !job.request.search;
    location.hash = done ? path`/models/${job.model}` : path`/jobs/${job.id}`;
  }

  function checked(reply) {
    check = reply;
    const others = columns.explain(reply?.choices ?? []);
    const before = JSON.stringify(request());
    adapt();
    if (JSON.stringify(request()) !== before) edited(); // a control has stopped applying
    return others;
  }

  function ask() {
    const isWhole = !element.querySelector(":is(input, select, textarea):invalid");
    plan.update(isWhole && request());
  }

  /** Until the service has said, one that keeps what is filled in. */
  function taskOfControls() {
    const { epsilon, target_scaling: log } = controls;
    const isSet = epsilon.value || log.checked || METRICS.regression.includes(metric.value);
    return isSet ? "regression" : "classification";
  }

  function offerGoals(kind) {
    const positive = className(target.value, check?.positive ?? "the rarer class");
    const name = kind === "novelty" ? "anomalies" : positive;
    goals(name).forEach(([value, text], at) => {
      const isOut = value === "abstain" ? kind === "novelty" : value && check?.classes?.length > 2;
      Object.assign(threshold.options[at], { text, hidden: isOut, disabled: isOut });
    });
    if (threshold.selectedOptions[0].disabled) threshold.value = "";
    return name;
  }

  function adapt() {
    const column = dataset.columns.find(({ name }) => name === target.value);
    target.required = task.value !== "novelty";
    const title = target.required ? LABELS.target : "Labels, if there are any";
    target.previousSibling.textContent = title;
    const labels = column?.commonest?.map(({ value }) => String(value)) ?? [];
    for (const input of [positive, anomalous, normal]) suggesting(input.parentNode, labels);
    const kind = task.value || (check?.task ?? taskOfControls());
    const [name, now] = [offerGoals(kind), { ...values(), task: kind }];
    for (const option of [...metric.options].slice(1)) {
      option.hidden = option.disabled = !METRICS[now.task].includes(option.value);
    }
    if (metric.selectedOptions[0].disabled) metric.value = "";

    // Which controls apply depends on whether text is used, and the other way round.
    const readsText = Boolean(check?.choices.some(({ choice }) => /^(text|score)$/.test(choice)));
    for (let pass = 0; pass < 2; pass++) {
      const applying = applicable(now, Boolean(columns.fields().text));
      applying.text_model ||= readsText;
      for (const [name, applies] of Object.entries(applying)) offer(controls[name], applies);
      reserveColumns();
    }
    for (const section of element.querySelectorAll("details")) {
      section.hidden = !section.querySelector("[name]:enabled");
    }
    aim.hidden = !(aim.textContent = promise(filledIn(element), name) ?? "");
    kept.addTo(ownRequest());
  }

  function reserveColumns() {
    const { weight, group } = filledIn(element);
    const [only, forgotten] = [kept.listed("columns"), kept.listed("forget") ?? []];
    const roles = new Map([
      ...forgotten.map((name) => [name, "forgotten"]),
      [only ? undefined : group, "keeps rows together"],
      [weight, "weighs the rows"],
      [target.value, target.required ? "to predict" : "labels, not learned from"],
    ]);
    const unlisted = (name) => (only && !only.includes(name) ? "not listed" : undefined);
    columns.reserve((name) => roles.get(name) ?? unlisted(name));
  }

  function remember() {
    isEdited = true;
    if (!signal.aborted) history.replaceState(null, "", `#${formRoute(request())}`);
  }

  function edited(control) {
    // What was to be predicted is an ordinary column to a model that predicts nothing.
    if (control === task && task.value === "novelty") target.value = "";
    if (control === target || control === task) check = null;
    if (control === target) {
      const { labels, epsilon, target_scaling: log } = controls;
      for (const each of [positive, anomalous, normal, labels, epsilon, log, metric]) put(each, "");
    }
    if (control === anomalous) normal.value = "";
    if (control === normal) anomalous.value = "";
    adapt();
    remember();
    ask();
    if ([target, task, controls.model].includes(control)) naming.check(true).then(remember);
  }

  function point({ name, value }) {
    if (name === "abstain") return reveal(threshold);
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
  ask();
  await naming.check(!asked);
  return {
    element: card("Train a model", curlButton("train", post), element),
    request,
    cure: point,
    isEdited: () => isEdited,
  };
}
