import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { fileInput } from "../ui/files.js";
import { metricValue, moment, NONE } from "../ui/format.js";
import { card, empty, heading, link } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { fitBadge } from "./certificate.js";
import { importModel } from "./importing.js";
import { kindOf, referenceOf, routeOf } from "./names.js";
import { heldOut } from "./versions.js";

function baseline({ validation }) {
  const { metric, baseline = null } = validation ?? {};
  return baseline === null ? NONE : metricValue(metric, baseline);
}

function aliases({ name, all_aliases: held }) {
  const tag = ([alias, version]) => {
    const text = h("span", { class: "badge active" }, `@${alias} is ${version}`);
    return [link(routeOf({ name, version }), text), " "];
  };
  return Object.keys(held).length ? Object.entries(held).map(tag) : NONE;
}

const COLUMNS = [
  { title: "Model", value: (each) => link(routeOf(each), referenceOf(each)) },
  { title: "Aliases", value: aliases },
  { title: "Fit", value: fitBadge },
  { title: "Held out", value: heldOut },
  { title: "Baseline", value: baseline },
  { title: "Kind", value: (each) => `${each.task} · ${kindOf(each)}` },
  { title: "Made", value: (each) => moment(each.created_at) },
];

export function modelsView() {
  const request = () => ({ path: "/v1/models" });
  const list = pages(request, 20, (models) =>
    models.length
      ? table("Models", COLUMNS, models)
      : empty("None yet. Train on a ", link("/datasets", "dataset"), ", or import a model's file."),
  );
  const importing = h("label", { class: "button" }, fileInput(importModel), "Import a model");
  return [
    heading("Models", "The newest version of each. A version never changes.", importing),
    card("Newest first", curlButton("list the models", request), list.element),
  ];
}
