"""Arrays in, certified model out."""

import threading
import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from solver import calibration, novelty
from solver.assembly import assemble
from solver.batches import Batches, BoundaryBatch
from solver.boundary import BatchFit, Fitted, not_begun
from solver.checkpoints import Checkpoints
from solver.compiled.kernel import copy_known, finish_products, gather, place_twice
from solver.compiled.scans import Iterate, candidates
from solver.kernels.cache import KernelCache
from solver.model import Model
from solver.results import Calibration, Fit, Monitor, Progress, WarmStart
from solver.settings import Data, Kernel, Resources, Settings
from solver.threads import ALONE, Team
from solver.training_set import TrainingSet, prepare
from solver.warm_start import Guesses
from solver.warm_up import warm_up_kernels

_ONE_THREAD = Resources()
_OWN_ROWS = 500
_libraries = cache(ThreadpoolController)


def train(
    data: Data,
    settings: Settings,
    resources: Resources = _ONE_THREAD,
    monitor: Monitor | None = None,
    start: WarmStart | None = None,
    checkpoints: Checkpoints | None = None,
    kernel_cache: KernelCache | None = None,
) -> Fit:
    """Raises `InvalidProblem` or `NotSeparable`. How the solve ended is in the certificate."""
    began = time.perf_counter()
    # `smo` brings its own threads, and BLAS's would fight them for the cores.
    blas_threads = resources.threads if settings.solver == "qp" else 1
    with _libraries().limit(limits=blas_threads, user_api="blas"):
        tally, team = _Tally(monitor, checkpoints), Team.of(resources.threads // blas_threads)
        going = partial(tally.watch, 0, None)
        whole = prepare(data, settings, resources, kernel_cache, going)
        guesses, tally.boundaries = None, whole.boundary_count
        if start:
            guesses = Guesses(start, whole.data, whole.copies, whole.settings, whole.classes)
        fitted = _fit_boundaries(whole, guesses, tally, team)
        model, rows, boundaries, support = assemble(whole, fitted, tally.watch)
        calibrations = frozenset().union(*(each.sigmoids.bases for each in fitted if each.sigmoids))
        if settings.probability and model.multiclass == "ovr":
            model, calibrations = _with_softmax(whole, model, fitted)
    if settings.false_alarms and tally.going:
        refit = partial(train, resources=resources, monitor=lambda _: going())
        model = replace(model, threshold=novelty.held_out_cut(whole, model, refit))
    seconds = time.perf_counter() - began
    found = guesses.found if guesses else None
    return Fit(
        model, whole.settings, rows, boundaries, support, tally.steps, seconds, calibrations, found
    )


def _with_softmax(
    whole: TrainingSet, model: Model, fitted: list[Fitted]
) -> tuple[Model, frozenset[Calibration]]:
    """Where no rows could be held out, the model's own scores of some serve."""
    places = np.flatnonzero(whole.common_folds >= 0)
    scores = np.full((len(places), whole.classes), np.nan)
    for each in fitted:
        if each.held_scores is not None:
            scores[:, each.numbers[0]] = each.held_scores
    basis: Calibration = "held_out"
    if not len(places) or np.isnan(scores).any():
        count = len(whole.copies.rows)
        places, basis = np.random.default_rng(0).permutation(count)[:_OWN_ROWS], "own_scores"
        scores = model.pair_scores(whole.data.X[whole.copies.rows[places]])
    labels, by_class = whole.data.labels[whole.copies.rows[places]], whole.class_weights
    weights = whole.copies.weights[places] / by_class[labels]
    values = calibration.softmax(scores, labels, weights, -np.log(by_class))
    return replace(model, sigmoids=values, softmax=True), frozenset([basis])


class _Tally:
    """Adds up the work of all threads for the monitor, and remembers being told to stop."""

    def __init__(self, monitor: Monitor | None, checkpoints: Checkpoints | None) -> None:
        self.boundaries, self.steps, self.checkpoints = 1, 0, checkpoints
        self._monitor, self._done, self.going = monitor, 0, True
        self._lock = threading.Lock()

    def watch(self, steps: int, violation: float | None, finished: int = 0) -> bool:
        with self._lock:
            self.steps += steps
            self._done += finished
            if self._monitor and self.going:
                progress = Progress(self.steps, violation, self._done, self.boundaries)
                self.going = bool(self._monitor(progress))
            if self.checkpoints and self.going:
                self.checkpoints.save_if_due()
            return self.going


def _fit_boundaries(
    whole: TrainingSet, guesses: Guesses | None, tally: _Tally, team: Team
) -> list[Fitted]:
    """With many batches each thread takes its own; with few, all threads work on each.

    After a stop, only a batch with a warm start is still certified, so that its alphas are kept.
    Those go last: a fit that is stopped and resumed again and again then always gains.
    """

    def start_of(batch: BoundaryBatch) -> Guesses | Checkpoints | None:
        starts = (tally.checkpoints, guesses)
        return next((each for each in starts if each and each.covers(batch.boundaries)), None)

    def fit(index: int) -> Fitted | None:
        batch = plan[index]
        if not (tally.going or index == 0 or start_of(batch)):
            return None
        fitted = BatchFit(whole, batches, batch, tally.watch, inner).run(
            start_of(batch), tally.checkpoints
        )
        tally.watch(0, float(fitted.boundaries.kkt_violation.max()), len(batch.boundaries))
        return fitted

    batches = Batches(whole)
    plan = sorted(batches.plan(), key=lambda batch: start_of(batch) is not None)
    outer, inner = (team, ALONE) if len(plan) >= 3 * team.size else (ALONE, team)
    results = outer.map(fit, len(plan))
    fitted = [each for each in results if each]
    skipped = [batch.boundaries for batch, each in zip(plan, results, strict=True) if not each]
    return [*fitted, not_begun(whole, np.concatenate(skipped))] if skipped else fitted


def warm_up() -> None:
    """Run every compiled loop that training uses."""
    warm_up_kernels(np.float32, np.float64)
    for dtype in (np.float32, np.float64):
        empty, none = np.empty((0, 0), dtype), np.arange(0)
        copy_known(empty, none, none, none, empty)
        place_twice(empty, 0, 0, 0, empty)
        finish_products(0, empty.ravel(), empty.ravel(), empty)
    gather(empty, none, none, empty)
    line = empty.ravel()
    candidates(
        Iterate(line, line, line, line, none, 0, line, line), none, line > 0, 0, 0, none, line
    )
    X = np.random.default_rng(0).normal(size=(4200, 2))
    data = Data(X, (X[:, 0] > 0).astype(np.int64))
    train(data, Settings(kernel=Kernel("linear")))
    train(Data(X[:20], data.labels[:20]), Settings(solver="smo", tol=1e-10))
    train(data, Settings(kernel=Kernel("rbf", 1e-12), tol=0.5))
    train(Data(X[:300], np.arange(300) % 3), Settings(probability=True))
    train(Data(X[:1100], np.arange(1100) % 2), Settings(tol=0.5))
    learned = Settings(kernel=Kernel("laplacian"), scaling="learned", loss="squared_hinge")
    train(Data(X[:400], data.labels[:400]), replace(learned, chooses_kernel=True))
    wide = sparse.hstack([sparse.eye_array(600), X[:600]], "csr")
    train(Data(wide, data.labels[:600]), Settings(kernel=Kernel("linear"), scaling="none"))
