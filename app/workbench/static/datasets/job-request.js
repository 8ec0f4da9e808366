// From the training form's values to a job's request, and back.

import { goalFields, goalValues, hasLevel } from "./goal.js";

const USUAL_NU = 0.1;
const PARAMS = ["C", "gamma", "degree", "coef0", "epsilon", "tol"];

/** Whether each control that does not always apply does so now. */
export function applicable({ task, search, threshold, ...values }, hasText) {
  const kernel = values.kernel || (hasText ? "linear" : "rbf");
  const [classifies, novelty] = [task === "classification", task === "novelty"];
  const scored = !novelty || Boolean(values.target && (values.anomalous || values.normal));
  const decides = scored && task !== "regression";
  const [margin, tuning] = [classifies ? values.margin : "soft", scored ? search : ""];
  const [goal, judged] = [decides ? threshold : "", scored ? values.validation : "none"];
  const chooses = Boolean(tuning) || !["", "probability", "score"].includes(goal);
  const hasC = !novelty && margin === "soft";
  const hasGamma = !["linear", "precomputed"].includes(kernel);
  const validates = judged !== "none" || chooses;
  return {
    anomalous: novelty && Boolean(values.target),
    normal: novelty && Boolean(values.target),
    search: scored,
    margin: classifies,
    C: hasC && !tuning,
    nu: novelty ? tuning !== "auto" : margin === "nu",
    gamma: hasGamma && !tuning,
    Cs: hasC && tuning === "grid",
    gammas: hasGamma && tuning === "grid",
    degree: kernel === "poly",
    coef0: kernel === "poly" || kernel === "sigmoid",
    epsilon: task === "regression",
    cells: hasGamma && margin === "soft" && !hasText,
    validation: scored,
    folds: judged === "folds" || chooses,
    holdout: judged === "share",
    holdoutDataset: judged === "dataset",
    metric: validates,
    group: validates,
    time: validates,
    positive: classifies,
    threshold: decides,
    share: hasLevel(goal),
    labels: classifies,
    text_model: hasText,
    score: goal === "score",
    false_positive: goal === "cost",
    false_negative: goal === "cost",
    class_weight: classifies,
    probability: classifies && goal !== "probability",
    target_scaling: task === "regression",
  };
}

const numberOr = (text) => (text === undefined || Number.isNaN(Number(text)) ? text : Number(text));

/** A comma alone does not separate: "1,5" may be one and a half. */
const listIn = (text) => text?.trim().split(/,?\s+/).map(numberOr);

/** A label as the target column holds it. */
function labelIn(column, text) {
  if (column?.type === "number") return numberOr(text);
  return column?.commonest?.find(({ value }) => String(value) === text)?.value ?? text;
}

/** Lines such as "M = male". */
function labelsIn(column, text) {
  const pairs = text?.trim().split(/\s*\n\s*/).map((line) => line.split(/\s*=\s*/));
  const meant = ([from, ...to]) => [from, labelIn(column, to.join("="))];
  return pairs && Object.fromEntries(pairs.map(meant));
}

/** `values` holds the controls that apply and are filled in. Undefined fields are not sent. */
export function jobRequest(dataset, values, columnFields) {
  const numeric = (name) => numberOr(values[name]);
  const { model, task, target, weight, scaling, kernel, solver, metric, group, time } = values;
  const column = dataset.columns.find(({ name }) => name === target);
  const holdout = values.holdoutDataset ?? numeric("holdout");
  const validation = { folds: numeric("folds"), holdout, metric, group, time };
  const validates = values.validation === "folds" || Object.values(validation).some(Boolean);
  const grid = { C: listIn(values.Cs), gamma: listIn(values.gammas) };
  return {
    dataset: dataset.id,
    model,
    task,
    target,
    weight,
    ...columnFields,
    scaling,
    target_scaling: values.target_scaling,
    params: {
      kernel,
      margin: values.margin === "hard" ? "hard" : undefined,
      ...Object.fromEntries(PARAMS.map((name) => [name, numeric(name)])),
      nu: numeric("nu") ?? (values.margin === "nu" ? USUAL_NU : undefined),
      class_weight: values.class_weight,
      probability: Boolean(values.probability || values.threshold === "probability") || undefined,
      cells: values.cells,
      solver,
    },
    positive: labelIn(column, values.positive ?? values.anomalous),
    normal: labelIn(column, values.normal),
    labels: labelsIn(column, values.labels),
    text_model: values.text_model === "false" ? false : values.text_model,
    ...goalFields(values),
    validation: validates ? validation : values.validation && false,
    search: values.search === "grid" ? grid : values.search,
    warm_start: values.warm_start,
    time_limit: numeric("time_limit"),
  };
}

function judgedBy(validation) {
  if (!validation) return validation === false ? "none" : undefined;
  return { number: "share", string: "dataset" }[typeof validation.holdout] ?? "folds";
}

/** The values that a request gives to the controls. The others keep those that they start with. */
export function formValues(dataset, request) {
  const { task, params, validation, search, positive, normal } = request;
  const unlabelled = task === "novelty" && (positive ?? normal ?? null) === null;
  const grid = search && search !== "auto";
  const judged = judgedBy(validation);
  return {
    ...request,
    ...params,
    ...validation,
    model: request.model ?? "",
    task,
    target: request.target ?? (unlabelled ? "" : dataset.default_target),
    [task === "novelty" ? "anomalous" : "positive"]: positive,
    margin: params?.nu && (task ?? "classification") === "classification" ? "nu" : params?.margin,
    search: grid ? "grid" : search,
    ...(grid && { Cs: search.C?.join(" ") ?? "", gammas: search.gamma?.join(" ") ?? "" }),
    validation: judged,
    folds: validation ? (validation.folds ?? "") : undefined,
    holdout: judged === "share" ? validation.holdout : undefined,
    holdoutDataset: judged === "dataset" ? validation.holdout : undefined,
    labels: Object.entries(request.labels ?? {}).map((each) => each.join(" = ")).join("\n"),
    ...goalValues(request),
  };
}
