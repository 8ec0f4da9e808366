"""Plots of a model's held-out predictions."""

from collections.abc import Iterator

import numpy as np

from solver.arrays import Floats
from widemargin.insight.plots.canvas import BLUE, DASHED, INK, SOLID, Canvas, Style, colour
from widemargin.insight.plots.subject import MOST_CLASSES, Subject
from widemargin.insight.plots.text import number, plain, target_name
from widemargin.insight.scores import finite
from widemargin.model.inspection import held_out_of
from widemargin.quality.metrics import Focus, Ranking, Scorer
from widemargin.quality.outcomes import NO_FOLD, Outcomes
from widemargin.tables.names import counted

_MOST_POINTS = 1500
_BINS = 10
_DOT: Style = {"marker": "o", "linestyle": "none", "markersize": 7, "markeredgecolor": INK}
_UNIT = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}


def paint(canvas: Canvas, subject: Subject) -> None:
    found = held_out_of(subject.artifact).outcomes
    source = (
        "the holdout" if found.folds[0] == NO_FOLD else "the folds, each by a model of other rows"
    )
    canvas.notes.append(f"Predictions for the {counted(len(found.rows), 'row')} of {source}.")
    _PAINTERS[subject.kind](canvas, subject, found)


def _classes(canvas: Canvas, subject: Subject, found: Outcomes) -> Iterator[tuple[int, str, Style]]:
    """The positive class or else each, with its name and its line."""
    positive, labels = subject.artifact.focus.positive, held_out_of(subject.artifact).labels
    shown = np.unique(found.truth[found.truth < found.classes]).tolist()
    if positive is not None:
        shown = [positive] if positive in shown else []
    elif len(shown) > MOST_CLASSES:
        canvas.notes.append(f"Shows the first {MOST_CLASSES} classes.")
    for place, label in enumerate(shown[:MOST_CLASSES]):
        name = "anomalies" if subject.model.task == "novelty" else plain(labels[label])
        dashes = ("solid", "dotted", "dashdot")[place // 7 % 3]
        yield label, name, SOLID | {"color": colour(place), "linestyle": dashes}


def _curves(canvas: Canvas, subject: Subject, found: Outcomes) -> None:
    """Each threshold's recall against its precision, or against its share of false alarms."""
    roc, axes = subject.kind == "roc", canvas.axes
    metric, title = ("roc_auc", "AUC") if roc else ("average_precision", "average precision")

    def point(hits: Floats, alarms: Floats, positives: float, negatives: float) -> Floats:
        recall = hits / positives
        return np.array([alarms / negatives, recall] if roc else [recall, hits / (hits + alarms)])

    for label, name, style in _classes(canvas, subject, found):
        own, flagged = found.truth == label, found.weights * (found.predicted == label)
        hits, alarms = Ranking(found.ranking(label), own).flagged(found.weights)
        line = point(hits, alarms, hits[-1], alarms[-1])
        line = np.column_stack([[0, 0 if roc else line[1, 0]], line])
        kept = np.unique(np.linspace(0, line.shape[1] - 1, _MOST_POINTS).round().astype(int))
        axes.plot(
            *line[:, kept],
            drawstyle="default" if roc else "steps-pre",
            gid=f"curve-{label}",
            **style,
        )
        axes.plot(
            *point(flagged @ own, flagged @ ~own, hits[-1], alarms[-1]),
            color=style["color"],
            **_DOT,
        )
        canvas.key_line(style, f"{name}: {title} {Scorer(found, Focus(label)).score(metric):.3f}")
    canvas.key_line(_DOT | {"color": "#AAAAAA"}, "the model's decision")
    if roc:
        axes.plot([0, 1], [0, 1], **DASHED)
    elif (positive := subject.artifact.focus.positive) is not None:
        axes.axhline(np.average(found.truth == positive, weights=found.weights).item(), **DASHED)
    if roc or subject.artifact.focus.positive is not None:
        canvas.key_line(DASHED, "guessing")
    labels = ("false positive rate", "recall") if roc else ("recall", "precision")
    axes.set(xlabel=labels[0], ylabel=labels[1], **_UNIT)


def _calibration(canvas: Canvas, subject: Subject, found: Outcomes) -> None:
    assert found.probabilities is not None
    for label, name, style in _classes(canvas, subject, found):
        chances = found.probabilities[:, label]
        # Bins of equal numbers of rows: with a rare class, equal widths would leave most empty.
        bins = np.searchsorted(np.quantile(chances, np.arange(1, _BINS) / _BINS), chances)
        sizes, claimed, seen = (
            np.bincount(bins, found.weights * each) for each in (1, chances, found.truth == label)
        )
        style |= {"marker": "o", "markersize": 4}
        used = sizes > 0
        canvas.axes.plot(
            claimed[used] / sizes[used], seen[used] / sizes[used], gid=f"curve-{label}", **style
        )
        canvas.key_line(style, name)
    canvas.axes.plot([0, 1], [0, 1], **DASHED)
    canvas.key_line(DASHED, "true to its word")
    canvas.axes.set(xlabel="predicted probability", ylabel="share of rows in the class", **_UNIT)
    canvas.notes.append("Each point is a tenth of the rows.")


def _residuals(canvas: Canvas, subject: Subject, found: Outcomes) -> None:
    rmse, name = Scorer(found, Focus()).score("rmse"), target_name(subject)
    if len(found.rows) > _MOST_POINTS:
        found = found.take(np.random.default_rng(0).choice(len(found.rows), _MOST_POINTS, False))
        canvas.notes.append(f"Shows a sample of {_MOST_POINTS:,}.")
    marks: Style = _DOT | {"color": BLUE, "markersize": 4, "markeredgewidth": 0, "alpha": 0.6}
    canvas.axes.plot(
        finite(found.predicted), finite(found.truth - found.predicted), gid="residuals", **marks
    )
    canvas.axes.axhline(0, **SOLID)
    canvas.key_line(SOLID, "no error")
    for side in (-rmse, rmse):
        canvas.axes.axhline(side, **DASHED)
    canvas.key_line(DASHED, f"RMSE, ±{number(rmse)}")
    canvas.axes.set(xlabel=f"predicted {name}", ylabel=f"actual − predicted {name}")


_PAINTERS = {
    "precision_recall": _curves,
    "roc": _curves,
    "calibration": _calibration,
    "residuals": _residuals,
}
