// What the training form's values mean.

const NUMERIC_PARAMS = ["C", "nu", "gamma", "degree", "coef0", "epsilon", "tol"];

export const usesGamma = (kernel) => !["linear", "precomputed"].includes(kernel);

/** Whether each control that does not always apply does so now. */
export function applicable({ task, kernel, ...values }) {
  const classifies = task === "classification";
  const supervised = task !== "novelty";
  const margin = classifies ? values.margin : "soft";
  const tuning = supervised ? values.tuning : "none";
  const searches = tuning === "auto" || tuning === "grid";
  const hasC = supervised && margin === "soft";
  return {
    tuning: supervised,
    margin: classifies,
    C: hasC && !searches,
    nu: !supervised || margin === "nu",
    gamma: usesGamma(kernel) && !searches,
    Cs: hasC && tuning === "grid",
    gammas: usesGamma(kernel) && tuning === "grid",
    degree: kernel === "poly",
    coef0: kernel === "poly" || kernel === "sigmoid",
    epsilon: task === "regression",
    folds: tuning !== "none",
    classMetric: tuning !== "none" && classifies,
    regressionMetric: tuning !== "none" && !classifies,
    balanced: classifies,
    probability: classifies,
  };
}

/** A comma alone does not separate: "1,5" may be one and a half. */
function numberList(name, text) {
  const numbers = text?.trim().split(/,?\s+/).map(Number);
  if (numbers?.some((value) => !Number.isFinite(value))) {
    throw new Error(`Write the values of ${name} with spaces between them, such as 0.1 1 10.`);
  }
  return numbers;
}

function search({ tuning, Cs, gammas }) {
  if (tuning === "grid") return { C: numberList("C", Cs), gamma: numberList("gamma", gammas) };
  return tuning === "auto" ? "auto" : undefined;
}

/** `values` holds the controls that apply and are filled in. Undefined fields are not sent. */
export function jobRequest(dataset, dropped, values) {
  const numeric = (name) => (name in values ? Number(values[name]) : undefined);
  const { model, task, target, weight, scaling, kernel, solver, tuning = "none" } = values;
  const drop = [...dropped].filter((name) => name !== target && name !== weight);
  const metric = values.classMetric ?? values.regressionMetric;
  const json = {
    dataset: dataset.id,
    model,
    task,
    target,
    weight,
    drop: drop.length ? drop : undefined,
    scaling,
    params: {
      kernel,
      margin: values.margin === "hard" ? "hard" : undefined,
      ...Object.fromEntries(NUMERIC_PARAMS.map((name) => [name, numeric(name)])),
      class_weight: values.balanced && "balanced",
      probability: values.probability && true,
      solver,
    },
    validation: tuning === "none" ? undefined : { folds: numeric("folds"), metric },
    search: search(values),
    time_limit: numeric("time_limit"),
  };
  return { method: "POST", path: "/v1/jobs", json };
}
