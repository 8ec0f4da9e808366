"""Background work that no error ends, and whose failures the health check shows."""

import logging
import threading
from collections.abc import Callable

from app.db import workspaces
from app.db.engine import OUTAGES, outage
from app.runtime import logs

_AFTER_FAILURE = 0.5  # seconds


class Loops:
    def __init__(self) -> None:
        self._stopping, self._threads = threading.Event(), list[threading.Thread]()
        self._faults: dict[str, bool] = {}  # whether each is one of ours, and not an outage

    @property
    def failing(self) -> list[str]:
        """Those whose last turn met an error other than an outage of the database."""
        return sorted(name for name, is_ours in self._faults.copy().items() if is_ours)

    def start(self, name: str, turn: Callable[[], float]) -> None:
        """Each `turn` returns the seconds until the next."""
        thread = threading.Thread(target=self._repeat, args=(name, turn), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def begin_no_turn(self) -> None:
        self._stopping.set()

    def stop(self) -> None:
        self.begin_no_turn()
        for thread in self._threads:
            thread.join(1)

    def _repeat(self, name: str, turn: Callable[[], float]) -> None:
        workspaces.current.set(workspaces.ALL)
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                pause = turn()
                self._faults.pop(name, None)
            except Exception as error:
                pause, is_ours = _AFTER_FAILURE, not isinstance(error, OUTAGES)
                if self._faults.get(name) is is_ours:  # once is enough
                    continue
                self._faults[name] = is_ours
                if is_ours:
                    logs.log_exception(f"the loop `{name}` failed")
                else:
                    logs.log(f"the loop `{name}` waits", logging.WARNING, cause=outage(error).slug)
