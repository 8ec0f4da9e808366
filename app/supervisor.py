"""Keeps `serve`'s other processes running."""

import logging
import socket
import time
from multiprocessing.process import BaseProcess
from typing import Literal

import sqlalchemy as sa

from app.config import Config
from app.db.engine import new_id
from app.jobs import workers
from app.runtime import logs, processes
from app.runtime.loops import Loops

_FROZEN = 3  # further timeouts that a silent worker has to come back, before it is killed


class Supervisor:
    def __init__(
        self,
        config: Config,
        worker_config: Config,
        database: sa.Engine,
        listener: socket.socket,
        loops: Loops,
    ) -> None:
        self._config, self._worker_config = config, worker_config
        self._database, self._listener, self._loops = database, listener, loops
        self._children: dict[str, BaseProcess] = {}
        self._silent_since: dict[str, float] = {}
        loops.start("processes", self._replace_dead)
        loops.start("frozen workers", self._kill_frozen)

    def start(self, kind: Literal["worker", "api"], count: int) -> None:
        for _ in range(count):
            self._start(kind)

    def stop(self) -> None:
        self._loops.stop()
        for child in self._children.values():
            child.terminate()
        for child in self._children.values():
            child.join(8)
            child.kill()

    def _start(self, kind: str) -> None:
        name = new_id(kind)
        if kind == "worker":
            self._children[name] = processes.start(
                "app.worker.entry:run", self._worker_config, name
            )
        else:
            self._children[name] = processes.start(
                "app.api.server:serve", self._config, self._listener
            )

    def _replace_dead(self) -> float:
        for name, child in list(self._children.items()):
            if not child.is_alive():
                logs.log("replacing a process", logging.WARNING, name=name, code=child.exitcode)
                self._start(name.partition("_")[0])
                del self._children[name]
                with self._database.begin() as connection:
                    workers.sign_off(connection, name)
        return 1.0

    def _kill_frozen(self) -> float:
        """After an outage every worker is silent for a moment, so the silence must last."""
        timeout = self._config.worker_timeout
        try:
            with self._database.connect() as connection:
                silences = workers.silences(connection)
            silent = {name for name, seconds in silences.items() if seconds >= timeout}
        except sa.exc.DBAPIError:  # or the schema is not there yet
            silent = set()
        now = time.monotonic()
        self._silent_since = {name: self._silent_since.get(name, now) for name in silent}
        for name, since in self._silent_since.items():
            if name in self._children and now - since > _FROZEN * timeout:
                self._children[name].kill()
        return timeout / 3
