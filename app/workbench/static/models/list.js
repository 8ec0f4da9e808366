import { path } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { count, kernelName, metricName, metricValue, moment, NONE } from "../ui/format.js";
import { badge, card, empty, heading, link } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";

function heldOut({ validation }) {
  if (!validation) return NONE;
  return `${metricValue(validation.metric, validation.mean)} ${metricName(validation.metric)}`;
}

function reference({ name, version }) {
  return link(path`/models/${name}@${version}`, `${name}@${version}`);
}

const COLUMNS = [
  { title: "Model", value: reference },
  { title: "Certificate", value: (each) => badge(each.certificate?.status ?? "none") },
  { title: "Kind", value: (each) => `${each.task} · ${kernelName(each.params.kernel)}` },
  { title: "Held out", value: heldOut },
  { title: "Support vectors", numeric: true, value: (each) => count(each.n_support) },
  { title: "Made", value: (each) => moment(each.created_at) },
];

export function modelsView() {
  const request = () => ({ path: "/v1/models" });
  const list = pages(request, 20, (models) =>
    models.length
      ? table("Models", COLUMNS, models)
      : empty("None yet. Open a ", link("/datasets", "dataset"), " and train on it."),
  );
  return [
    heading("Models", "The newest version of each. A version never changes."),
    card("Newest first", curlButton("list the models", request), list.element),
  ];
}
