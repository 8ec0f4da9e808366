// What a good answer means, in the user's terms: a threshold or `abstain` in the request.

const WITH_LEVEL = ["recall", "precision", "probability", "abstain"];

/** The options of its control. `name` is the class that matters, if there are two. */
export function goals(name) {
  const forTwo = [
    ["recall", `Find most of ${name}`],
    ["precision", `Be right when it says ${name}`],
    ["best", "Balance those two (F1)"],
    ["cost", "Make mistakes cost least"],
    ["probability", `Say ${name} from a probability`],
    ["score", `Say ${name} from a score`],
  ];
  return [["", "Be right as often as possible"], ...forTwo, ["abstain", "Answer only when sure"]];
}

export const hasLevel = (goal) => WITH_LEVEL.includes(goal);

export function promise({ threshold: goal, share }, name) {
  return {
    recall: `It will aim to find at least ${share}% of ${name}.`,
    precision: `When it says ${name}, it will aim to be right at least ${share}% of the time.`,
    abstain: `It will answer only the rows on which it is right ${share}% of the time.`,
  }[goal];
}

const scaled = (value, factor) => Number((value * factor).toPrecision(12));

export function goalFields({ threshold: goal, ...values }) {
  const level = scaled(values.share, 0.01);
  if (goal === "abstain") return { abstain: { accuracy: level } };
  const cost = ["false_positive", "false_negative"].map((name) => [name, Number(values[name])]);
  const others = { best: "f1", cost: Object.fromEntries(cost), score: Number(values.score) };
  return { threshold: goal && { [goal]: others[goal] ?? level } };
}

export function goalValues({ threshold, abstain }) {
  const [goal, level] = abstain
    ? ["abstain", abstain.accuracy]
    : (Object.entries(threshold ?? {})[0] ?? []);
  return {
    ...threshold?.cost,
    threshold: goal,
    share: hasLevel(goal) ? scaled(level, 100) : undefined,
    score: goal === "score" ? level : undefined,
  };
}
