"""Second-order SMO on one working set (Fan, Chen and Lin, 2005). See `solver.problem` for signs."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from solver.arrays import Flags, Floats, Ints, Reals
from solver.compiled import simd
from solver.compiled.jit import OPTIONS, compiled, inlined
from solver.compiled.kernel import Formula, Panels, panel_matrix
from solver.compiled.points import Points

_STEPS_PER_LOOK = 8  # at the violation, which takes a scan of its own
_STEPS_PER_TURN = 32  # with two equality constraints, the groups take turns


class Computed(NamedTuple):
    """A source of kernel rows: these `rows` of `points`, against the same rows as `panels`."""

    formula: Formula
    points: Points
    rows: Ints
    panels: Panels


class Tile(NamedTuple):
    """The kernel values within a `first` set of rows, within a `second`, and (first, second)."""

    first: Floats
    second: Floats
    across: Floats


class Copied(NamedTuple):
    """A source of kernel rows: a run of a tile's first rows, then a run of its second."""

    tile: Tile
    first_start: int
    first_count: int
    second_start: int
    second_count: int


class KernelBlock(NamedTuple):
    """The kernel matrix of a working set. A row comes from `source` when it is first needed.

    `matrix` is (size, width) and `diagonal` is (width,), the width padded to whole panels.
    The solver's caller adds the variables' ridge to `diagonal` alone.
    """

    matrix: Reals
    diagonal: Reals
    ready: Flags
    source: Computed | Copied


class Variables(NamedTuple):
    """A working set. `residuals` is (width,). `barriers` is scratch, (group, 2, width) of -inf."""

    beta: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    group: Ints
    residuals: Reals
    barriers: Reals


def _compute_row(source: Any, i: int, matrix: Reals) -> None:
    rows, out = source.rows[i : i + 1], matrix[i : i + 1]
    panel_matrix(source.formula, source.points, rows, source.panels, out)


@inlined
def _copy(values: Any, out: Reals) -> None:
    """numba's own slice assignment may allocate."""
    for at in range(len(values)):
        out[at] = values[at]


def _copy_row(source: Any, i: int, matrix: Reals) -> None:
    tile, a, count_a, b, count_b = source
    left, right = matrix[i], matrix[i, count_a:]
    if i < count_a:
        _copy(tile.first[a + i, a : a + count_a], left)
        _copy(tile.across[a + i, b : b + count_b], right)
    else:
        _copy(tile.across[a : a + count_a, b + i - count_a], left)
        _copy(tile.second[b + i - count_a, b : b + count_b], right)
    right[count_b : count_b + -(count_a + count_b) % simd.panel_lanes(matrix)] = 0


def _fill_row(source: Computed | Copied, i: int, matrix: Reals) -> None:
    """Stands for one of the two functions above, chosen at compile time by the source's type."""
    raise NotImplementedError


@overload(_fill_row, jit_options=OPTIONS)  # type: ignore[untyped-decorator]
def _choose_fill(source: Any, i: int, matrix: Reals) -> Any:
    return {Computed: _compute_row, Copied: _copy_row}[source.instance_class]


@inlined
def fetch(block: KernelBlock, i: int) -> None:
    if not block.ready[i]:
        _fill_row(block.source, i, block.matrix)
        block.ready[i] = True


@inlined
def _set_barriers(variables: Variables, i: int) -> None:
    """Adding a barrier, 0 or -inf, hides a variable that cannot rise (0) or fall (1)."""
    group, beta = variables.group[i], variables.beta[i]
    variables.barriers[group, 0, i] = 0.0 if beta < variables.upper[i] else -np.inf
    variables.barriers[group, 1, i] = 0.0 if beta > variables.lower[i] else -np.inf


@inlined
def _strip_of(best: Any, starts: Any) -> tuple[int, Any]:
    """Given each lane's best and the panel that held it: the winner's first index, and its value.

    The scans keep no index for each value, which would double their work. The winner is one of
    the few in that lane of that panel.
    """
    value = simd.largest(best)
    return int(
        simd.largest(simd.if_greater(value, best, 0.0, starts + simd.lane_numbers(best)))
    ), value


@inlined
def _shift_and_pick(
    variables: Variables, matrix: Reals, group: int, i: int, j: int, step: float
) -> tuple[int, Any]:
    """Apply the last step to the residuals, and find the largest that can rise."""
    residuals, barriers, raised, lowered = (
        variables.residuals,
        variables.barriers[group, 0],
        matrix[i],
        matrix[j],
    )
    strip, panel = simd.strip_lanes(residuals), simd.panel_lanes(residuals)
    best = nothing = simd.filled(simd.load_strip(residuals, 0), -np.inf)
    start = where = simd.filled(best, 0.0)
    for first in range(0, len(residuals), panel):
        local = nothing
        for offset in range(0, panel, strip):
            at = first + offset
            change = simd.load_strip(raised, at) - simd.load_strip(lowered, at)
            residual = simd.load_strip(residuals, at) - change * step
            simd.store(residuals, at, residual)
            local = simd.maximum(residual + simd.load_strip(barriers, at), local)
        where, best = simd.if_greater(local, best, start, where), simd.maximum(local, best)
        start = start + panel
    first, top = _strip_of(best, where)
    winner = first
    for offset in range(0, panel, strip):
        winner = (
            first + offset
            if residuals[first + offset] + barriers[first + offset] == top
            else winner
        )
    return winner, top


