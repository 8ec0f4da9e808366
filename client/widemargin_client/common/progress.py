"""A job's progress, as a line of text that is written over itself."""

import shutil
import sys
import time

from .notices import Json

_WIDTH = 20


class Bar:
    """With `shown` None, it is drawn on terminals and in notebooks, and stays out of logs."""

    def __init__(self, shown: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._shown = watched if shown is None else shown
        self._began, self._length = time.monotonic(), 0

    def draw(self, job: Json) -> None:
        if not self._shown:
            return
        seconds, progress = time.monotonic() - self._began, job["progress"]
        counts = [
            (progress.get(f"{unit}_done") or 0, progress[unit], unit)
            for unit in ("rows", "trials", "cells", "boundaries")
            if (progress.get(unit) or 0) > 1
        ]
        # One solve has no known end, so a mark moves to and fro beside the falling violation.
        bar, note = " " * abs(int(4 * seconds) % (2 * _WIDTH - 2) - _WIDTH + 1) + "#", ""
        if counts:
            done, total, unit = counts[0]
            bar, note = "#" * (_WIDTH * done // total), f"{done:,}/{total:,} {unit}"
        elif progress.get("kkt_violation") is not None:
            note = f"violation {progress['kkt_violation']:.1e}"
        if job["status"] == "succeeded":
            bar = "#" * _WIDTH
        stage = job["status"] if job["finished_at"] else progress["stage"]
        line = f"{stage:<10} [{bar:<{_WIDTH}}] {seconds:.0f}s {note}"
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:<{self._length}}", end="", file=sys.stderr, flush=True)
        self._length = len(line)

    def close(self) -> None:
        if self._length:
            print(file=sys.stderr)
