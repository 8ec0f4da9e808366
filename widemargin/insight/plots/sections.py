"""The model over two of its columns, or along one."""

from dataclasses import replace

import numpy as np
from matplotlib.patches import Patch
from scipy import ndimage

from solver.arrays import Flags, Floats, Ints
from solver.scaling import Scaler
from widemargin.insight.plots.canvas import (
    BLUE,
    DASHED,
    HEIGHT,
    INK,
    SOLID,
    THIN,
    VERMILION,
    WIDTH,
    Canvas,
    Style,
    colour,
)
from widemargin.insight.plots.sample import WORK, PlotRows
from widemargin.insight.plots.slices import Slice
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import class_names, number, plain, target_name
from widemargin.insight.scores import finite, margins, tiles

Grid = tuple[Floats, Floats]

_TINT = 0.13
_THRESHOLD: Style = SOLID | {"color": VERMILION}


def regions(canvas: Canvas, subject: Subject, sample: PlotRows) -> None:
    model, plane = subject.model, Slice(subject, sample.X)
    _keep_angles(plane, subject)
    across, up = plane.axes
    work = 2 * model.work_per_row + 100 * plane.entries
    side = int(np.clip((WORK / work) ** 0.5, 40, 200))
    grid = np.meshgrid(across.steps(side), up.steps(side))
    x, y = (each.ravel() for each in grid)
    # Scaling here serves both calls, and `predict` would scale very wide rows one at a time.
    parts, bare = [], replace(model, scaler=Scaler.identity())
    for tile in tiles(model, len(x), plane.entries):
        rows = model.scaler.apply(plane.rows(x[tile], y[tile]))
        parts.append((margins(bare, rows), bare.predict(rows).values))
    scores, predicted = (np.concatenate(each) for each in zip(*parts, strict=True))
    shape, seams = grid[0].shape, across.seams(x) | up.seams(y)
    scores = np.where(seams[:, None], np.nan, finite(scores)).reshape(*shape, -1)

    canvas.rows(across.values, up.values, sample, class_names(subject))
    if model.task == "regression":
        _heights(canvas, grid, scores[..., 0], subject)
    elif model.task == "novelty":
        _fill(canvas, grid, scores[..., 0] - model.cut, BLUE, "region-0")
        _contour(canvas, grid, [scores[..., 0] - model.cut], 0, "boundary")
        canvas.key(Patch(color=BLUE, alpha=_TINT), "predicted inside")
    else:
        _classes(canvas, grid, scores, predicted.reshape(shape), subject)
    canvas.lay("x", across)
    canvas.lay("y", up)
    canvas.notes.append(plane.note)


def _keep_angles(plane: Slice, subject: Subject) -> None:
    """Where the solver saw the user's own units, give both axes one scale if that wastes little."""
    across, up = plane.axes
    inches = (across.high - across.low) / WIDTH, (up.high - up.low) / HEIGHT
    numbers = across.column.type == up.column.type == "number"
    unscaled = not len(subject.model.scaler.scale)
    if numbers and unscaled and not subject.is_slice and max(inches) < 2 * min(inches):
        plane.axes = [across.widened(max(inches) * WIDTH), up.widened(max(inches) * HEIGHT)]


def _classes(canvas: Canvas, grid: Grid, scores: Floats, predicted: Ints, subject: Subject) -> None:
    # The winner's margin falls to 0 at its region's edge, which places the edge between grid lines.
    present, many, cut = np.unique(predicted).tolist(), len(subject.classes) > 2, subject.model.cut
    own = np.take_along_axis(scores, predicted[..., None], 2)[..., 0] if many else scores[..., 1]
    lead = np.abs(own - cut) + 1e-12
    fields = [np.where(predicted == k, lead, -lead) for k in present]
    for k, field in zip(present, fields, strict=True):
        _fill(canvas, grid, field, colour(k), f"region-{k}")
        if len(subject.classes) > 7:  # colours repeat
            _name_region(canvas, grid, predicted == k, plain(subject.labels[k]))
    _contour(canvas, grid, fields if many else [scores[..., 1]], 0, "boundary")
    _contour(canvas, grid, list(np.moveaxis(scores, 2, 0)), 1, "margin")
    if subject.model.threshold is not None:
        canvas.notes.append(f"The tint changes at the threshold, a score of {number(cut)}.")
    elif subject.model.by_probabilities and not many:
        canvas.notes.append("The tint is the more probable class, so it may cross the boundary.")


