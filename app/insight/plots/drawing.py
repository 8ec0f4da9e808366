"""From a subject to an SVG document."""

import warnings

import numpy as np
from matplotlib import style

from app.insight.plots import held_out, sections, summaries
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


def draw(name: str, subject: Subject, sample: Sample | None) -> bytes:
    """matplotlib's settings and fonts are global, so call this from one thread only."""
    with style.context(["default", STYLE]), np.errstate(all="ignore"):
        canvas = Canvas()
        if sample is None:
            held_out.paint(canvas, subject)
        else:
            canvas.notes.append(sample.note)
            _PAINTERS[subject.kind](canvas, subject, sample)
        return canvas.svg(f"A slice of {name}" if subject.is_slice else name, settings(subject))
