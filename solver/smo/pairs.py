"""Solves a stack of small pairs of classes by plain SMO, over their tile of kernel values."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.block import Tile
from solver.compiled.pairs import Pairs, Scratch, solve_pairs
from solver.kernels.columns import aligned, padded
from solver.kernels.rooms import Room
from solver.problem import Problem, Solutions, Watch

_NOISE_SHARE = 1e-3  # of the tolerance: with more rounding error than this, a check proves nothing


@dataclass(frozen=True)
class PairSolver:
    """`runs` are as in `Pairs`."""

    tile: Tile
    runs: Ints
    room: Room

    def solve(self, problem: Problem, beta: Floats, tol: float, watch: Watch) -> Solutions:
        """Improve the feasible `beta`. A pair that stalls is one for the other methods."""
        at, count, gram = problem.at(beta, np.empty(len(beta))), len(self.runs), problem.gram
        side = at.group & (problem.groups - 1)
        pairs = Pairs(problem.runs.starts, self.runs, side, gram.diagonal, np.zeros(count, bool))
        scratch, floor = self._scratch(problem), gram.curvature_floor(np.float64)
        pair, going = 0, watch(0, None)
        while pair < count:
            pair, steps = solve_pairs(at, pairs, self.tile, scratch, floor, tol, pair, going)
            going = watch(steps, None)

        noise = floor * np.sqrt(problem.runs.sums(beta**2))
        margins = problem.margins(problem.survey(at)[0]) if problem.finds_margin else 1.0
        converged = pairs.converged & (noise <= _NOISE_SHARE * tol * margins)
        return Solutions(at, converged, ~converged & (not going))

    def _scratch(self, problem: Problem) -> Scratch:
        size = int(problem.runs.lengths.max())
        width = padded(size, float)
        vectors = aligned((2 + 2 * problem.groups, width), float)
        matrix = aligned((size, width), float, self.room.allocate)
        barriers = vectors[2:].reshape(problem.groups, 2, width)
        return Scratch(matrix, vectors[0], np.empty(width, bool), vectors[1], barriers)
