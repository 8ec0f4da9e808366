"""Passes of dual coordinate descent. `solver.smo.coordinates` states the method."""

from typing import NamedTuple

from solver.arrays import Floats, Ints
from solver.compiled.jit import compiled, inlined
from solver.compiled.points import Points, add_row, dot_row, prefetch_row
from solver.compiled.scans import Iterate


class Primal(NamedTuple):
    """The model that the passes keep in step with β.

    weights   (feature,) Xᵀβ
    biases    (group,)
    excess    (group,) Σ β - total
    lag       (heavy column,) the weight in use, less its entry in `weights`
    """

    weights: Floats
    biases: Floats
    excess: Floats
    lag: Floats


class Metric(NamedTuple):
    """How a step in one variable moves the model.

    penalty    ρ: a bias moves by this times the step
    heavy      (row, heavy column) values
    withheld   (heavy column,) the share of a step that its weight does not take at once
    curvature  (variable,) a step is the residual over this
    reach      (heavy column,) how far apart a unit of its lag can move two scores
    """

    penalty: float
    heavy: Floats
    withheld: Floats
    curvature: Floats
    reach: Floats


@inlined
def _shuffle(active: Ints, count: int, seed: int) -> None:
    """Fisher and Yates's method, on the high bits of a linear congruential generator."""
    for last in range(count - 1, 0, -1):
        seed = seed * 0x5851F42D4C957F2D + 1
        other = (((seed >> 33) & 0x7FFFFFFF) * (last + 1)) >> 31
        active[last], active[other] = active[other], active[last]


@inlined
def _pass(
    at: Iterate,
    points: Points,
    rows: Ints,
    metric: Metric,
    primal: Primal,
    active: Ints,
    spare: float,
) -> tuple[int, float]:
    """Step each variable once. Returns how many stay active, and the violation that was seen."""
    kept, up, down = 0, 0.0, 0.0
    for place, v in enumerate(active):
        prefetch_row(points, rows[active[min(place + 1, len(active) - 1)] >> at.row_shift])
        row, group, beta = v >> at.row_shift, at.group[v], at.beta[v]
        residual = at.targets[v] - primal.biases[group] - dot_row(points, rows[row], primal.weights)
        residual -= at.ridge[v] * beta
        for column in range(len(primal.lag)):
            residual -= primal.lag[column] * metric.heavy[row, column]
        moved = min(max(beta + residual / metric.curvature[v], at.lower[v]), at.upper[v])
        step = moved - beta
        if step != 0:
            up, down = max(up, residual), max(down, -residual)
            at.beta[v] = moved
            add_row(points, rows[row], step, primal.weights)
            primal.biases[group] += metric.penalty * step
            primal.excess[group] += step
            for column in range(len(primal.lag)):
                primal.lag[column] -= step * metric.withheld[column] * metric.heavy[row, column]
        if step != 0 or abs(residual) <= spare:
            active[kept] = v
            kept += 1
    return kept, up + down


@compiled
def descend(
    at: Iterate,
    points: Points,
    rows: Ints,
    metric: Metric,
    primal: Primal,
    active: Ints,
    worst: float,
    goal: float,
    spare: float,
    most_steps: int,
    seed: int,
) -> tuple[int, float, int]:
    """Pass over `active` until the violation, last seen as `worst`, is down to `goal`.

    A variable drops out once it is outside the margin by `spare` times the violation.
    Returns how many lead `active` now, their violation, and the steps taken.
    """
    count, steps = len(active), 0
    while worst > goal and steps < most_steps:
        steps += max(count, 1)
        _shuffle(active, count, seed + steps)
        count, worst = _pass(at, points, rows, metric, primal, active[:count], spare * worst)
        for group in range(len(primal.biases)):
            primal.biases[group] += metric.penalty * primal.excess[group]
            worst = max(worst, metric.penalty * abs(primal.excess[group]))
        for column in range(len(primal.lag)):
            worst = max(worst, abs(primal.lag[column]) * metric.reach[column])
            primal.lag[column] *= metric.withheld[column]
    return count, worst, steps
