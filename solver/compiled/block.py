"""Second-order SMO on one working set (Fan, Chen and Lin, 2005). See `solver.problem` for signs."""

from typing import Any, NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Ints, Reals
from solver.compiled import simd
from solver.compiled.jit import compiled, inlined
from solver.compiled.kernel import Formula, Panels, panel_matrix
from solver.compiled.points import Points

_STEPS_PER_TURN = 32  # with two equality constraints, the groups take turns


class KernelBlock(NamedTuple):
    """The kernel matrix of a working set. A row is computed when it is first needed.

    `matrix` is (size, width) and `diagonal` is (width,), the width padded to whole panels.
    """

    matrix: Reals
    diagonal: Reals
    ready: Flags
    formula: Formula
    points: Points
    rows: Ints
    panels: Panels


class Variables(NamedTuple):
    """A working set. `residuals` is (width,). `barriers` is scratch, (group, 2, width) of -inf."""

    beta: Floats
    lower: Floats
    upper: Floats
    group: Ints
    residuals: Reals
    barriers: Reals


@inlined
def _fetch(block: KernelBlock, i: int) -> None:
    if not block.ready[i]:
        rows, out = block.rows[i : i + 1], block.matrix[i : i + 1]
        panel_matrix(block.formula, block.points, rows, block.panels, out)
        block.ready[i] = True


@inlined
def _set_barriers(variables: Variables, i: int) -> None:
    """Adding a barrier, 0 or -inf, hides a variable that cannot rise (0) or fall (1)."""
    group, beta = variables.group[i], variables.beta[i]
    variables.barriers[group, 0, i] = 0.0 if beta < variables.upper[i] else -np.inf
    variables.barriers[group, 1, i] = 0.0 if beta > variables.lower[i] else -np.inf


@inlined
def _winner(best: Any, starts: Any) -> tuple[int, Any]:
    """The index and value of the largest, given each lane's best and the strip that held it."""
    value = simd.largest(best)
    return int(
        simd.largest(simd.if_greater(value, best, 0.0, starts + simd.lane_numbers(best)))
    ), value


@inlined
def _shift_and_pick(
    variables: Variables, matrix: Reals, group: int, i: int, j: int, step: float
) -> tuple[int, Any]:
    """Apply the last step to the residuals, and find the largest that can rise."""
    residuals, width = variables.residuals, matrix.shape[1]
    lanes = simd.strip_lanes(residuals)
    best = simd.filled(simd.load_strip(residuals, 0), -np.inf)
    start = where = simd.filled(best, 0.0)
    for at in range(0, width, lanes):
        change = simd.load_strip(matrix, i * width + at) - simd.load_strip(matrix, j * width + at)
        residual = simd.load_strip(residuals, at) - change * step
        simd.store(residuals, at, residual)
        candidate = residual + simd.load_strip(variables.barriers, 2 * group * width + at)
        where = simd.if_greater(candidate, best, start, where)
        best = simd.maximum(candidate, best)
        start = start + lanes
    return _winner(best, where)


@inlined
def _pick_partner(
    variables: Variables, block: KernelBlock, group: int, i: int, flattest: float
) -> tuple[int, Any]:
    """The variable whose fall against i gains most, and the group's violation."""
    residuals, width = variables.residuals, block.matrix.shape[1]
    lanes = simd.strip_lanes(residuals)
    top, own = residuals[i], block.diagonal[i]
    best = widest = start = where = simd.filled(simd.load_strip(residuals, 0), 0.0)
    for at in range(0, width, lanes):
        barrier = simd.load_strip(variables.barriers, (2 * group + 1) * width + at)
        gap = simd.maximum(top - simd.load_strip(residuals, at) + barrier, 0.0)
        shared = simd.load_strip(block.matrix, i * width + at)
        curvature = simd.load_strip(block.diagonal, at) + own - shared * 2.0
        gain = gap * gap / simd.maximum(curvature, flattest)
        where = simd.if_greater(gain, best, start, where)
        best = simd.maximum(gain, best)
        widest = simd.maximum(gap, widest)
        start = start + lanes
    return _winner(best, where)[0], simd.largest(widest)


@inlined
def _step(variables: Variables, block: KernelBlock, i: int, j: int, flattest: float) -> float:
    """Raise i and lower j by the best amount. A clipped variable lands exactly on its bound."""
    beta, upper, lower = variables.beta, variables.upper[i], variables.lower[j]
    curvature = max(block.diagonal[i] + block.diagonal[j] - 2.0 * block.matrix[i, j], flattest)
    rise, fall = upper - beta[i], beta[j] - lower
    step = min((variables.residuals[i] - variables.residuals[j]) / curvature, rise, fall)
    dust = 1e-14 * (abs(beta[i]) + abs(beta[j]))  # what rounding leaves of two equal rooms
    beta[i] = upper if step >= rise - dust else beta[i] + step
    beta[j] = lower if step >= fall - dust else beta[j] - step
    _set_barriers(variables, i)
    _set_barriers(variables, j)
    return float(step)


@compiled
def solve_block(
    variables: Variables, block: KernelBlock, flattest: float, target: float, max_steps: int
) -> int:
    """Step until no group's violation is above `target`. Returns the number of steps."""
    for i in range(len(variables.beta)):
        _set_barriers(variables, i)
    groups = len(variables.barriers)
    _fetch(block, 0)  # the first pass of a turn reads this row, with a step of 0
    steps = group = settled = 0
    while settled < groups and steps < max_steps:
        settled += 1
        turn_end = min(max_steps, steps + _STEPS_PER_TURN) if groups > 1 else max_steps
        i, j, step = 0, 0, 0.0
        while True:
            i, top = _shift_and_pick(variables, block.matrix, group, i, j, step)
            if steps == turn_end or not top > -np.inf:
                break
            _fetch(block, i)
            j, violation = _pick_partner(variables, block, group, i, flattest)
            if not violation > target or j >= len(variables.beta):
                break
            _fetch(block, j)
            step = _step(variables, block, i, j, flattest)
            steps += 1
            settled = 0
        group = (group + 1) % groups
    return steps
