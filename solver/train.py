"""Arrays in, certified model out."""

import threading
import time
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from solver import multiclass
from solver.assembly import assemble
from solver.boundary import FittedBoundary, fit_boundary
from solver.compiled.kernel import copy_known
from solver.results import Fit, Monitor, Progress, WarmStart
from solver.settings import Data, Kernel, Resources, Settings
from solver.threads import ALONE, Team
from solver.training_set import TrainingSet, prepare
from solver.warm_start import Guesses
from solver.warm_up import warm_up_kernels

_ONE_THREAD = Resources()
_libraries = cache(ThreadpoolController)


def train(
    data: Data,
    settings: Settings,
    resources: Resources = _ONE_THREAD,
    monitor: Monitor | None = None,
    start: WarmStart | None = None,
) -> Fit:
    """Raises `InvalidProblem` or `NotSeparable`. How the solve ended is in the certificate."""
    began = time.perf_counter()
    # `smo` brings its own threads, and BLAS's would fight them for the cores.
    blas_threads = resources.threads if settings.solver == "qp" else 1
    with _libraries().limit(limits=blas_threads, user_api="blas"):
        whole = prepare(data, settings, resources)
        guesses = Guesses(start, whole.data, whole.copies, whole.settings) if start else None
        tally = _Tally(monitor, multiclass.boundary_count(whole.classes, whole.settings.multiclass))
        team = Team.of(resources.threads // blas_threads)
        fitted = _fit_boundaries(whole, guesses, tally, team)
        model, rows, support = assemble(whole, fitted)
    boundaries = [each.boundary for each in fitted]
    seconds = time.perf_counter() - began
    calibrations = frozenset(each.sigmoid.basis for each in fitted if each.sigmoid)
    found = guesses.found if guesses else None
    return Fit(
        model, whole.settings, rows, boundaries, support, tally.steps, seconds, calibrations, found
    )


class _Tally:
    """Adds up the work of all threads for the monitor, and remembers being told to stop."""

    def __init__(self, monitor: Monitor | None, boundaries: int) -> None:
        self.boundaries, self.steps = boundaries, 0
        self._monitor, self._done, self._going = monitor, 0, True
        self._lock = threading.Lock()

    def watch(self, steps: int, violation: float | None, finished: int = 0) -> bool:
        with self._lock:
            self.steps += steps
            self._done += finished
            if self._monitor and self._going:
                progress = Progress(self.steps, violation, self._done, self.boundaries)
                self._going = self._monitor(progress)
            return self._going


def _fit_boundaries(
    whole: TrainingSet, guesses: Guesses | None, tally: _Tally, team: Team
) -> list[FittedBoundary]:
    """With many boundaries each thread takes its own; with few, all threads work on each."""
    labels = whole.y[whole.copies.rows]
    everything = np.arange(len(labels))
    members = [np.flatnonzero(labels == label) for label in range(whole.classes)]
    negatives, positives = multiclass.sides(whole.classes, whole.settings.multiclass)
    outer, inner = (team, ALONE) if tally.boundaries >= 3 * team.size else (ALONE, team)

    def fit(index: int) -> FittedBoundary:
        pair = (int(negatives[index]), int(positives[index])) if members else None
        places = everything
        if pair is not None and pair[0] != multiclass.REST:
            places = np.concatenate([members[pair[0]], members[pair[1]]])
        fitted = fit_boundary(whole, pair, places, guesses, tally.watch, inner)
        tally.watch(0, fitted.boundary.certificate.kkt_violation, finished=1)
        return fitted

    return outer.map(fit, tally.boundaries)


def warm_up() -> None:
    """Run every compiled loop that training uses."""
    warm_up_kernels(np.float32, np.float64)
    for dtype in (np.float32, np.float64):
        empty, none = np.empty((0, 0), dtype), np.arange(0)
        copy_known(empty, none, none, none, empty)
    X = np.random.default_rng(0).normal(size=(4200, 2))
    data = Data(X, (X[:, 0] > 0).astype(np.int64))
    train(data, Settings(kernel=Kernel("linear")))
    train(Data(X[:20], data.labels[:20]), Settings(solver="smo", tol=1e-10))
    train(data, Settings(kernel=Kernel("rbf", 1e-12), tol=0.5))
    wide = sparse.hstack([sparse.eye_array(600), X[:600]], "csr")
    train(Data(wide, data.labels[:600]), Settings(kernel=Kernel("linear"), scaling="none"))
