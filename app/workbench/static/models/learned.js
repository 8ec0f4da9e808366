// What the model learned: which columns matter, where along them, and by which words.

import { send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { counted, fixed, words } from "../ui/format.js";
import { card, note, slot } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { meterColumn } from "./bars.js";
import { classLabel } from "./classes.js";
import { picture } from "./plot.js";

const [MOST_WEIGHTS, MOST_WORDS] = [1000, 15];

function importanceCard({ address }) {
  const request = { path: `${address}/importance`, query: { limit: 10 } };
  const body = slot();
  body.show(async () => {
    const { items, total, n_rows: rows, computed_on: source } = await send(request);
    const columns = [
      { title: "Column", value: (each) => each.column },
      meterColumn((each) => each.importance / (items[0].importance || 1)),
      { title: "Importance", numeric: true, value: (each) => fixed(each.importance) },
    ];
    const over = counted(rows, words(source).slice(0, -1));
    const part = total > items.length && ` These are the first ${items.length} of ${total}.`;
    const meaning = `How far each column moves the score, on average over ${over}.`;
    return [note(meaning, part), table("Importance by column", columns, items)];
  });
  return card("Importance", curlButton("rank the columns", () => request), body.element);
}

function curvesCard({ address, signal }) {
  const request = { path: `${address}/plot.svg`, query: { kind: "distance" } };
  const plot = picture(signal);
  plot.draw(request, "Plot of each column's learned curve");
  return card(
    "Curves",
    curlButton("draw the curves", () => ({ ...request, save: true })),
    note(
      "Where a curve is steep, a small change in that column makes two rows unlike each other.",
      " A taller bar sets its category further from the others.",
    ),
    plot.element,
  );
}

function wordsCard({ model, address }) {
  const [request, body] = [{ path: `${address}/weights`, query: { limit: MOST_WEIGHTS } }, slot()];
  const isPair = model.classes.length === 2;
  const side = ({ weight, boundary }) => model.classes[isPair ? Number(weight > 0) : boundary];
  const tells = ({ term, weight }) => term && !/[…(]/.test(term) && (isPair || weight > 0);
  const columns = [
    { title: "Words", value: (each) => each.term },
    { title: "Speak for", value: (each) => classLabel(model, side(each)) },
    { title: "Weight", numeric: true, value: (each) => fixed(Math.abs(each.weight)) },
  ];
  body.show(async () => {
    const { items } = await send(request);
    return table("Words by weight", columns, items.filter(tells).slice(0, MOST_WORDS));
  });
  return card("Telling words", curlButton("list the weights", () => request), body.element);
}

export function learnedTab(subject) {
  const { distance, text, transforms, classes, params } = subject.model;
  const hasSides = classes?.length === 2 || params.multiclass === "ovr";
  const hasTerms = text?.some((name) => !transforms?.[name]);
  const hasWords = hasTerms && params.kernel === "linear" && hasSides;
  return [
    (subject.inputs.length > 1 || !hasWords) && importanceCard(subject),
    hasWords && wordsCard(subject),
    distance && curvesCard(subject),
  ];
}
