"""Plots of how the rows fare, which need no choice of columns."""

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from solver.arrays import Floats
from widemargin.insight.plots import canvas as look
from widemargin.insight.plots.canvas import DASHED, SOLID, THICK, THIN, Canvas, Style, role_name
from widemargin.insight.plots.sample import ROLES, PlotRows
from widemargin.insight.plots.sections import tube
from widemargin.insight.plots.slices import bounds
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import number, target_name
from widemargin.insight.scores import finite, margins

_BARS = 50
_COLOURS = {
    "on_margin": look.BLUE,
    "on_tube": look.BLUE,
    "inside_margin": look.ORANGE,
    "outside_tube": look.ORANGE,
    "on_boundary": look.PURPLE,
    "misclassified": look.VERMILION,
    "outside": look.VERMILION,
    "support_vector": look.BLUE,
    "other": "#B9DDF2",
}


def predicted(canvas: Canvas, subject: Subject, sample: PlotRows) -> None:
    values, name = finite(margins(subject.model, sample.X))[:, 0], target_name(subject)
    ends = np.array(bounds(finite(np.append(values, sample.y)), 0.06))
    canvas.rows(sample.y, values, sample, [])
    canvas.axes.plot(ends, ends, **SOLID)
    canvas.key_line(SOLID, "no error")
    tube(canvas, ends, ends, subject)
    canvas.axes.set(xlim=ends, ylim=ends, xlabel=f"actual {name}", ylabel=f"predicted {name}")


def histogram(canvas: Canvas, subject: Subject, sample: PlotRows) -> None:
    """Each task has a loss that is 0 up to an edge, and grows beyond it."""
    task, axes, scores = subject.model.task, canvas.axes, finite(margins(subject.model, sample.X))
    if task == "regression":
        edge, values = subject.tube or 0.0, finite(sample.y - scores[:, 0])
        edges, loss_name = [-edge, edge], "ε-insensitive loss"
        label = f"actual − predicted {target_name(subject)}"
    else:
        edge, loss_name = float(task == "classification"), "hinge loss"
        edges, values = [edge], scores[np.arange(len(scores)), sample.y.astype(int)]
        label = "functional margin, y f(x)" if edge else "score"
        label += ", against the nearest rival class" if len(subject.classes) > 2 else ""

    power = 1 if subject.artifact.facts.params.loss == "hinge" else 2
    loss_name = "squared " * (power - 1) + loss_name

    def loss(at: Floats) -> Floats:
        return np.maximum(0, np.abs(at) - edge if task == "regression" else edge - at) ** power

    bins = _bins(values, [*edges, *[subject.model.cut] * (task == "novelty")], edge)
    # Rows on an edge lie within `tol` to either side of it. They belong in the bar with no loss.
    half_bar = (bins[1] - bins[0]) / 2
    near = min(half_bar, subject.artifact.facts.params.tol * subject.model.target_scale)
    inwards = -np.sign(values) if task == "regression" else 1
    on_edge = np.abs(values[:, None] - edges).min(axis=1) <= near
    _bars(canvas, values + on_edge * inwards * half_bar, sample, bins)
    axes.set(xlim=bins[[0, -1]], xlabel=label, ylabel="rows")
    if task != "regression":
        axes.axvline(subject.model.cut if task == "novelty" else 0, **THIN)
        canvas.key_line(THIN, "boundary")
    if edge:
        for at in edges:
            axes.axvline(at, **DASHED)
        canvas.key_line(DASHED, f"tube, ±{number(edge)}" if task == "regression" else "margin")

    corners, losses = np.union1d(bins[[0, -1]] if power == 1 else bins, edges), axes.twinx()
    losses.plot(corners, loss(corners), clip_on=False, **THICK)
    losses.set(ylim=(0, None), ylabel=loss_name)
    mean = f"\nmean {number(loss(values).mean())}" if len(values) else ""
    canvas.key_line(THICK, loss_name + mean)
    canvas.legend_at = 1.13


def _bins(values: Floats, edges: list[float], unit: float) -> Floats:
    """They break at 0 and, where they are fine enough, at `unit`. Far outliers are left beyond."""
    marks = [-unit, *edges]
    ends = np.array(bounds(np.append(values, marks), 0.04))
    if len(values):
        low, high = np.quantile(values, [0.01, 0.99])
        reach = max(high - low, unit) / 2
        if reach > 0:
            ends = ends.clip(min(low, *marks) - reach, max(high, *marks) + reach)
    width = (ends[1] - ends[0]) / _BARS
    width = unit / round(unit / width) if unit >= width else width
    return np.asarray(np.arange(np.floor(ends[0] / width), np.ceil(ends[1] / width) + 1) * width)


def _bars(canvas: Canvas, values: Floats, sample: PlotRows, bins: Floats) -> None:
    if beyond := np.count_nonzero((values < bins[0]) | (values > bins[-1])):
        canvas.notes.append(f"The outermost bars include the rows beyond them: {beyond:,}.")
    width, below = bins[1] - bins[0], np.zeros(len(bins) - 1)
    for role in np.unique(sample.roles).tolist():
        own, name = values[sample.roles == role], ROLES[role]
        counts = np.histogram(own.clip(bins[0], bins[-1]), bins)[0]
        used = counts > 0
        hatch = "////" if name in ("misclassified", "outside") else None
        style: Style = {
            "facecolor": _COLOURS[name],
            "edgecolor": "white",
            "linewidth": 0.4,
            "hatch": hatch,
        }
        canvas.axes.bar(bins[:-1][used], counts[used], width, below[used], align="edge", **style)
        canvas.key(Patch(**style), f"{role_name(role)}: {len(own):,}")
        below += counts
    canvas.axes.set_ylim(0, 1.05 * max(1, below.max()))
    canvas.axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
