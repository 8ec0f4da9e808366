"""SMO on many small pairs of classes in one loop, in float64, over known kernel values."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled import simd
from solver.compiled.block import Copied, KernelBlock, Tile, Variables, fetch, solve_block
from solver.compiled.jit import compiled, inlined
from solver.compiled.scans import Iterate, bias_and_violation

_AIM = 0.98  # of the tolerance, so that rounding does not fail the check
_REDUCTION = 0.1  # of the violation, before a nu form's margin is measured again

# Work is counted in variables scanned, at about half a nanosecond each.
_STEP_OVERHEAD = 100
_WORK_PER_PAIR = 4_000_000  # what decomposition costs before its shrinking pays
_STEPS_PER_VARIABLE = 4  # which any pair is allowed besides
_WORK_PER_REPORT = 40_000_000


class Pairs(NamedTuple):
    """starts     (pair + 1,) each pair's first variable
    runs       (pair, 4) where its two classes are in the tile, as in `Copied`
    side       (variable,) its group, counted within its pair
    diagonal   (variable,) K(x, x)
    converged  (pair,) the outcome
    """

    starts: Ints
    runs: Ints
    side: Ints
    diagonal: Floats
    converged: Flags


class Scratch(NamedTuple):
    """Room for the largest pair, shaped as in `KernelBlock` and `Variables`."""

    matrix: Floats
    diagonal: Floats
    ready: Flags
    residuals: Floats
    barriers: Floats


@inlined
def _load(
    at: Iterate, pairs: Pairs, pair: int, tile: Tile, scratch: Scratch
) -> tuple[Variables, KernelBlock]:
    first, last, run = pairs.starts[pair], pairs.starts[pair + 1], pairs.runs[pair]
    size = last - first
    width = size + -size % simd.panel_lanes(scratch.matrix)
    for i in range(width):
        scratch.diagonal[i] = pairs.diagonal[first + i] + at.ridge[first + i] if i < size else 0.0
        scratch.residuals[i], scratch.ready[i] = 0.0, False
    scratch.barriers[:, :, :width] = -np.inf
    variables = Variables(
        at.beta[first:last],
        at.lower[first:last],
        at.upper[first:last],
        at.ridge[first:last],
        pairs.side[first:last],
        scratch.residuals[:width],
        scratch.barriers,
    )
    source = Copied(tile, run[0], run[1], run[2], run[3])
    return variables, KernelBlock(scratch.matrix, scratch.diagonal, scratch.ready, source)


@inlined
def _rescore(variables: Variables, block: KernelBlock, targets: Floats, scores: Floats) -> None:
    """Scores and residuals from β alone, free of the rounding that the steps have gathered."""
    scores[:] = 0.0
    for i, beta in enumerate(variables.beta):
        if beta != 0:
            fetch(block, i)
            row = block.matrix[i]
            for j in range(len(scores)):
                scores[j] += beta * row[j]
    for j in range(len(scores)):
        variables.residuals[j] = targets[j] - scores[j] - variables.ridge[j] * variables.beta[j]


@inlined
def _violation_and_margin(at: Iterate, pairs: Pairs, pair: int, groups: int) -> tuple[float, float]:
    first, last = pairs.starts[pair], pairs.starts[pair + 1]
    positive, violation = bias_and_violation(at, first, last, groups * pair)
    if groups == 1:
        return violation, 1.0
    negative, other = bias_and_violation(at, first, last, groups * pair + 1)
    return max(violation, other), (negative - positive) / 2


@compiled
def solve_pairs(
    at: Iterate,
    pairs: Pairs,
    tile: Tile,
    scratch: Scratch,
    curvature_floor: float,
    tol: float,
    pair: int,
    may_step: bool,
) -> tuple[int, int]:
    """Improve the feasible `at.beta` and fill `at.scores`, from `pair` on, until progress is due
    to be reported. Returns the next pair and the steps taken."""
    steps = work = 0
    groups = len(scratch.barriers)
    while pair < len(pairs.runs) and work < _WORK_PER_REPORT:
        first, last = pairs.starts[pair], pairs.starts[pair + 1]
        variables, block = _load(at, pairs, pair, tile, scratch)
        step_work = len(variables.residuals) + _STEP_OVERHEAD
        left = _STEPS_PER_VARIABLE * (last - first) + _WORK_PER_PAIR // step_work
        while True:
            _rescore(variables, block, at.targets[first:last], at.scores[first:last])
            violation, margin = _violation_and_margin(at, pairs, pair, groups)
            pairs.converged[pair] = margin > 0 and violation <= tol * margin
            if pairs.converged[pair] or left <= 0 or not may_step:
                break
            target = max(_AIM * tol * margin, _REDUCTION * violation if groups > 1 else 0.0)
            taken = solve_block(variables, block, curvature_floor, target, left)
            left = left - taken if taken else 0
            steps, work = steps + taken, work + taken * step_work
        pair += 1
    return pair, steps
