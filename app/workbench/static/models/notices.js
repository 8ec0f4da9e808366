// The service's warnings about a figure. Those that put it in doubt are not folded away.

import { counted } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { warnings } from "../ui/parts.js";

const GRAVE = [
  "no-better-than-baseline", "holdout-overlaps", "threshold-missed", "gives-away-target",
  "training-rows", "unseen-label", "unfamiliar-rows", "never-predicted", "category-as-gap",
  "vectors-as-text", "abstain-missed",
];
// The top of the page says these.
const UNFINISHED = ["time-limit", "stalled", "unfinished-model"];

export const unsaid = (notices) => notices.filter(({ code }) => !UNFINISHED.includes(code));

export function caveats(notices, cure) {
  const grave = notices.filter(({ code }) => GRAVE.includes(code));
  const others = unsaid(notices).filter((each) => !grave.includes(each));
  return [
    warnings(grave, cure),
    others.length > 0 && disclosure(counted(others.length, "warning"), warnings(others, cure)),
  ];
}
