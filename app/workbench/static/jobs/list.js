import { path } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { count, moment, NONE } from "../ui/format.js";
import { badge, card, empty, heading, link } from "../ui/parts.js";
import { pages, table } from "../ui/tables.js";
import { elapsed, purpose, standing, tallies } from "./describe.js";

const REFRESH_MILLISECONDS = 2000;

function status(job) {
  const [name, done, all] = (job.status === "running" && tallies(job)[0]) || [];
  const tally = name && h("small", { title: name }, ` ${count(done)} of ${count(all)}`);
  return [badge(standing(job)), tally];
}

const title = ({ id, request }) => request.model ?? request.name ?? `…${id.slice(-8)}`;

const COLUMNS = [
  { title: "Job", value: (job) => link(path`/jobs/${job.id}`, title(job)) },
  { title: "Status", value: status },
  { title: "Work", value: purpose },
  { title: "Model", value: ({ model }) => (model ? link(path`/models/${model}`, model) : NONE) },
  { title: "Time", numeric: true, value: elapsed },
  { title: "Queued", value: (job) => moment(job.created_at) },
];

export function jobsView({ signal }) {
  const request = () => ({ path: "/v1/jobs" });
  let changing = false;
  const list = pages(request, 20, (jobs) => {
    changing = jobs.some((job) => !job.finished_at);
    if (jobs.length) return table("Jobs", COLUMNS, jobs);
    return empty("None yet. Open a ", link("/datasets", "dataset"), " and train on it.");
  });
  const timer = setInterval(() => changing && list.refresh(), REFRESH_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [
    heading("Jobs", "Every job ends with one model, a file of predictions, or a reason."),
    card("Newest first", curlButton("list the jobs", request), list.element),
  ];
}
