"""Fits one batch of boundaries: formulate, solve, certify, calibrate."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from solver import calibration, multiclass, optimality, separability
from solver.arrays import Flags, Floats, Ints
from solver.batches import Batches, BoundaryBatch
from solver.calibration import Sigmoids
from solver.checkpoints import Checkpoints
from solver.errors import NotSeparable
from solver.formulations import formulate
from solver.kernels.gram import LinearGram
from solver.kernels.matrix import Gram
from solver.kernels.table import describe
from solver.problem import Problem, Solutions, Watch
from solver.results import STATUSES_BEST_FIRST, Boundaries
from solver.smo.pairs import PairSolver
from solver.solve import solve
from solver.threads import Team
from solver.training_set import TrainingSet
from solver.warm_start import Guesses, rescaled

_FOLD_TOL = 0.05  # with the squared hinge, a score is then about that near its optimum


@dataclass(frozen=True)
class Fitted:
    """Some boundaries, with their `numbers` in the model.

    `bounds` has the most that alpha can be for a row of weight 1. The four arrays from `places`
    have an entry for each support vector, `counts` to a boundary. `places` index the distinct rows.
    One class against the rest has `held_scores` of the rows in `common_folds`, and no `sigmoids`.
    """

    numbers: Ints
    boundaries: Boundaries
    biases: Floats
    bounds: Floats
    sigmoids: Sigmoids | None
    counts: Ints
    places: Ints
    coefficients: Floats
    margins: Floats
    slacks: Floats
    held_scores: Floats | None = None


class BatchFit:
    def __init__(
        self, whole: TrainingSet, batches: Batches, batch: BoundaryBatch, watch: Watch, team: Team
    ) -> None:
        self._whole, self._numbers, self._watch = whole, batch.boundaries, watch
        self._places, self._y, self._runs = batches.stack(batch)
        self._gram = whole.gram.run_by(team, lambda: watch(0, None)).restrict(self._places)
        self._weights = whole.copies.weights[self._places]
        tile = batches.tile(batch, team)
        self._pairs = PairSolver(*tile, batches.room("pair")) if tile else None

    def run(self, guesses: Guesses | Checkpoints | None, checkpoints: Checkpoints | None) -> Fitted:
        whole, settings, y = self._whole, self._whole.settings, self._y
        problem = formulate(self._gram, y, self._weights, settings, self._runs)
        guess = np.zeros(len(problem.targets))
        if guesses:
            guess = guesses.guess(self._numbers, self._places, problem)
        if checkpoints:
            follow = partial(checkpoints.follow, int(self._numbers[0]), self._places)
            problem = replace(problem, follow=follow)
        solved = self._solve(problem, guess, is_fold=False)
        reading = optimality.read(problem, solved, y, settings, whole.valid_kernel)

        is_support = reading.coefficients != 0
        support = np.flatnonzero(is_support)
        entries = self._runs.sums(is_support), self._places[support], reading.coefficients[support]
        if checkpoints:
            checkpoints.keep(self._numbers, *entries)
        uses_C = settings.nu is None or settings.task == "regression"
        bounds = np.full(len(self._runs), float(settings.C)) if uses_C else 1 / reading.units
        calibrates, together = settings.probability and whole.classes, settings.multiclass == "ovr"
        return Fitted(
            self._numbers,
            reading.boundaries,
            reading.biases,
            bounds,
            self._calibrate(reading) if calibrates and not together else None,
            *entries,
            reading.margins[support],
            reading.slacks[support],
            self._held_scores(reading) if calibrates and together else None,
        )

    def _solve(self, problem: Problem, guess: Floats, *, is_fold: bool) -> Solutions:
        """Small pairs together, then one by one whatever that leaves."""
        whole, count = self._whole, len(self._runs)
        if self._pairs:
            guess = problem.constraints.repair(guess)
            solved = self._pairs.solve(problem, guess, float(whole.settings.tol), self._watch)
        else:
            at = problem.at(guess, np.empty(len(self._y)))
            solved = Solutions(at, np.zeros(count, bool), np.zeros(count, bool))
        for boundary in np.flatnonzero(~solved.converged & ~solved.stopped).tolist():
            if self._pairs and not self._watch(0, None):
                solved.stopped[boundary] = True
            else:
                self._solve_alone(problem, solved, boundary, is_fold=is_fold)
        return solved

    def _solve_alone(
        self, problem: Problem, solved: Solutions, boundary: int, *, is_fold: bool
    ) -> None:
        whole, at, rows = self._whole, solved.at, self._runs.rows(boundary)
        part, variables, held = problem, np.arange(len(at.beta)), rows[:0]
        if is_fold or self._pairs:
            takes_part = at.upper[rows] > at.lower[rows]
            held, rows = rows[~takes_part], rows[takes_part]
            part, variables = problem.part(boundary, rows), rows
        if whole.settings.hard and not is_fold:
            originals = whole.copies.rows[self._places[rows]]
            _refuse_inseparable(whole, part.gram, originals, self._y[rows], self._watch)

        settings = whole.settings
        if is_fold and problem.ridge is not None:
            settings = replace(settings, tol=max(settings.tol, _FOLD_TOL))
        solution = solve(
            part,
            at.beta[variables],
            settings,
            self._watch,
            convex=whole.valid_kernel,
            exact=whole.is_exact and not is_fold,
        )
        at.beta[variables], at.scores[rows] = solution.at.beta, solution.at.scores
        solved.converged[boundary] = solution.ending == "converged"
        solved.stopped[boundary] = solution.ending == "time_limit"
        if len(held):
            support = rows[solution.at.beta != 0]
            at.scores[held] = self._gram.times(held, support, at.beta[support])

    def _score_without(self, reading: optimality.Reading, held: Flags) -> Floats:
        runs = self._runs
        fold = formulate(self._gram, self._y, self._weights * ~held, self._whole.settings, runs)
        solved = self._solve(fold, rescaled(fold, reading.coefficients * ~held), is_fold=True)
        biases = fold.survey(solved.at)[0]
        margins = fold.margins(biases)
        margins[(margins <= 0) | solved.stopped] = np.nan
        scores = solved.at.scores + runs.spread(biases.mean(axis=1))
        return np.asarray(scores / runs.spread(margins))

    def _held_scores(self, reading: optimality.Reading) -> Floats:
        """NaN where the time ran out."""
        fold, scores = self._whole.common_folds, np.full(len(self._y), np.nan)
        for held in (fold == index for index in np.unique(fold[fold >= 0])):
            if self._watch(0, None):
                scores[held] = self._score_without(reading, held)[held]
        return scores[fold >= 0]

    def _calibrate(self, reading: optimality.Reading) -> Sigmoids:
        whole, y, runs = self._whole, self._y, self._runs
        score_without = partial(self._score_without, reading)
        rows = whole.copies.rows[self._places]
        counts = self._weights / whole.class_weights[whole.y[rows].astype(int)]
        groups = None if whole.data.groups is None else whole.data.groups[rows]
        own_scores = y * reading.margins
        few = whole.settings.loss == "squared_hinge"  # whose refits cost as much as its fit
        return calibration.calibrate(
            y, counts, groups, runs, own_scores, score_without, self._watch, few_folds=few
        )


def not_begun(whole: TrainingSet, numbers: Ints) -> Fitted:
    """A classifier's boundaries at β = 0, where every score is 0 and every slack is 1."""
    settings, count = whole.settings, len(numbers)
    negative, positive = (
        side[numbers] for side in multiclass.sides(whole.classes, settings.multiclass)
    )

    def by_side(totals: Floats) -> tuple[Floats, Floats]:
        rest = totals.sum() - totals[positive]
        return np.where(negative == multiclass.REST, rest, totals[negative]), totals[positive]

    totals = np.bincount(whole.data.labels, whole.weights).astype(float)
    zeros, unknown, none = np.zeros(count), np.full(count, np.nan), np.empty(0)
    has_primal = settings.nu is None and not settings.hard
    boundaries = Boundaries(
        status=np.full(count, STATUSES_BEST_FIRST.index("time_limit")),
        primal=settings.C * np.add(*by_side(totals)) if has_primal else unknown,
        dual=zeros,
        relative_gap=np.ones(count) if has_primal else unknown,
        kkt_violation=np.full(count, 2.0),
        norm=zeros,
        min_margin=zeros,
        epsilon=unknown,
    )
    sigmoids = None
    if settings.probability and settings.multiclass == "ovo":
        sigmoids = calibration.priors(*by_side(totals / whole.class_weights))
    counts = np.zeros(count, np.int64)
    return Fitted(numbers, boundaries, zeros, zeros, sigmoids, counts, counts[:0], none, none, none)


def _refuse_inseparable(
    whole: TrainingSet, gram: Gram, rows: Ints, y: Floats, watch: Watch
) -> None:
    if isinstance(gram, LinearGram):
        evidence = separability.linearly_inseparable_rows(whole.X[rows], y, watch, most=1500)
    else:
        # Distance kernels separate any distinct rows, so only float64's limits are in question.
        universal = describe(whole.settings.kernel).distance is not None
        evidence = separability.inseparable_rows(gram, y, watch, 300 if universal else 1500)
    if evidence is not None:
        raise NotSeparable(rows[evidence].tolist())
