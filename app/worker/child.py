"""A worker's handle on its fitting process."""

import contextlib
import time
from typing import Any

import psutil

from app.config import Config
from app.runtime import processes
from widemargin.errors import Failure

STOP = "stop"

_GRACE_SECONDS = 0.7
_WAITING = 60  # seconds that a sound process may spend on one reply from the database


def out_of_memory(config: Config) -> Failure:
    detail = (
        f"Training ran out of memory; a job may use {config.job_memory / 2**20:,.0f} MiB. Use "
        "fewer rows or columns, or give the workers more memory and raise WIDEMARGIN_JOB_MEMORY."
    )
    return Failure("out-of-memory", detail)


def internal_error(error: Exception) -> Failure:
    detail = f"The job met a fault ({type(error).__name__}). The worker's log has the details."
    return Failure("internal-error", detail)


class Child:
    """It starts warming up at once. Its first message says that it is ready."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = processes.SPAWN.Pipe()
        with theirs:
            self._process = processes.start("app.worker.fitter:serve", theirs, self._config)
        self._idle_bytes: int | None = None
        self._has_work, self._froze = True, False
        self._cpu_seconds, self._looks_without_cpu = -1.0, 0

    @property
    def is_warm(self) -> bool:
        return self._idle_bytes is not None

    def is_ready(self, timeout: float) -> bool:
        """Whether it is warm and idle. One that dies while warming up raises `Failure`."""
        if self._idle_bytes is not None:
            with contextlib.suppress(Failure):  # it died while idle, and has been replaced
                self.receive(0)
        elif self.receive(timeout) is not None:
            self._idle_bytes = self._bytes()
        return self.is_warm

    def give(self, order: object) -> None:
        self._has_work = True
        self._send(order)

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # `receive` reports the death
            self._pipe.send(message)

    def receive(self, timeout: float) -> Any:
        """The next message, or None. A process that has died is replaced, and raises."""
        try:
            if self._idle_bytes and self._bytes() > self._idle_bytes + self._config.job_memory:
                self.replace()
                raise out_of_memory(self._config)
            message = self._pipe.recv() if self._pipe.poll(timeout) else None
            self._has_work &= not getattr(message, "is_last", False)
            return message
        except (EOFError, OSError):
            self._process.join(1)
            code, froze = self._process.exitcode, self._froze
            self.replace()
        cause = (
            "was killed, most likely for using too much memory"
            if code == -9
            else f"ended with code {code}"
        )
        detail = f"The fitting process {'froze' if froze else cause}."
        raise Failure("fit-crashed", detail)

    def kill_if_frozen(self) -> None:
        """Call it once a second, and not from the thread that may be stuck in its pipe.

        Looks are counted, not seconds, since this process may have been frozen along with it.
        """
        own = self._process
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(own.pid)
            is_stopped = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
            used = self.cpu_seconds() if is_stopped or self._has_work else -1.0
            stands_still = 0 <= used == self._cpu_seconds
            self._cpu_seconds, self._looks_without_cpu = (
                used,
                stands_still * (self._looks_without_cpu + 1),
            )
            if self._looks_without_cpu > self._config.worker_timeout + _WAITING * (not is_stopped):
                self._froze = True
                own.kill()

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.Error):
            return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))
        return 0.0

    def abandon(self) -> None:
        """Ask it to drop any work, and replace it if it does not."""
        self._send(STOP)
        deadline = time.monotonic() + _GRACE_SECONDS
        with contextlib.suppress(Failure):
            while self._has_work and self._idle_bytes is not None:
                self.receive(0.05)
                if self._has_work and time.monotonic() > deadline:
                    self.replace()
                    return

    def release_memory(self) -> None:
        """Memory that the last job left behind must not count against the next."""
        if self._idle_bytes and self._bytes() > self._idle_bytes + self._config.job_memory // 4:
            self.replace()

    def replace(self) -> None:
        self.kill()
        self._pipe.close()
        self._idle_bytes = None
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
