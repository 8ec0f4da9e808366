"""The outer loop. float32 does the bulk of the work, but only a float64 check ends it."""

import itertools

import numpy as np

from solver.arrays import Floats
from solver.problem import Ending, Problem, Solution, Watch, levels, violation
from solver.smo import tuning
from solver.smo.rounds import Rounds
from solver.smo.state import State


class _Stop(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def decompose(problem: Problem, beta: Floats, tol: float, watch: Watch) -> Solution:
    """Improve the feasible `beta` until its violation is within `tol`, or say why not."""
    return _Decomposition(problem, beta, tol, watch).run()


class _Decomposition:
    def __init__(self, problem: Problem, beta: Floats, tol: float, watch: Watch) -> None:
        self.problem, self.tol, self.watch = problem, tol, watch
        self.state = State(problem, beta)
        self.rounds = Rounds(self.state, watch)
        self.unit = float(problem.targets.std()) or 1.0

    def run(self) -> Solution:
        state = self.state
        try:
            self._approach()
            for failed_checks in itertools.count():
                if self._is_optimal():
                    break
                if failed_checks == tuning.FLOAT32_CHECKS:
                    state.dtype = np.float64
                self._descend()
                state.check()
        except _Stop as stop:
            state.check()
            return Solution(state.at, "converged" if self._is_optimal() else stop.ending)
        return Solution(state.at, "converged")

    def _approach(self) -> None:
        """Get near the optimum with most rows set aside, then look at all of them.

        Looking only at the end would mean doing the slow last digits twice.
        """
        state, count = self.state, len(self.state.everything)
        if state.gram.is_kept:
            state.store_kernel()
        elif state.at.beta.any():
            self._store_if_crowded(len(state.at.scores))
        elif count < tuning.SAMPLE_GROWTH * tuning.FIRST_SAMPLE:
            state.store_kernel()
        self._report(0, None)
        if count <= tuning.UNSAMPLED or state.gram.is_linear or state.is_checked:
            state.check()
            return
        if state.at.beta.any():
            state.estimate()
        else:
            self._solve_samples()
        self._descend(tuning.EARLY_VIOLATION * self.unit)
        # A check computes only the columns that have moved since the last one. Where most support
        # vectors are at a bound and will stay there, this look does most of the final one's work.
        if len(state.free()) < tuning.FEW_FREE * np.count_nonzero(state.at.beta):
            state.prepare_check()
        else:
            state.activate(state.everything)
        if self.problem.is_solved(state.at, tuning.NEARLY_SOLVED * self.tol):
            state.check()

    def _solve_samples(self) -> None:
        """Solve ever larger samples roughly. Each shows the next one's rows near the margin."""
        state, rows = self.state, len(self.state.at.scores)
        order = np.random.default_rng(0).permutation(rows)
        admitted = np.zeros(rows, bool)
        stages = np.log(len(state.everything) / tuning.FIRST_SAMPLE) / np.log(tuning.SAMPLE_GROWTH)
        for stage in range(int(stages), -1, -1):
            admitted[order[: int(rows / tuning.SAMPLE_GROWTH**stage)]] = True
            level = levels(self.problem.slopes(state.at, state.active))
            state.activate(np.flatnonzero(self.problem.spread(admitted)))
            if self.rounds.steps:
                state.set_aside(np.column_stack([level, -level]), tuning.SAMPLE_SPARE * self.unit)
            if stage:
                self._descend(tuning.SAMPLE_VIOLATION * self.unit)
                self._store_if_crowded(int(admitted.sum()))
                self._report(0, None)
            if state.is_checked or state.takes_all:  # the kernel matrix was stored
                return

    def _descend(self, rough: float = 0.0) -> None:
        """Work on the active variables until their violation is down to `rough`, or to the goal."""
        state, steps = self.state, 0
        while True:
            slopes = self.problem.slopes(state.at, state.active)
            worst, margin = violation(slopes), max(self.problem.margin(state.at), 0.0)
            self._report(steps, worst / margin if margin else None)
            goal, steps = max(rough * margin, self._goal(margin)), 0
            if worst <= goal and (margin or not state.is_checked):
                return
            if state.dtype == np.float32 and state.noise() > 2 * worst:
                state.raise_precision()
                continue
            if self._has_stalled(worst, margin):
                raise _Stop("stalled")
            if self.rounds.steps or len(state.active) > tuning.UNSAMPLED:
                state.set_aside(slopes, tuning.SPARE * self.unit * margin)
            steps = self.rounds.run(slopes, goal)

    def _goal(self, margin: float) -> float:
        """A little below the tolerance, so that rounding does not fail the check."""
        allowed, noise = self.tol * margin, self.state.noise()
        allowance = min(tuning.MOST_ALLOWANCE * allowed, tuning.NOISE_ALLOWANCE * noise)
        return tuning.AIM * allowed - allowance

    def _has_stalled(self, worst: float, margin: float) -> bool:
        state = self.state
        is_rounding = state.dtype == np.float64 and state.noise() >= worst
        has_no_margin = self.problem.finds_margin and max(worst, margin) < state.least_margin
        return is_rounding or has_no_margin or self.rounds.is_stuck

    def _is_optimal(self) -> bool:
        return self.state.is_checked and self.problem.is_solved(self.state.at, self.tol)

    def _store_if_crowded(self, rows: int) -> None:
        """Where many of the `rows` in play are support vectors, most kernel values are needed."""
        share = np.count_nonzero(self.state.at.beta) / rows
        if share > tuning.CROWDED:
            self.state.store_kernel()
        if share > tuning.CROWDED_IF_FREE:
            self.state.take_all_if_free()

    def _report(self, steps: int, worst: float | None) -> None:
        if not self.watch(steps, worst):
            raise _Stop("time_limit")
