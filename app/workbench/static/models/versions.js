// All the versions of a name, and which of two is better.

import { path, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { counted, metricName, metricRange, metricValue, moment, NONE } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, facts, link, note, slot } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { cureOf } from "./again.js";
import { aliasesCard, aliasTags } from "./aliases.js";
import { fitBadge } from "./certificate.js";
import { datasetCard, datasetOptions, metricSelect } from "./datasets.js";
import { routeOf } from "./names.js";
import { caveats } from "./notices.js";

export function heldOut({ validation }) {
  if (!validation) return NONE;
  const { metric, mean } = validation;
  return `${metricValue(metric, mean)} ${metricName(metric)}`;
}

function interval({ validation }) {
  return validation?.interval ? metricRange(validation.metric, validation.interval) : NONE;
}

function trainedOn({ origin, n_rows: rows }) {
  // Rows that came with a job have no name but their id.
  const names = origin?.datasets.filter(({ id, name }) => name !== id).map(({ name }) => name);
  return [names?.join(", "), rows && counted(rows, "row")].filter(Boolean).join(" · ") || NONE;
}

function versionsTable({ model }, versions) {
  const name = (each) =>
    each.version === model.version
      ? h("strong", {}, `Version ${each.version}`)
      : link(`${routeOf(each)}?tab=versions`, `Version ${each.version}`);
  const columns = [
    { title: "Version", value: name },
    { title: "Aliases", value: (each) => (each.aliases.length ? aliasTags(each) : NONE) },
    { title: "Held out", value: heldOut },
    { title: "95% interval", value: interval },
    { title: "Trained on", value: trainedOn },
    { title: "Fit", value: fitBadge },
    { title: "Made", value: (each) => moment(each.created_at) },
  ];
  return table("Versions", columns, versions);
}

function comparison(found, name) {
  const { models, metric, scores, difference, interval, better } = found;
  const value = (score) => metricValue(metric, score);
  const pairs = [
    ...models.map((each, at) => [`${each}, ${metricName(metric)}`, value(scores[at])]),
    ["Difference", value(difference)],
    ["Its 95% interval", metricRange(metric, interval)],
  ];
  const verdict = better ? `${better} is better` : "Neither is clearly better";
  const title = found.training_score ? "Training scores" : verdict;
  return [h("h3", {}, `${title} on ${name}`), facts(pairs, "figures")];
}

function compareCard(subject, versions, options) {
  const { model } = subject;
  const others = versions.filter((each) => each.version !== model.version);
  const rival = others.find((each) => each.aliases.length) ?? others[0];
  const numbers = versions.map((each) => each.version);
  const inOrder = [rival.version, model.version].sort((a, b) => a - b);
  const pair = inOrder.map((chosen) => select({}, numbers, chosen));
  const metric = metricSelect(model);
  const scoreBy = field("Score by", metric);
  return datasetCard(options, {
    title: "Compare",
    about: "Held-out scores may be of different rows. This uses the same ones, new to both.",
    action: "Compare",
    purpose: "compare two versions",
    controls: [field("From version", pair[0]), field("To version", pair[1]), scoreBy],
    request: (dataset) => ({
      method: "POST",
      path: "/v1/comparisons",
      json: {
        models: pair.map(({ value }) => `${model.name}@${value}`),
        dataset,
        metric: metric.value || undefined,
      },
    }),
    async answer(request, name) {
      const reply = await send(request);
      const cure = cureOf(subject, request.json.dataset);
      return [comparison(reply, name), caveats(reply.warnings, cure)];
    },
  });
}

export async function versionsTab(subject) {
  const { model } = subject;
  const request = { path: path`/v1/models/${model.name}/versions`, query: { limit: 1000 } };
  const [{ items }, options] = await Promise.all([send(request), datasetOptions(model)]);
  const list = slot();
  list.load(() => versionsTable(subject, items));

  /** After an alias has moved. */
  async function refresh() {
    const { items } = await send(request);
    list.load(() => versionsTable(subject, items));
    subject.showAliases(items.find((each) => each.version === model.version));
    return items;
  }

  const about = note(`The bare name ${model.name} always means the newest.`);
  return [
    card("Versions", curlButton("list the versions", () => request), about, list.element),
    items.length > 1 && compareCard(subject, items, options),
    aliasesCard(subject, items, options, refresh),
  ];
}
