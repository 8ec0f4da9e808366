// Adding, moving and removing points, by pointer and by keyboard.

import { set } from "../ui/dom.js";
import { FIELD, placed } from "./sets.js";
import { MOST_POINTS } from "./state.js";

const REACH = 0.12;
const SNAP = 0.02; // a little more than a pixel, so that a round number can be hit
const STRIDE = 0.1;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const INSTRUCTIONS =
  "The field of points. Arrow keys move the cursor. Enter adds or removes a point, " +
  "and Shift with Enter adds one of the other class.";

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** `points()` and `label()` give what is current. `change(points, settled)` hears of each edit. */
export function allowEditing({ element, showCursor }, points, label, change) {
  let cursor = placed(FIELD.width / 2, 2);
  let drag = null;

  function pointAt(place) {
    const near = points().filter((point) => distance(point, place) <= REACH);
    return near.sort((a, b) => distance(a, place) - distance(b, place))[0];
  }

  function toggle(place, other) {
    const found = pointAt(place);
    if (found) return change(points().filter((point) => point !== found), true);
    if (points().length >= MOST_POINTS) return;
    change([...points(), { ...place, label: other ? -label() : label() }], true);
  }

  function placeOf({ clientX, clientY }) {
    const { left, bottom, width, height } = element.getBoundingClientRect();
    const [across, up] = [(clientX - left) / width, (bottom - clientY) / height];
    const snapped = (value) => SNAP * Math.round(value / SNAP);
    return placed(snapped(across * FIELD.width), snapped(up * FIELD.height));
  }

  function onpointerdown(event) {
    const start = placeOf(event);
    const at = points().indexOf(pointAt(start));
    drag = at < 0 || event.button ? null : { at, start, moved: false };
    if (drag) element.setPointerCapture(event.pointerId);
  }

  function onpointermove(event) {
    if (!drag || !element.hasPointerCapture(event.pointerId)) return;
    const place = placeOf(event);
    drag.moved ||= distance(place, drag.start) > REACH / 2;
    if (!drag.moved) return;
    change(points().with(drag.at, { ...place, label: points()[drag.at].label }), false);
  }

  function onkeydown(event) {
    if (Object.hasOwn(ARROWS, event.key)) {
      const [right, up] = ARROWS[event.key];
      showCursor((cursor = placed(cursor.x + right * STRIDE, cursor.y + up * STRIDE)));
    } else if (event.key === "Enter" || event.key === " ") {
      toggle(cursor, event.shiftKey);
    } else {
      return;
    }
    event.preventDefault();
  }

  showCursor(cursor);
  set(element, {
    tabindex: 0,
    role: "application",
    "aria-label": INSTRUCTIONS,
    onpointerdown,
    onpointermove,
    onkeydown,
    onlostpointercapture: () => drag?.moved && change(points(), true),
    onclick: (event) => drag?.moved || toggle(placeOf(event), event.shiftKey),
  });
}
