"""One round: choose a working set among the active variables, and solve it."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.checks import LARGEST_WORKING_SET
from solver.compiled.block import Variables, solve_block
from solver.kernels.columns import aligned
from solver.kernels.gram import BlockMemory
from solver.problem import Problem, levels, violation
from solver.qp.dual import seconds_for_dense, solve_dense
from solver.qp.polish import polish
from solver.smo.selection import shrink, working_set
from solver.smo.state import State

_NEWCOMERS = 1024  # the fewest violators that join the free variables in a working set
_NEWCOMER_SHARE = 0.5
_WHOLE = 4096  # this few active variables are one working set
_EXACT = 1500  # the most variables that the interior point method is given
_REDUCTION = 0.1  # of the violation, by a round that leaves out some active variables
_STEPS_PER_VARIABLE = 2.0
_MOST_STEPS = 200_000  # between two reports of progress
_PATIENCE = 300


class Rounds:
    def __init__(self, state: State) -> None:
        self._state = state
        self.steps = 0
        self.takes_all = False  # whether every round has all the variables, and so the same matrix
        self._memory = BlockMemory()
        self._stepping_seconds = 0.0  # by a model of the cost, so that runs repeat exactly
        self._lowest, self._gained, self._idle = np.inf, 0.0, 0

    @property
    def is_stuck(self) -> bool:
        """Many rounds have brought neither a new low in the violation nor any gain."""
        return self._idle > _PATIENCE

    def run(self, pulls: Floats, goal: float) -> int:
        """`pulls` are those of the active variables. Returns the steps taken."""
        state, at, worst, level = self._state, self._state.at, violation(pulls), levels(pulls)
        exact = self._stepping_seconds > seconds_for_dense(min(len(state.active), _EXACT))
        chosen, free = self._choose(pulls, exact)
        scores = at.scores[chosen >> state.problem.row_shift]
        residuals = at.targets[chosen] - scores - level[at.group[chosen]]
        if exact:
            beta, after, steps = self._solve_exactly(chosen, residuals)
        else:
            # float32 residuals keep four good digits of the violation that they started from.
            target = max(goal, worst * (1e-4 if len(chosen) == len(state.active) else _REDUCTION))
            beta, after, steps = self._solve_by_steps(chosen, free, residuals, target)

        gain = float((beta - at.beta[chosen]) @ (residuals + after)) / 2
        self._gained += gain
        self._idle = 0 if worst < self._lowest else self._idle + (gain <= 1e-12 * self._gained)
        self._lowest = min(self._lowest, worst)
        self.steps += steps
        state.move(chosen, beta, residuals - after)
        return steps

    def _choose(self, pulls: Floats, exact: bool) -> tuple[Ints, int]:
        """The working set, and how many free variables lead it.

        The free variables are coupled most tightly, so they go together if they can.
        """
        state, at, free = self._state, self._state.at, self._state.free()
        if self.takes_all and not exact:
            return state.active, 0
        limit = _EXACT if exact else _WHOLE if state.gram.computes_on_demand else _NEWCOMERS
        pool = state.active
        if len(pool) > min(limit, _WHOLE // 2):
            pool = shrink(at, pool, pulls, spare=0.0)
        if len(pool) <= limit:
            if len(free):
                pool = np.append(free, pool[~state.problem.constraints.free(at.beta)[pool]])
            return pool, len(free)
        wanted = len(free) + max(_NEWCOMERS, int(_NEWCOMER_SHARE * len(free)))
        size = _EXACT if exact else min(wanted, LARGEST_WORKING_SET)
        if len(free) > 3 * size // 4:  # other ones each time, so that every pair meets
            free = np.random.default_rng(self.steps).choice(free, 3 * size // 4, replace=False)
        return working_set(state.problem, at, pool, free, size), len(free)

    def _solve_by_steps(
        self, chosen: Ints, free: int, residuals: Floats, target: float
    ) -> tuple[Floats, Floats, int]:
        state, at = self._state, self._state.at
        block = state.gram.block(chosen >> state.problem.row_shift, free, state.dtype, self._memory)
        width = len(block.diagonal)
        running = aligned((width,), state.dtype)
        running[: len(chosen)] = residuals
        barriers = aligned((len(state.problem.constraints.totals), 2, width), state.dtype, np.empty)
        barriers[:] = -np.inf
        variables = Variables(
            at.beta[chosen], at.lower[chosen], at.upper[chosen], at.group[chosen], running, barriers
        )
        flattest = float(np.finfo(state.dtype).eps) * (state.gram.rounding or 1.0)
        # Stopping now and then lets the outer loop shrink the set.
        most = int(_STEPS_PER_VARIABLE * len(chosen)) + 1000 + self.steps // 4
        steps = solve_block(variables, block, flattest, target, min(most, _MOST_STEPS))
        self._stepping_seconds += steps * (6e-8 + 1e-10 * running.nbytes) + 2e-4
        return variables.beta, running[: len(chosen)].astype(float), steps

    def _solve_exactly(self, chosen: Ints, residuals: Floats) -> tuple[Floats, Floats, int]:
        """SMO crawls where the problem is ill-conditioned, as with a large C; an interior point
        method does not. It gets a turn whenever stepping has cost as much as that turn will."""
        state, before = self._state, self._state.at.beta[chosen]
        self._stepping_seconds = 0.0
        box = state.problem.constraints.around(chosen, state.at.beta)
        if box.free(before).sum() >= 3 * _EXACT // 4:  # only part of the free variables would fit
            return before, residuals, 0
        rows = chosen >> state.problem.row_shift
        K = state.gram.matrix(rows)
        part = Problem(state.gram.restrict(rows), residuals + K @ before, box)
        beta = polish(part, solve_dense(K, part.targets, box, lambda *_: True))
        after = residuals - K @ (beta - before)
        if (beta - before) @ (residuals + after) > 0:
            return beta, after, 1
        return before, residuals, 1
