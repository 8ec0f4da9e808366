"""Memory that is used again, which saves faulting its pages in."""

from typing import Any

import numpy as np

from solver.arrays import Ints, Reals


class Room:
    """Holds one array at a time."""

    def __init__(self) -> None:
        self.bytes: Reals = np.empty(0, np.uint8)

    def allocate(self, size: int, dtype: Any) -> Reals:
        if size > len(self.bytes):
            self.bytes = np.empty(0, dtype)  # free the old before taking the new
            self.bytes = np.empty(2 * size, dtype)  # pages that are never touched cost nothing
        return self.bytes


class BlockMemory:
    """What one working set leaves to the next: its matrix, or the room for one."""

    def __init__(self) -> None:
        self.rows: Ints = np.empty(0, np.int64)
        self.matrix: Reals = np.empty((0, 0))
        self._rooms = Room(), Room()

    def allocate(self, size: int, dtype: Any) -> Reals:
        """In the room that `matrix` is not in."""
        turn = int(np.may_share_memory(self.matrix, self._rooms[0].bytes))
        return self._rooms[turn].allocate(size, dtype)
