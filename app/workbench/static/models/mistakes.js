// The held-out rows that were most surely predicted wrong, with their values from the dataset.

import { path, read } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { fixed, number, percent } from "../ui/format.js";
import { card, empty, note } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { answer, classLabel } from "./classes.js";
import { explainColumn, valueColumn, valueColumns } from "./rows.js";

const ID_WORDS = ["id", "uid", "uuid", "guid", "identifier"];

function isId({ name }) {
  const words = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return words.some((word) => ID_WORDS.includes(word.toLowerCase()));
}

/** The datasets that the rows count through, or none if one of them is no longer here. */
async function sources({ origin }) {
  const records = origin?.holdout ? [origin.holdout] : (origin?.datasets ?? []);
  const reading = records.map(({ id }) => read(path`/v1/datasets/${id}`));
  return Promise.all(reading).catch((error) => (error.status === 404 ? [] : Promise.reject(error)));
}

async function valuesOf(row, datasets) {
  for (const { id, n_rows: rows } of datasets) {
    const query = { offset: row, limit: 1 };
    if (row < rows) return (await read(path`/v1/datasets/${id}/rows`, query)).items[0];
    row -= rows;
  }
}

function whoseAnswer(model, { row, label, prediction, fold }) {
  const [said, truth] = [prediction, label].map((each) => answer(model, each));
  return (
    fold !== null &&
    `A model that had not seen row ${row} said ${said}. This is the served model, which was ` +
      `trained on that row with the answer ${truth}, so it may say otherwise.`
  );
}

function columns(subject, [dataset]) {
  const { model } = subject;
  const own = dataset?.columns.filter(({ name }) => name !== (model.target ?? "y")) ?? [];
  const id = own.find(isId);
  const sureness = model.params.probability
    ? { title: "Probability", value: (each) => percent(each.probability) }
    : { title: "Score", value: (each) => fixed(each.score) };
  const error = { title: "Error", value: (each) => fixed(each.prediction - each.label) };
  const regression = model.task === "regression";
  const countsVotes = model.classes?.length > 2 && !model.params.probability;
  const answers = (title, key) => ({
    title,
    numeric: regression,
    value: (each) => (regression ? number(each[key]) : classLabel(model, each[key])),
  });
  return [
    { title: "Row", numeric: true, value: (each) => each.row },
    id && valueColumn(id),
    answers(regression ? "Actual" : "Label", "label"),
    answers("Predicted", "prediction"),
    !countsVotes && { ...(regression ? error : sureness), numeric: true },
    dataset && explainColumn(subject, (each) => whoseAnswer(model, each)),
    ...valueColumns(own.filter((each) => each !== id)),
  ];
}

export function mistakesCard(subject) {
  const { model, address } = subject;
  const title = model.task === "regression" ? "Largest errors" : "Likely mislabelled";
  const request = () => ({ path: `${address}/held-out`, query: { sort: "wrong", mistakes: true } });
  let found;
  const list = pages(request, 10, async (mistakes) => {
    if (!mistakes.length) return empty("Every held-out row was predicted rightly.");
    const datasets = await (found ??= sources(model));
    const whole = async (each) => {
      const { [model.target ?? "y"]: _, ...x } = (await valuesOf(each.row, datasets)) ?? {};
      return { ...each, x };
    };
    return [
      table(title, columns(subject, datasets), await Promise.all(mistakes.map(whole))),
      !datasets.length && note("Their dataset is not here, so their values cannot be shown."),
    ];
  });
  return card(
    title,
    curlButton("list the held-out mistakes", request),
    note("Held-out rows that it got wrong, the worst first. Rows count from 0."),
    list.element,
  );
}
