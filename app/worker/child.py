"""A worker's handle on its fitting process."""

import contextlib
import time
from typing import Any

import psutil

from app import processes
from app.config import Config
from app.problems import Problem

STOP = "stop"

_GRACE_SECONDS = 0.7


class Died(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def out_of_memory(config: Config) -> Problem:
    detail = (
        f"Training ran out of memory; a job may use {config.job_memory / 2**20:,.0f} MiB. Use "
        "fewer rows or columns, or give the workers more memory and raise WIDEMARGIN_JOB_MEMORY."
    )
    return Problem.named("out-of-memory", 500, detail)


class Child:
    """It starts warming up at once. Its first message says that it is ready."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = processes.SPAWN.Pipe()
        self._process = processes.start("app.worker.fitter:serve", theirs, self._config)
        theirs.close()
        self._idle_bytes: int | None = None

    def is_ready(self, timeout: float) -> bool:
        """Whether it is warm and idle. One that died while idle is replaced."""
        try:
            if self._idle_bytes is None and self.receive(timeout) is not None:
                self._idle_bytes = self._bytes()
            elif self._idle_bytes is not None:
                self.receive(0)
        except Died:
            time.sleep(timeout)
        return self._idle_bytes is not None

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # `receive` reports the death
            self._pipe.send(message)

    def receive(self, timeout: float) -> Any:
        """The next message, or None. If the process has died, it is replaced."""
        try:
            if self._idle_bytes and self._bytes() > self._idle_bytes + self._config.job_memory:
                self.replace()
                raise Died(out_of_memory(self._config))
            return self._pipe.recv() if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            self._process.join(1)
            code = self._process.exitcode
            self.replace()
        cause = (
            "was killed, most likely for using too much memory"
            if code == -9
            else f"ended with code {code}"
        )
        raise Died(Problem.named("fit-crashed", 500, f"The fitting process {cause}."))

    def abandon(self, last_message: type) -> None:
        """Ask it to drop its work, and replace it if it does not."""
        self.send(STOP)
        deadline = time.monotonic() + _GRACE_SECONDS
        with contextlib.suppress(Died):
            while not isinstance(self.receive(0.05), last_message):
                if time.monotonic() > deadline:
                    self.replace()
                    return

    def release_memory(self) -> None:
        """Memory that the last job left behind must not count against the next."""
        if self._idle_bytes and self._bytes() > self._idle_bytes + self._config.job_memory // 4:
            self.replace()

    def replace(self) -> None:
        self.kill()
        self._pipe.close()
        self._start()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _bytes(self) -> int:
        try:
            memory = psutil.Process(self._process.pid).memory_info()
            # A mapped dataset is the system's to drop, and to read again.
            return int(memory.rss - getattr(memory, "shared", 0))
        except psutil.Error:
            return 0
