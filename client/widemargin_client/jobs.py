"""Work that the service does in the background."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Generic, TypeVar

from widemargin_client.common.notices import Json
from widemargin_client.common.progress import Bar
from widemargin_client.connection import PASSING, Connection, route
from widemargin_client.errors import JobFailed, Problem, Unreachable, warn

T = TypeVar("T")

_LOOK = {"Prefer": "wait=0.5"}  # the service answers sooner if the job ends


class Job(Generic[T]):
    """`info` is the service's description, as it was last seen."""

    def __init__(self, connection: Connection, info: Json, result: Callable[[Json], T]) -> None:
        self._connection, self.info, self._result = connection, info, result
        self.id: str = info["id"]
        self._told: list[Json] = []

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.info['status']}>"

    def wait(self, timeout: float | None = None) -> T:
        """Its model, or a batch's dataset. After a TimeoutError the job goes on."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        once = Connection(self._connection.http, retries=0, progress=False)  # `_until` retries
        path, limit = route("jobs", self.id), max(10, min(deadline - time.monotonic(), 60))
        look = partial(once.send, "GET", path, safe=True, headers=_LOOK, timeout=limit)
        with closing(Bar(self._connection.progress)) as bar:
            bar.draw(self.info)
            while not self.info["finished_at"]:
                self.info = _until(deadline, look)
                bar.draw(self.info)
                if time.monotonic() > deadline and not self.info["finished_at"]:
                    raise TimeoutError(f"{self.id} is still {self.info['status']}.")
        self._tell([])
        if self.info["status"] != "succeeded":
            cancelled = {"type": "cancelled", "status": 409, "detail": f"{self.id} was cancelled."}
            raise JobFailed(self.info["error"] or cancelled)
        return _until(deadline, lambda: self._result(self.info))

    def cancel(self) -> None:
        """A job that has ended stays as it is."""
        self.info = self._connection.send("POST", route("jobs", self.id, "cancel"), safe=True)

    def delete(self) -> None:
        """The record of a job that has ended. Its model or output stays."""
        self._connection.send("DELETE", route("jobs", self.id), safe=False)

    def _tell(self, others: list[Json]) -> None:
        """Pass on the warnings that are new."""
        told, self._told = self._told, self._told + others + self.info["warnings"]
        warn(self._told, told)

    def _attend(self) -> T:
        """For a caller that never sees the job, and so could not stop it after a Ctrl-C."""
        try:
            return self.wait()
        except KeyboardInterrupt:
            self.cancel()
            raise


def _until(deadline: float, ask: Callable[[], T]) -> T:
    """A job outlives a restart of the service, whose address is right since it gave us the job."""
    while True:
        try:
            return ask()
        except (Unreachable, Problem) as error:
            if isinstance(error, Problem) and error.status not in (429, *PASSING):
                raise
            if time.monotonic() > deadline:
                raise TimeoutError(f"The job may still be running. {error}") from error
        time.sleep(1)
