"""Bars for the columns: their overall importance, and their shares of one row's score."""

from typing import Any

import numpy as np
from matplotlib.patches import Patch

from widemargin.insight.importance import ColumnRanking
from widemargin.insight.plots.canvas import BLUE, DASHED, HEIGHT, ORANGE, SOLID, WIDTH, Canvas
from widemargin.insight.plots.slices import bounds
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import label_name, number, plain, target_name
from widemargin.insight.scores import finite
from widemargin.tables.names import counted

_MOST_BARS = 15
_BAR = 0.66  # of the room that each has
_SOURCES = {
    "training_rows": "training row",
    "support_vectors": "support vector",
    "profile": "simulated row",
}
_METHODS = {
    "shapley": "exact Shapley values",
    "sampled_shapley": "sampled Shapley values",
    "integrated_gradients": "integrated gradients",
}


def importance(canvas: Canvas, subject: Subject, ranking: ColumnRanking) -> None:
    shown = ranking.columns[:_MOST_BARS]
    sizes = [size for _, size in shown]
    _lay(canvas, [plain(name) for name, _ in shown])
    bars = canvas.axes.barh(range(len(shown)), sizes, _BAR, color=BLUE, gid="bar")
    canvas.axes.bar_label(bars, list(map(number, sizes)), padding=4, size=8.5)
    canvas.axes.set(
        xlim=(0, 1.15 * max(sizes, default=0) or 1),
        xlabel=f"mean size of the column's effect on {_score_name(subject)}",
    )
    rows = counted(ranking.n_rows, _SOURCES[ranking.computed_on])
    more = len(ranking.columns) - len(shown)
    left_out = f" It leaves out {counted(more, 'lesser column')}." if more else ""
    canvas.notes.append(f"From the {_METHODS[ranking.method]} of {rows}.{left_out}")
    canvas.notes += [notice.detail for notice in ranking.warnings]


def reasons(canvas: Canvas, subject: Subject, reply: dict[str, Any]) -> None:
    """A waterfall from the base score down to the row's. `reply` is that of /explain."""
    axes, item = canvas.axes, reply["items"][0]
    steps = _steps(item["columns"])
    values = np.array([value for _, value in steps])
    ends = finite(item["base"] + np.append(0, values.cumsum()))
    _lay(canvas, [name for name, _ in steps])
    colours = [ORANGE if value > 0 else BLUE for value in values]
    axes.barh(range(len(steps)), values, _BAR, ends[:-1], color=colours, gid="bar")
    joints = np.arange(len(steps) - 1)
    axes.vlines(ends[1:-1], joints, joints + 1, colors="#BBBBBB", linewidth=0.6, zorder=0.5)
    for at, value in enumerate(values):
        axes.annotate(
            f"{'+' if value > 0 else '−'}{number(abs(value))}",
            (ends[at : at + 2].max(), at),
            (4, 0),
            textcoords="offset points",
            va="center",
            size=8.5,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
        )
    low, high = bounds(ends, 0.05)
    axes.set(xlim=(low, high + 0.15 * (high - low)), xlabel=_score_name(subject))

    for colour, meaning in zip((ORANGE, BLUE), _directions(subject, item), strict=True):
        canvas.key(Patch(color=colour), meaning)
    base = "mean score" if item["base_row"] is None else "base row"
    start = "the mean score" if item["base_row"] is None else "the base row's score"
    for style, name, field in ((DASHED, base, "base"), (SOLID, "this row", "score")):
        axes.axvline(item[field], zorder=0.5, gid=field, **style)
        canvas.key_line(style, f"{name}: {number(item[field])}")
    canvas.notes.append(
        f"Predicted: {_prediction(subject, item['prediction'])}. The bars are "
        f"{_METHODS[item['method']]}: what each of the row's values adds to {start}."
    )
    canvas.notes += [_printable(notice["detail"]) for notice in reply["warnings"]]


def _steps(columns: list[dict[str, Any]]) -> list[tuple[str, float]]:
    """The largest values, with a text's words in its place, and then the sum of the others."""
    steps = []
    for share in columns:
        name, terms = plain(share["column"]), share.get("terms")
        steps += [(f"{name}: {plain(each['term'])}", each["value"]) for each in terms or ()]
        steps += [] if terms else [(name + _equals(share["x"]), share["value"])]
    steps = sorted((step for step in steps if step[1]), key=lambda step: -abs(step[1]))
    if len(steps) <= _MOST_BARS:
        return steps
    shown, others = steps[: _MOST_BARS - 1], steps[_MOST_BARS - 1 :]
    return [*shown, (f"{len(others):,} others", sum(value for _, value in others))]


def _equals(x: Any) -> str:
    if isinstance(x, list):
        return ""
    return " is missing" if x is None else f" = {f'{x:.10g}' if type(x) is float else plain(x)}"


def _lay(canvas: Canvas, names: list[str]) -> None:
    """The first at the top. Few bars make a low figure, and not thick bars."""
    room = max(len(names), 4)
    canvas.figure.set_size_inches(WIDTH, HEIGHT * room / _MOST_BARS)
    canvas.axes.set_yticks(range(len(names)), names, color=canvas.axes.xaxis.label.get_color())
    canvas.axes.set_ylim((len(names) + room) / 2 - 0.4, (len(names) - room) / 2 - 0.6)
    canvas.axes.tick_params(axis="y", length=0, pad=6)
    canvas.axes.locator_params("x", nbins=6)


def _score_name(subject: Subject) -> str:
    if subject.model.task != "regression":
        return "the score"
    return f"{'the log of ' * subject.model.target_log}the predicted {target_name(subject)}"


def _directions(subject: Subject, item: dict[str, Any]) -> list[str]:
    """What values above and below 0 speak for."""
    if subject.model.task == "regression":
        return ["raises it", "lowers it"]
    if subject.model.task == "novelty":
        return ["more usual", "more unusual"]
    sides = item["positive"], "the rest" if item["negative"] is None else item["negative"]
    return [f"for {label_name(subject, side)}" for side in sides]


def _prediction(subject: Subject, prediction: Any) -> str:
    if subject.model.task == "novelty":
        return "inside" if prediction == 1 else "outside"
    return label_name(subject, prediction) if subject.classes else number(prediction)


def _printable(text: str) -> str:
    return "".join(map(plain, text))
