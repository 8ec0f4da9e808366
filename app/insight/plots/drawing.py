"""From a subject to an SVG document."""

import warnings
from typing import Any

import numpy as np
from matplotlib import style

from app.insight.importance import Ranking
from app.insight.plots import columns, held_out, sections, summaries
from app.insight.plots.canvas import STYLE, Canvas
from app.insight.plots.sample import Sample
from app.insight.plots.subject import Subject
from app.insight.plots.text import settings

# The viewer's fonts draw the text, so ours need not have every script.
warnings.filterwarnings("ignore", "Glyph .* missing from font")

_PAINTERS = {
    "regions": sections.regions,
    "curve": sections.curve,
    "margins": summaries.histogram,
    "predicted": summaries.predicted,
}


def draw(name: str, subject: Subject, shown: Sample | Ranking | dict[str, Any] | None) -> bytes:
    """matplotlib's settings and fonts are global, so call this from one thread only."""
    with style.context(["default", STYLE]), np.errstate(all="ignore"):
        canvas = Canvas()
        if shown is None:
            held_out.paint(canvas, subject)
        elif isinstance(shown, Sample):
            canvas.notes.append(shown.note)
            _PAINTERS[subject.kind](canvas, subject, shown)
        elif isinstance(shown, Ranking):
            columns.importance(canvas, subject, shown)
        else:
            columns.reasons(canvas, subject, shown)
        return canvas.svg(f"A slice of {name}" if subject.is_slice else name, settings(subject))
