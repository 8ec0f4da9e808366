"""Passes over many variables, for the solvers' outer loops. See `solver.problem` for signs."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled.jit import compiled, inlined


class Iterate(NamedTuple):
    """A problem's arrays at one point. Variable v belongs to the row v >> `row_shift`."""

    targets: Floats
    ridge: Floats
    lower: Floats
    upper: Floats
    group: Ints
    row_shift: int
    beta: Floats
    scores: Floats


@inlined
def slopes_of(at: Iterate, v: int) -> tuple[float, float]:
    """The residual if v can rise, and its negative if v can fall; -inf where it cannot."""
    residual = at.targets[v] - at.scores[v >> at.row_shift] - at.ridge[v] * at.beta[v]
    up = residual if at.beta[v] < at.upper[v] else -np.inf
    down = -residual if at.beta[v] > at.lower[v] else -np.inf
    return up, down


@compiled
def steepest_slopes(at: Iterate, variables: Ints, out: Floats) -> None:
    """out[group] = the steepest slope up and down. Their sum is the group's KKT violation."""
    for group in range(len(out)):
        top = bottom = -np.inf
        for v in variables:
            if at.group[v] == group:
                up, down = slopes_of(at, v)
                top, bottom = max(top, up), max(bottom, down)
        out[group, 0], out[group, 1] = top, bottom


@inlined
def bias_and_violation(at: Iterate, first: int, last: int, group: int) -> tuple[float, float]:
    """Of a group whose variables are in that range. The bias is the mean residual of the free
    ones, or else the middle of the group's two ends, or the only end that it has."""
    top = bottom = -np.inf
    total, free = 0.0, 0
    for v in range(first, last):
        if at.group[v] == group:
            up, down = slopes_of(at, v)
            top, bottom = max(top, up), max(bottom, down)
            is_free = min(up, down) > -np.inf
            total, free = total + (up if is_free else 0.0), free + is_free
    if not free:
        total = (top if top > -np.inf else 0.0) - (bottom if bottom > -np.inf else 0.0)
        free = max(1, int(top > -np.inf) + int(bottom > -np.inf))
    return total / free, max(0.0, top + bottom)


@compiled
def survey(at: Iterate, starts: Ints, biases: Floats, violations: Floats) -> None:
    """Fill both (boundary, group) arrays. `starts` has each boundary's first variable."""
    groups = biases.shape[1]
    for boundary in range(len(biases)):
        for own in range(groups):
            biases[boundary, own], violations[boundary, own] = bias_and_violation(
                at, starts[boundary], starts[boundary + 1], boundary * groups + own
            )


@compiled
def make_up(
    beta: Floats, lower: Floats, upper: Floats, group: Ints, missing: Floats, dust: Floats
) -> None:
    """Add what each group's sum is `missing`, to within its `dust`: first to free variables, then
    to those at a bound other than 0, then to any."""
    for turn in range(3):
        for v in range(len(beta)):
            left = missing[group[v]]
            if abs(left) <= dust[group[v]]:
                continue
            if turn == 2 or (beta[v] != 0 if turn else lower[v] < beta[v] < upper[v]):
                bound = upper[v] if left > 0 else lower[v]
                fills = abs(left) >= abs(bound - beta[v]) * (1 - 1e-13)
                missing[group[v]] = left - (bound - beta[v]) if fills else 0.0
                beta[v] = bound if fills else beta[v] + left


@compiled
def steeper_than(at: Iterate, variables: Ints, floors: Floats, out: Ints) -> int:
    """List the variables with either slope at or above its group's floor. Returns how many."""
    count = 0
    for v in variables:
        up, down = slopes_of(at, v)
        out[count] = v
        count += (up >= floors[at.group[v], 0]) | (down >= floors[at.group[v], 1])
    return count


@compiled
def candidates(
    at: Iterate, variables: Ints, taken: Flags, group: int, end: int, out: Ints, slopes: Floats
) -> int:
    """List a group's variables that can rise (end 0) or fall (1), and their negated slopes."""
    count = 0
    for v in variables:
        up, down = slopes_of(at, v)
        slope = down if end else up
        out[count], slopes[count] = v, -slope
        count += (slope > -np.inf) & (at.group[v] == group) & (not taken[v])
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
