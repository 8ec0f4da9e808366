// The public API. A request is plain data, so that it can be sent or written out for curl:
// {method, path, query, headers, json, file, save}.

import { askForKey, currentKey } from "./key.js";

// Advice on routes and headers is for programs. The page has its own controls.
const FOR_PROGRAMS = /\b(GET|POST|PUT|DELETE) \/|`Authorization/;

function forPeople(detail = "") {
  const sentences = detail.split(/(?<=\.) (?=[A-Z])/);
  return sentences.filter((each, at) => !at || !FOR_PROGRAMS.test(each)).join(" ");
}

export class Problem extends Error {
  constructor(problem) {
    super(forPeople(problem.detail));
    this.slug = problem.type?.split(/[/:#]/).at(-1);
    this.title = problem.title;
    this.status = problem.status;
    this.rows = problem.rows;
    this.comparison = problem.comparison;
  }
}

/** A template tag that keeps each value within one segment of the path. */
export function path(parts, ...values) {
  const segment = (value) => encodeURIComponent(value).replaceAll("%40", "@");
  return String.raw(parts, ...values.map(segment));
}

export function address({ path, query = {} }) {
  const url = new URL(`.${path}`, location.href); // under any prefix that the page has
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== "") url.searchParams.append(name, value);
    }
  }
  return url.href;
}

/** A browser reads a file only as it was when chosen, and `fetch` would blame the network. */
function checkUnchanged(file) {
  return file.slice(0, 1).arrayBuffer().catch(() => {
    const detail = `${file.name} has changed since it was chosen, or is no file. Choose it again.`;
    throw new Problem({ title: "The file cannot be read", detail });
  });
}

/** The successful response. Anything else is thrown as a Problem. */
export async function respond(request, signal) {
  const { method, json, file } = request;
  const key = currentKey();
  const headers = { ...request.headers };
  if (key) headers.Authorization = `Bearer ${key}`;
  if (json) headers["Content-Type"] = "application/json";
  if (file) headers["Content-Type"] = "application/octet-stream";
  if (file) await checkUnchanged(file);
  const body = file ?? JSON.stringify(json);
  const response = await fetch(address(request), { method, headers, body, signal }).catch(() => {
    const detail = "Check that it is running and can be reached, then try again.";
    throw new Problem({ title: "The service did not answer", detail });
  });
  if (response.ok) return response;
  if (response.status === 401 && (key !== currentKey() || (await askForKey(Boolean(key))))) {
    return respond(request, signal);
  }
  // A proxy in between may answer with a page of its own.
  const plain = { title: `HTTP ${response.status}`, detail: response.statusText };
  throw new Problem(await response.json().catch(() => plain));
}

export async function send(request, signal) {
  const response = await respond(request, signal);
  return response.status === 204 ? null : response.json();
}

export function read(path, query) {
  return send({ path, query });
}

/** The data of each server-sent event. EventSource cannot send a key. */
export async function* events(request, signal) {
  const response = await respond(request, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (unfinished + part.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
    }
  }
}
