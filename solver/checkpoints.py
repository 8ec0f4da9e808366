"""Saves the alphas of a fit under way, so that another process can go on from them."""

import time
from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Ints, ranges
from solver.problem import Problem
from solver.storage import Arrays
from solver.warm_start import guess_from

_SLOWING = 0.1  # the wait for the next one grows to this share of the time so far


class Checkpoints:
    """Calls `save` about every `seconds`. `saved` is what it was given in an earlier try at the
    same data and settings.

    An entry is a boundary, a distinct row and its coefficient. Any entries are a valid guess, so
    one read while another thread moves it costs a few steps and no more.
    """

    def __init__(
        self, save: Callable[[Arrays], None], seconds: float, saved: Arrays | None = None
    ) -> None:
        self._save, self._seconds = save, seconds
        saved = saved or _entries(np.arange(0), np.arange(0), np.empty(0))
        order = np.argsort(saved["boundaries"], kind="stable")
        self._saved = {name: array[order] for name, array in saved.items()}
        self._began = time.monotonic()
        self._due = self._began + seconds
        self._batches: dict[int, Callable[[], Arrays]] = {}

    def covers(self, boundaries: Ints) -> bool:
        return len(self._entries_of(boundaries)[0]) > 0

    def guess(self, boundaries: Ints, places: Ints, problem: Problem) -> Floats:
        entries, runs = self._entries_of(boundaries)
        rows, values = self._saved["places"][entries], self._saved["coefficients"][entries]
        return guess_from(problem, places, runs, rows, values)

    def _entries_of(self, boundaries: Ints) -> tuple[Ints, Ints]:
        """The saved entries, and for each, its index into `boundaries`."""
        starts, ends = np.searchsorted(self._saved["boundaries"], [boundaries, boundaries + 1])
        return ranges(starts, ends - starts), np.repeat(np.arange(len(starts)), ends - starts)

    def follow(self, boundary: int, places: Ints, beta: Floats) -> None:
        """From now on, read this boundary from `beta`, which its solver changes in place."""

        def entries() -> Arrays:
            coefficients = beta.reshape(len(places), -1).sum(axis=1)
            kept = np.flatnonzero(coefficients)
            return _entries(np.full(len(kept), boundary), places[kept], coefficients[kept])

        self._batches[boundary] = entries

    def keep(self, boundaries: Ints, counts: Ints, places: Ints, coefficients: Floats) -> None:
        """These are finished."""
        self._batches[int(boundaries[0])] = lambda: _entries(
            np.repeat(boundaries, counts), places, coefficients
        )

    def save_if_due(self) -> None:
        now = time.monotonic()
        if now < self._due or not self._batches:
            return
        self._due = now + max(self._seconds, _SLOWING * (now - self._began))
        parts = [entries() for entries in list(self._batches.values())]
        begun = np.concatenate([part["boundaries"] for part in parts])
        waiting = ~np.isin(self._saved["boundaries"], begun)
        parts.append({name: array[waiting] for name, array in self._saved.items()})
        self._save({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _entries(boundaries: Ints, places: Ints, coefficients: Floats) -> Arrays:
    return {"boundaries": boundaries, "places": places, "coefficients": coefficients}
