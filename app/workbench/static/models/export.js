import { respond } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { field, form, select } from "../ui/forms.js";
import { card, note, slot } from "../ui/parts.js";

const FORMATS = [
  ["native", "Native, for another widemargin"],
  ["libsvm", "LIBSVM"],
  ["onnx", "ONNX"],
];

export function exportCard({ address }) {
  const outcome = slot();
  const format = select({}, FORMATS);
  const request = () => ({ path: `${address}/export`, query: { format: format.value }, save: true });

  // A plain link could not carry the API key.
  async function download() {
    const response = await respond(request());
    const [, name] = /filename="([^"]+)"/.exec(response.headers.get("Content-Disposition"));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
    return note(`Downloaded ${name}.`);
  }

  const controls = [field("Format", format), h("button", {}, "Download")];
  return card(
    "Export",
    curlButton("export", request),
    form({ class: "row controls" }, () => outcome.load(download), controls),
    outcome.element,
  );
}
