// What models and aliases are called.

import { path } from "../api/requests.js";
import { kernelName } from "../ui/format.js";

export const NAME_PATTERN = String.raw`[A-Za-z0-9][A-Za-z0-9._\-]{0,99}`;
export const NAME_RULE = "Letters and digits, with . _ or - between them.";

export const referenceOf = ({ name, version }) => `${name}@${version}`;

export const routeOf = (model) => path`/models/${referenceOf(model)}`;

export const kindOf = ({ scaling, params }) =>
  scaling === "learned" ? "learned distance" : `${kernelName(params.kernel)} kernel`;
