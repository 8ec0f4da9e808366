"""The learned distance, in a small panel for each of the columns that count most in it."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from widemargin.insight.plots.canvas import BLUE, Canvas
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import plain
from widemargin.tables.names import counted

_ACROSS, _DOWN, _MOST_LEVELS = 3, 3, 6


def paint(canvas: Canvas, subject: Subject) -> None:
    recipe, shares = subject.artifact.recipe, subject.artifact.facts.distance or {}
    places = {column.name: k for k, column in enumerate(recipe.columns)}
    shown = [name for name in shares if name in places][: _ACROSS * _DOWN]
    canvas.axes.set(frame_on=False, xticks=[], yticks=[])
    axes = None
    for at, name in enumerate(shown):
        down, across = divmod(at, _ACROSS)
        box = (across + 0.1) / _ACROSS, 1 - (down + 0.78) / _DOWN, 0.86 / _ACROSS, 0.62 / _DOWN
        axes = canvas.axes.inset_axes(box, sharey=axes)
        axes.set_title(f"{plain(name, 20)}: {shares[name]:.0%}", size=9, loc="left", pad=3)
        axes.tick_params(labelsize=7.5, labelleft=not across)
        axes.yaxis.set_major_locator(MaxNLocator(3))
        _panel(axes, subject, places[name])
    more = len(shares) - len(shown)
    canvas.notes.append(
        "Two rows are as far apart as the heights of their numbers differ, plus both bars where "
        "their categories differ. The titles give each column's share of the distance."
        + (f" It leaves out {counted(more, 'lesser column')}." if more else "")
    )


def _panel(axes: Any, subject: Subject, place: int) -> None:
    recipe, scaler = subject.artifact.recipe, subject.model.scaler
    assert scaler.curves is not None
    column = recipe.columns[place]
    features = range(*recipe.starts[place : place + 2]) if recipe.inputs else [place]
    if column.type == "category":
        weights = 1 / scaler.scale[features]
        top = np.argsort(-weights, kind="stable")[:_MOST_LEVELS].tolist()
        axes.bar(range(len(top)), weights[top], color=BLUE, gid="bar")
        labels = [plain(column.feature(j), 8) for j in top]
        axes.set_xticks(range(len(top)), labels, rotation=30 * (len(top) > 3))
        return
    for j in features[: max(1, len(features) - column.marks_gaps)]:
        knots, heights = scaler.curves.of(j)
        axes.plot(knots, heights - heights[:1], marker=".", markersize=3, gid="curve")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    if transform := column.describe().transform:
        axes.text(0.03, 0.85, f"by its {transform}", size=7.5, transform=axes.transAxes)
