"""The outer loop. float32 does the bulk of the work, but only float64 on every row ends it."""

import numpy as np

from solver.arrays import Floats
from solver.checks import LARGEST_WORKING_SET
from solver.problem import Ending, Problem, Solution, Watch, levels, violation
from solver.smo.rounds import Rounds
from solver.smo.selection import shrink
from solver.smo.state import State

_SMALL = 2048  # variables that are not worth a sample
_FIRST_SAMPLE = 1000
_GROWTH = 3.0
_CROWDED = 0.7  # the share of support vectors in a sample beyond which few rows could be set aside

# In units of the targets' deviation, which is about a margin.
_ROUGH = 0.5  # the violation to which a sample is solved
_NEAR = 0.3  # how far outside a sample's margin a row still counts as a likely support vector
_EARLY = 0.1  # the violation at which the rows that were set aside get their first check
_SPARE = 0.02  # how far outside the margin a row stays active

_LEAST_MARGIN = 1e-7  # of a nu form, against one row's pull: it is like a C of ten million
_FLOAT32_CHECKS = 4
_MAX_STEPS = 2_000_000_000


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
        self.rounds = Rounds(self.state)
        self.unit = float(problem.targets.std()) or 1.0
        pull = float(np.abs(problem.gram.diagonal).mean() * np.abs(beta).max())
        self._least_margin = _LEAST_MARGIN * pull

    def run(self) -> Solution:
        state, failed_checks = self.state, 0
        try:
            self._approach()
            while not self._is_optimal():
                if failed_checks == _FLOAT32_CHECKS:
                    state.dtype = np.float64
                self._descend()
                state.check()
                failed_checks += 1
        except _Stop as stop:
            state.check()
            return Solution(state.at, "converged" if self._is_optimal() else stop.ending)
        return Solution(state.at, "converged")

    def _approach(self) -> None:
        """Get near the optimum with most rows set aside, then look at all of them.

        Looking only at the end would mean doing the slow last digits twice.
        """
        state = self.state
        if len(state.everything) <= _SMALL or self.problem.gram.is_cheap:
            state.check()
            return
        if state.at.beta.any():
            state.rescore()
        else:
            self._solve_samples()
        self._descend(_EARLY * self.unit)
        # A later float64 check pays again for the free variables. With few, start on it now.
        if len(state.free()) < 0.4 * np.count_nonzero(state.at.beta):
            state.check()
        else:
            state.activate(state.everything)

    def _solve_samples(self) -> None:
        """Solve ever larger samples roughly. Each shows the next one's rows near the margin."""
        state, rows = self.state, len(self.state.at.scores)
        order = np.random.default_rng(0).permutation(rows)
        admitted = np.zeros(rows, bool)
        for stage in range(
            int(np.log(len(state.everything) / _FIRST_SAMPLE) / np.log(_GROWTH)), -1, -1
        ):
            admitted[order[: int(rows / _GROWTH**stage)]] = True
            level = levels(self.problem.pulls(state.at, state.active))
            state.activate(np.flatnonzero(self.problem.spread(admitted)))
            if self.rounds.steps:
                self._set_aside(np.column_stack([level, -level]), _NEAR * self.unit)
            if stage:
                self._descend(_ROUGH * self.unit)
                if state.gram.is_dear and len(state.everything) <= LARGEST_WORKING_SET:
                    vectors = np.count_nonzero(state.at.beta)
                    self.rounds.takes_all = bool(vectors > _CROWDED * admitted.sum())

    def _set_aside(self, pulls: Floats, spare: float) -> None:
        if not self.rounds.takes_all:
            self.state.active = shrink(self.state.at, self.state.active, pulls, spare)

    def _is_optimal(self) -> bool:
        at, problem = self.state.at, self.problem
        return self.state.is_checked and violation(problem.pulls(at)) <= self.tol * problem.margin(
            at
        )

    def _descend(self, rough: float = 0.0) -> None:
        """Work on the active variables until their violation is down to `rough`, or to the goal."""
        state, steps = self.state, 0
        while True:
            pulls = self.problem.pulls(state.at, state.active)
            worst, margin = violation(pulls), max(self.problem.margin(state.at), 0.0)
            # Aim a little below the tolerance, so that rounding does not fail the check.
            goal = self.tol * margin
            goal = max(rough * margin, 0.98 * goal - min(0.3 * goal, 4 * state.noise()))
            if not self.watch(steps, worst / margin if margin else None):
                raise _Stop("time_limit")
            if worst <= goal and (margin or not state.is_checked):
                return
            if state.dtype == np.float32 and state.noise() > 2 * worst:
                state.dtype, steps = np.float64, 0
                state.rescore()
                continue
            drowned = state.dtype == np.float64 and state.noise() >= worst
            drowned |= self.problem.finds_margin and max(worst, margin) < self._least_margin
            if drowned or self.rounds.is_stuck or self.rounds.steps > _MAX_STEPS:
                raise _Stop("stalled")
            if self.rounds.steps or len(state.active) > _SMALL:
                self._set_aside(pulls, _SPARE * self.unit * margin)
            steps = self.rounds.run(pulls, goal)
