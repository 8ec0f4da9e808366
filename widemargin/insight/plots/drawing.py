"""From a subject to an SVG document."""

import warnings
from typing import Any

import numpy as np
from matplotlib import style

from widemargin.insight.importance import ColumnRanking
from widemargin.insight.plots import columns, distance, held_out, sections, summaries
from widemargin.insight.plots.canvas import STYLE, Canvas
from widemargin.insight.plots.sample import PlotRows
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import settings

# The viewer's fonts draw the text, so ours need not have every script.
warnings.filterwarnings("ignore", "Glyph .* missing from font")

_PAINTERS = {
    "regions": sections.regions,
    "curve": sections.curve,
    "margins": summaries.histogram,
    "predicted": summaries.predicted,
}


def draw(
    name: str, subject: Subject, shown: PlotRows | ColumnRanking | dict[str, Any] | None
) -> bytes:
    """matplotlib's settings and fonts are global, so call this from one thread only."""
    with style.context(["default", STYLE]), np.errstate(all="ignore"):
        canvas = Canvas()
        if shown is None:
            (distance if subject.kind == "distance" else held_out).paint(canvas, subject)
        elif isinstance(shown, PlotRows):
            canvas.notes.append(shown.note)
            _PAINTERS[subject.kind](canvas, subject, shown)
        elif isinstance(shown, ColumnRanking):
            columns.importance(canvas, subject, shown)
        else:
            columns.reasons(canvas, subject, shown)
        return canvas.svg(f"A slice of {name}" if subject.is_slice else name, settings(subject))