@inlined
def _pick_partner(
    variables: Variables, block: KernelBlock, group: int, i: int, curvature_floor: float
) -> int:
    """The variable whose fall against i gains about the most: gap² / curvature."""
    residuals, barriers, shared = variables.residuals, variables.barriers[group, 1], block.matrix[i]
    strip, panel = simd.strip_lanes(residuals), simd.panel_lanes(residuals)
    top, own = residuals[i], block.diagonal[i] + curvature_floor
    best = start = where = nothing = simd.filled(simd.load_strip(residuals, 0), 0.0)
    for first in range(0, len(residuals), panel):
        local = nothing
        for offset in range(0, panel, strip):
            at = first + offset
            gap = top - simd.load_strip(residuals, at) + simd.load_strip(barriers, at)
            curvature = (
                simd.load_strip(block.diagonal, at) + own - simd.load_strip(shared, at) * 2.0
            )
            gain = gap * simd.absolute(gap) * simd.rough_reciprocal(simd.absolute(curvature))
            local = simd.maximum(gain, local)
        where, best = simd.if_greater(local, best, start, where), simd.maximum(local, best)
        start = start + panel
    first, winner, most = _strip_of(best, where)[0], -1, 0.0
    for at in range(first, first + panel, strip):
        gap = top - residuals[at] + barriers[at]
        gain = gap * abs(gap) / abs(block.diagonal[at] + own - 2.0 * shared[at])
        winner, most = (at, gain) if gain > most else (winner, most)
    return winner


@inlined
def _lowest(variables: Variables, group: int) -> Any:
    """The least residual that can fall."""
    residuals, barriers = variables.residuals, variables.barriers[group, 1]
    negated = simd.filled(simd.load_strip(residuals, 0), -np.inf)
    for at in range(0, len(residuals), simd.strip_lanes(residuals)):
        negated = simd.maximum(
            simd.load_strip(barriers, at) - simd.load_strip(residuals, at), negated
        )
    return -simd.largest(negated)


@inlined
def _step(
    variables: Variables, block: KernelBlock, i: int, j: int, curvature_floor: float
) -> float:
    """Raise i and lower j by the best amount. A clipped variable lands exactly on its bound."""
    beta, upper, lower = variables.beta, variables.upper[i], variables.lower[j]
    curvature = max(
        block.diagonal[i] + block.diagonal[j] - 2.0 * block.matrix[i, j], curvature_floor
    )
    rise, fall = upper - beta[i], beta[j] - lower
    step = min((variables.residuals[i] - variables.residuals[j]) / curvature, rise, fall)
    dust = 1e-14 * (abs(beta[i]) + abs(beta[j]))  # what rounding leaves of two equal rooms
    beta[i] = upper if step >= rise - dust else beta[i] + step
    beta[j] = lower if step >= fall - dust else beta[j] - step
    variables.residuals[i] -= step * variables.ridge[i]
    variables.residuals[j] += step * variables.ridge[j]
    _set_barriers(variables, i)
    _set_barriers(variables, j)
    return float(step)


@compiled
def solve_block(
    variables: Variables, block: KernelBlock, curvature_floor: float, target: float, max_steps: int
) -> int:
    """Step until no group's violation is above `target`. Returns the number of steps."""
    for i in range(len(variables.beta)):
        _set_barriers(variables, i)
    groups = len(variables.barriers)
    fetch(block, 0)  # the first pass of a turn reads this row, with a step of 0
    steps = group = settled = 0
    while settled < groups and steps < max_steps:
        settled += 1
        turn_end = min(max_steps, steps + _STEPS_PER_TURN) if groups > 1 else max_steps
        i, j, step = 0, 0, 0.0
        while True:
            i, top = _shift_and_pick(variables, block.matrix, group, i, j, step)
            if steps == turn_end:
                break
            is_due = step == 0 or steps % _STEPS_PER_LOOK == 0
            if is_due and not top - _lowest(variables, group) > target:
                break
            if not top > -np.inf:
                break
            fetch(block, i)
            j = _pick_partner(variables, block, group, i, curvature_floor)
            if j < 0:
                break
            fetch(block, j)
            step = _step(variables, block, i, j, curvature_floor)
            steps += 1
            settled = 0
        group = (group + 1) % groups
    return steps
