"""Python threads over compiled loops, which release the GIL.

numba's own threading layers are avoided: its fallback aborts when two threads enter it, and a
server has many.
"""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")

# In multiply-adds, about 0.1 ms of them: waking a thread costs as much.
_WORTH_A_THREAD = 3_000_000
_SLICES_PER_THREAD = 8


class Team:
    """The calling thread and `size - 1` helpers, which start when first needed."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._helpers = ThreadPoolExecutor(max(1, size - 1), "solver")

    @staticmethod
    @cache
    def of(size: int) -> "Team":
        """One team of each size for the process, so that its threads are started once."""
        return Team(size)

    def map(self, task: Callable[[int], T], count: int) -> list[T]:
        """[task(0), task(1), ...]. Each thread takes the next task when it is free."""
        if self.size == 1 or count == 1:
            return [task(index) for index in range(count)]
        results: dict[int, T] = {}
        errors: list[BaseException] = []
        tickets = itertools.count()

        def work() -> None:
            try:
                while not errors and (index := next(tickets)) < count:
                    results[index] = task(index)
            except BaseException as error:
                errors.append(error)

        helping = [self._helpers.submit(work) for _ in range(min(self.size, count) - 1)]
        work()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        if errors:
            raise errors[0]
        return [results[index] for index in range(count)]

    def split(self, task: Callable[[slice], None], rows: int, work_per_row: float) -> None:
        """Run `task` on slices that cover range(rows)."""
        worthwhile = int(rows * work_per_row / _WORTH_A_THREAD)
        if self.size == 1 or worthwhile < 2:
            task(slice(0, rows))
            return
        count = min(rows, self.size * max(1, min(_SLICES_PER_THREAD, worthwhile // 16)))
        self.map(lambda i: task(slice(rows * i // count, rows * (i + 1) // count)), count)


ALONE = Team()