def _fill(canvas: Canvas, grid: Grid, field: Floats, tint: str, name: str) -> None:
    if np.nanmax(field) > 0:
        levels = [0, 2 * np.nanmax(field)]
        canvas.axes.contourf(*grid, field, levels, colors=tint, alpha=_TINT).set_gid(name)


def _contour(canvas: Canvas, grid: Grid, fields: list[Floats], level: int, name: str) -> None:
    style = DASHED if level else THIN if len(fields) > 3 else SOLID
    crossing = [field for field in fields if np.nanmin(field) < level < np.nanmax(field)]
    for k, field in enumerate(crossing):
        plural: Style = {f"{key}s": value for key, value in style.items()}
        canvas.axes.contour(*grid, field, [level], **plural).set_gid(f"{name}-{k}")
    if crossing:
        canvas.key_line(style, name)


def _name_region(canvas: Canvas, grid: Grid, inside: Flags, name: str) -> None:
    depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    if depth.max() >= len(depth) / 50:
        x, y = (float(each.flat[depth.argmax()]) for each in grid)
        plate = {"boxstyle": "round,pad=0.2", "color": "white", "alpha": 0.85}
        canvas.axes.text(x, y, name, ha="center", va="center", weight="bold", bbox=plate)


def _heights(canvas: Canvas, grid: Grid, predicted: Floats, subject: Subject) -> None:
    bands = canvas.axes.contourf(*grid, predicted, 10, cmap="YlOrBr", alpha=0.6)
    bar = canvas.axes.inset_axes((1.03, 0, 0.03, 0.7))
    canvas.figure.colorbar(bands, bar, label=f"predicted {target_name(subject)}")


def curve(canvas: Canvas, subject: Subject, sample: PlotRows) -> None:
    model, line, axes = subject.model, Slice(subject, sample.X), canvas.axes
    (across,) = line.axes
    x = across.steps(400)
    parts = [margins(model, line.rows(x[tile])) for tile in tiles(model, len(x), line.entries)]
    scores, heights = finite(np.concatenate(parts)), sample.y
    if model.task != "regression" or np.isnan(heights).any():
        own = finite(margins(model, sample.X))
        many = len(subject.classes) > 2
        heights = own[np.arange(len(own)), sample.y.astype(int)] if many else own[:, -1]
    canvas.rows(across.values, heights, sample, class_names(subject))

    if len(subject.classes) > 2:
        for k in range(len(subject.classes)):
            axes.plot(x, scores[:, k], color=colour(k), zorder=1)
        axes.set_ylabel("each class's score against its nearest rival")
    else:
        axes.plot(x, scores[:, -1], gid="curve", **SOLID)
        canvas.key_line(SOLID, "prediction" if model.task == "regression" else "score")
        axes.set_ylabel(target_name(subject) if model.task == "regression" else "score")
    if model.task == "regression":
        tube(canvas, x, scores[:, 0], subject)
    else:
        axes.axhline(0, **THIN)
        canvas.key_line(THIN, "boundary")
    if model.threshold is not None:
        axes.axhline(model.threshold, **_THRESHOLD)
        canvas.key_line(_THRESHOLD, "threshold")
    if subject.classes:
        for level in (-1, 1):
            axes.axhline(level, **DASHED)
        canvas.key_line(DASHED, "margin")
    canvas.lay("x", across)
    canvas.notes.append(line.note)


def tube(canvas: Canvas, x: Floats, middle: Floats, subject: Subject) -> None:
    if (half := subject.tube) is not None:
        look = {"facecolor": (INK, 0.1), "edgecolor": DASHED["color"], "linestyle": "dashed"}
        band = canvas.axes.fill_between(x, middle - half, middle + half, gid="tube", **look)
        canvas.key(band, f"tube, ±{number(half)}")
