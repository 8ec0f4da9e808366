"""Which variables stay active, and which of those are worked on next."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.scans import Iterate, candidates, steeper_than
from solver.problem import Problem


def shrink(at: Iterate, active: Ints, slopes: Floats, spare: float) -> Ints:
    """Drop the variables that are further than `spare` from being in a violating pair."""
    out = np.empty(len(active), np.int64)
    floors = np.minimum(-slopes[:, ::-1] - spare, slopes)
    return out[: steeper_than(at, active, np.maximum(floors, -1e300), out)]


def working_set(problem: Problem, at: Iterate, active: Ints, kept: Ints, size: int) -> Ints:
    """`kept`, filled up to `size` with the worst of each violating end."""
    taken = np.zeros(len(at.beta), bool)
    taken[kept] = True
    chosen, room = [kept], size - len(kept)
    found, slopes = np.empty(len(active), np.int64), np.empty(len(active))
    for ends_left in range(2 * len(problem.constraints.totals), 0, -1):
        group, end = divmod(ends_left - 1, 2)
        count, share = candidates(at, active, taken, group, end, found, slopes), room // ends_left
        best = found[:count]
        if count > share:
            best = best[np.argpartition(slopes[:count], share)[:share]]
        taken[best] = True
        chosen.append(best.copy())
        room -= len(best)
    return np.concatenate(chosen)
