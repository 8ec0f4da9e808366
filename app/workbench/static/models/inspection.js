// What the model is made of.

import { read } from "../api/requests.js";
import { h } from "../ui/dom.js";
import { card, note } from "../ui/parts.js";
import { certificateCard } from "./certificate.js";
import { plotCard } from "./plot.js";
import { supportCard } from "./support.js";

export async function inspectionTab(subject) {
  const { model, address } = subject;
  const { items: boundaries } = await read(`${address}/boundaries`, { limit: 1000 });
  if (!model.inspectable) {
    const cure = "To see its plots and support vectors, export the original with its rows.";
    const absent = card("Training rows", note(`This model came without them. ${cure}`));
    return h("div", { class: "cards" }, absent, certificateCard(subject, boundaries));
  }
  const certificate = certificateCard(subject, boundaries);
  return [
    h("div", { class: "split unequal" }, plotCard(subject, boundaries), certificate),
    supportCard(subject, boundaries),
  ];
}
