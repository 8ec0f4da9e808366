"""Passes over many variables, for the solvers' outer loops. See `solver.problem` for signs."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled.jit import compiled, inlined


class Iterate(NamedTuple):
    """A problem's arrays at one point. Variable v belongs to the row v >> `row_shift`."""

    targets: Floats
    lower: Floats
    upper: Floats
    group: Ints
    row_shift: int
    beta: Floats
    scores: Floats


@inlined
def _pulls(at: Iterate, v: int) -> tuple[float, float]:
    """The residual if v can rise, and its negative if v can fall; -inf where it cannot."""
    residual = at.targets[v] - at.scores[v >> at.row_shift]
    up = residual if at.beta[v] < at.upper[v] else -np.inf
    down = -residual if at.beta[v] > at.lower[v] else -np.inf
    return up, down


@compiled
def strongest_pulls(at: Iterate, variables: Ints, out: Floats) -> None:
    """out[group] = the strongest pull up and down. Their sum is the group's KKT violation."""
    for group in range(len(out)):
        top = bottom = -np.inf
        for v in variables:
            if at.group[v] == group:
                up, down = _pulls(at, v)
                top, bottom = max(top, up), max(bottom, down)
        out[group, 0], out[group, 1] = top, bottom


@compiled
def pulled_beyond(at: Iterate, variables: Ints, floors: Floats, out: Ints) -> int:
    """List the variables with either pull at or above its group's floor. Returns how many."""
    count = 0
    for v in variables:
        up, down = _pulls(at, v)
        out[count] = v
        count += (up >= floors[at.group[v], 0]) | (down >= floors[at.group[v], 1])
    return count


@compiled
def candidates(
    at: Iterate, variables: Ints, taken: Flags, group: int, end: int, out: Ints, pulls: Floats
) -> int:
    """List a group's variables that can rise (end 0) or fall (1), and their negated pulls."""
    count = 0
    for v in variables:
        up, down = _pulls(at, v)
        pull = down if end else up
        out[count], pulls[count] = v, -pull
        count += (pull > -np.inf) & (at.group[v] == group) & (not taken[v])
    return count


@compiled
def clipped_slope(
    start: Floats, direction: Floats, lower: Floats, upper: Floats, step: float
) -> tuple[float, float]:
    """g(step) = direction · clip(start - step × direction), and its derivative negated."""
    value = curvature = 0.0
    for v in range(len(start)):
        unclipped = start[v] - step * direction[v]
        clipped = min(max(unclipped, lower[v]), upper[v])
        value += direction[v] * clipped
        curvature += direction[v] * direction[v] * (clipped == unclipped)
    return value, curvature
