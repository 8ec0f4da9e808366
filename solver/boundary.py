"""Fits one boundary: formulate, solve, certify, calibrate."""

from dataclasses import dataclass

import numpy as np

from solver import optimality, separability
from solver.arrays import Flags, Floats, Ints
from solver.calibration import Sigmoid, calibrate
from solver.errors import NotSeparable
from solver.formulations import formulate
from solver.kernels.gram import Gram, LinearGram
from solver.problem import Watch
from solver.results import Boundary
from solver.solve import solve
from solver.threads import Team
from solver.training_set import SMALL, TrainingSet
from solver.warm_start import Guesses, rescaled


@dataclass(frozen=True)
class FittedBoundary:
    """The arrays have an entry for each support vector. `places` index the distinct rows.

    `bound` is the most that alpha can be for a row of weight 1. `weights` and `bias` are those of a
    linear kernel in the scaled, uncentred columns: the columns with a weight, and those weights.
    """

    boundary: Boundary
    bias: float
    bound: float
    places: Ints
    coefficients: Floats
    margins: Floats
    slacks: Floats
    weights: tuple[Ints, Floats] | None
    sigmoid: Sigmoid | None


def fit_boundary(
    whole: TrainingSet,
    pair: tuple[int, int] | None,
    places: Ints,
    guesses: Guesses | None,
    watch: Watch,
    team: Team,
) -> FittedBoundary:
    settings, rows = whole.settings, whole.copies.rows[places]
    gram, weights = whole.gram.restrict(places, team), whole.copies.weights[places]
    y = whole.y[rows] if pair is None else np.where(whole.y[rows] == pair[1], 1.0, -1.0)
    if settings.hard:
        _refuse_inseparable(whole, gram, rows, y, watch)

    problem = formulate(gram, y, weights, settings)
    guess = guesses.guess(pair, places, problem) if guesses else np.zeros(len(problem.targets))
    exact = len(whole.y) <= SMALL
    solution = solve(problem, guess, settings, watch, convex=whole.valid_kernel, exact=exact)
    reading = optimality.read(problem, solution, y, settings, whole.valid_kernel)
    support = np.flatnonzero(reading.coefficients != 0)
    coefficients = reading.coefficients[support]

    def score_held_out(held: Flags) -> Floats | None:
        kept = np.flatnonzero(~held)
        part = formulate(gram.restrict(kept), y[kept], weights[kept], settings)
        start = rescaled(part, reading.coefficients[kept])
        at = solve(part, start, settings, watch, convex=whole.valid_kernel, exact=False).at
        used, margin = np.flatnonzero(at.beta), part.margin(at)
        if margin <= 0 or not watch(0, None):
            return None
        scores = gram.times(np.flatnonzero(held), kept[used], at.beta[used])
        return np.asarray((scores + part.biases(at).mean()) / margin)

    sigmoid = None
    if settings.probability and pair is not None:
        by_class = settings.class_weights if isinstance(settings.class_weights, tuple) else None
        counts = weights / (np.array(by_class)[whole.y[rows].astype(int)] if by_class else 1)
        groups = None if whole.data.groups is None else whole.data.groups[rows]
        sigmoid = calibrate(y, counts, groups, y * reading.margins, score_held_out)

    w, bias = None, reading.bias
    if isinstance(gram, LinearGram):
        space, full = gram.space, gram.weights(support, coefficients)
        bias -= float(full @ space.centre)
        columns = np.flatnonzero(full != 0)
        w = columns if space.used is None else space.used[columns], full[columns]
    uses_C = settings.nu is None or settings.task == "regression"
    return FittedBoundary(
        reading.boundary,
        bias,
        settings.C if uses_C else 1 / reading.unit,
        places[support],
        coefficients,
        reading.margins[support],
        reading.slacks[support],
        w,
        sigmoid,
    )


def _refuse_inseparable(
    whole: TrainingSet, gram: Gram, rows: Ints, y: Floats, watch: Watch
) -> None:
    if isinstance(gram, LinearGram):
        evidence = separability.linearly_inseparable_rows(whole.X[rows], y, watch, most=1500)
    else:
        # These two kernels separate any distinct rows, so only float64's limits are in question.
        universal = whole.settings.kernel.name in ("rbf", "laplacian")
        evidence = separability.inseparable_rows(gram, y, watch, 300 if universal else 1500)
    if evidence is not None:
        raise NotSeparable(rows[evidence].tolist())
