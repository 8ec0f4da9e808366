"""One round: choose a working set among the active variables, and solve it."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.checks import LARGEST_WORKING_SET
from solver.compiled.block import Variables, solve_block
from solver.kernels.columns import aligned
from solver.kernels.rooms import BlockMemory
from solver.problem import Problem, Watch, levels, violation
from solver.qp.dual import seconds_for_dense, solve_dense
from solver.qp.polish import polish
from solver.smo import tuning
from solver.smo.selection import shrink, working_set
from solver.smo.state import State


class Rounds:
    def __init__(self, state: State, watch: Watch) -> None:
        self._state, self._watch = state, watch
        self.steps = 0
        self._memory = BlockMemory()
        self._stepping_seconds = 0.0
        self._lowest, self._gained, self._idle = np.inf, 0.0, 0

    @property
    def is_stuck(self) -> bool:
        return self._idle > tuning.PATIENCE or self.steps > tuning.MOST_STEPS_IN_ALL

    def run(self, slopes: Floats, goal: float) -> int:
        """`slopes` are those of the active variables. Returns the steps taken."""
        state, at, worst = self._state, self._state.at, violation(slopes)
        is_crawling = self._is_crawling()
        chosen, free = self._choose(slopes, is_crawling)
        scores = at.scores[chosen >> state.problem.row_shift]
        before, ridge = at.beta[chosen], at.ridge[chosen]
        residuals = at.targets[chosen] - scores - ridge * before - levels(slopes)[at.group[chosen]]
        if is_crawling:
            beta, after, steps = self._solve_by_interior_point(chosen, residuals)
        else:
            has_all = len(chosen) == len(state.active)
            target = worst * (tuning.BLOCK_REDUCTION if has_all else tuning.ROUND_REDUCTION)
            beta, after, steps = self._solve_by_steps(chosen, free, residuals, max(goal, target))
        self._record(steps, worst, gain=float((beta - before) @ (residuals + after)) / 2)
        state.move(chosen, beta, residuals - after - ridge * (beta - before))
        return steps

    def _is_crawling(self) -> bool:
        """SMO crawls where the problem is ill-conditioned, as with a large C; an interior point
        method does not. It gets a turn whenever stepping has cost as much as that turn will."""
        size = min(len(self._state.active), tuning.INTERIOR_SET)
        return self._stepping_seconds > seconds_for_dense(size)

    def _record(self, steps: int, worst: float, gain: float) -> None:
        self.steps += steps
        self._gained += gain
        self._idle = 0 if worst < self._lowest else self._idle + (gain <= 1e-12 * self._gained)
        self._lowest = min(self._lowest, worst)

    def _choose(self, slopes: Floats, is_crawling: bool) -> tuple[Ints, int]:
        """The working set, and how many free variables lead it.

        The free variables are coupled most tightly, so they go together if they can.
        """
        state = self._state
        if state.takes_all and not is_crawling:
            return state.active, len(state.active)
        free = state.free()
        few, size = self._sizes(len(free), is_crawling)
        pool = state.active
        if len(pool) > min(few, tuning.UNSAMPLED):
            pool = shrink(state.at, pool, slopes, spare=0.0)
        if len(pool) <= few:
            is_bounded = ~state.problem.constraints.free(state.at.beta)[pool]
            return np.append(free, pool[is_bounded]), len(free)
        if len(free) > (most := int(tuning.FREE_SHARE * size)):
            # Other ones each time, so that every pair meets.
            free = np.random.default_rng(self.steps).choice(free, most, replace=False)
        return working_set(state.problem, state.at, pool, free, size), len(free)

    def _sizes(self, free: int, is_crawling: bool) -> tuple[int, int]:
        """How few candidates are all taken, and how many are taken if there are more."""
        if is_crawling:
            return tuning.INTERIOR_SET, tuning.INTERIOR_SET
        few = tuning.WHOLE_SET if self._state.gram.computes_on_demand else tuning.NEWCOMERS
        newcomers = max(tuning.NEWCOMERS, int(tuning.NEWCOMER_SHARE * free))
        return few, min(free + newcomers, LARGEST_WORKING_SET)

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
        own = (each[chosen] for each in (at.beta, at.lower, at.upper, at.ridge, at.group))
        variables = Variables._make([*own, running, barriers])
        block.diagonal[: len(chosen)] += variables.ridge
        curvature_floor = state.gram.curvature_floor(state.dtype)
        most = tuning.STEPS_PER_VARIABLE * len(chosen) + tuning.SHARE_OF_PAST_STEPS * self.steps
        step_seconds = tuning.PER_STEP + tuning.PER_BYTE_SCANNED * running.nbytes
        most = min(tuning.LEAST_STEPS + most, tuning.ROUND_SECONDS / step_seconds)
        steps = solve_block(variables, block, curvature_floor, target, int(most))
        self._stepping_seconds += tuning.PER_ROUND + steps * step_seconds
        return variables.beta, running[: len(chosen)].astype(float), steps

    def _solve_by_interior_point(
        self, chosen: Ints, residuals: Floats
    ) -> tuple[Floats, Floats, int]:
        state, before = self._state, self._state.at.beta[chosen]
        self._stepping_seconds = 0.0
        box = state.problem.constraints.around(chosen, state.at.beta)
        if box.free(before).sum() >= tuning.FREE_SHARE * tuning.INTERIOR_SET:  # some did not fit
            return before, residuals, 0
        problem, rows = state.problem, chosen >> state.problem.row_shift
        K = replace(problem, gram=state.gram).curvature(chosen)
        ridge = None if problem.ridge is None else problem.ridge[chosen]
        part = Problem(state.gram.restrict(rows), residuals + K @ before, box, ridge=ridge)
        beta = solve_dense(K, part.targets, box, lambda *_: self._watch(0, None))
        beta = polish(part, beta, self._watch)
        after = residuals - K @ (beta - before)
        if (beta - before) @ (residuals + after) > 0:
            return beta, after, 1
        return before, residuals, 1
