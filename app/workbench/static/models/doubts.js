// Ranges and sets, which a model has if enough rows were held out.

const WITHOUT = ["too-few-held-out", "not-validated"];

/** `ask(include)` with the model's range or set in the list, or else with an empty one. */
export async function withDoubts({ task, validation }, ask) {
  const extra = validation && { regression: "interval", classification: "set" }[task];
  if (!extra || validation.n_rows < 9) return ask([]);
  const lacksThem = (error) => WITHOUT.includes(error.slug);
  return ask([extra]).catch((error) => (lacksThem(error) ? ask([]) : Promise.reject(error)));
}
