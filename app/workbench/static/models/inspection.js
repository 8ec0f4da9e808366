// What the model is made of.

import { read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { counted, fixed, words } from "../ui/format.js";
import { card, note, slot } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { meterColumn } from "./bars.js";
import { certificateCard } from "./certificate.js";
import { plotCard } from "./plot.js";
import { supportCard } from "./support.js";

function importanceCard({ address }) {
  const request = { path: `${address}/importance`, query: { limit: 10 } };
  const body = slot();
  body.load(async () => {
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

export async function inspectionTab(subject) {
  const { model, address, inputs } = subject;
  const { items: boundaries } = await read(`${address}/boundaries`, { limit: 1000 });
  if (!model.inspectable) {
    const cure = "To see its plots and support vectors, export the original with its rows.";
    const absent = card("Training rows", note(`This model came without them. ${cure}`));
    return h("div", { class: "cards" }, absent, certificateCard(subject, boundaries));
  }
  const ranked = inputs.length > 1 && model.params.kernel !== "precomputed";
  const figures = [plotCard(subject, boundaries), ranked && importanceCard(subject)];
  const certificate = certificateCard(subject, boundaries);
  return [
    h("div", { class: "split unequal" }, h("div", { class: "cards" }, figures), certificate),
    supportCard(subject, boundaries),
  ];
}
