"""Keeps `serve`'s other processes running."""

import contextlib
import logging
import socket
import threading
import time
from multiprocessing.process import BaseProcess
from typing import Literal

import sqlalchemy as sa

from app import logs, processes
from app.config import Config
from app.db.engine import OUTAGES, new_id
from app.jobs import workers

_FROZEN = 3  # further timeouts that a silent worker has to come back, before it is killed


class Supervisor:
    def __init__(self, config: Config, database: sa.Engine, listener: socket.socket) -> None:
        self._config, self._database, self._listener = config, database, listener
        self._children: dict[str, BaseProcess] = {}
        self._silent_since: dict[str, float] = {}
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def start(self, kind: Literal["worker", "api"], count: int) -> None:
        for _ in range(count):
            self._start(kind)

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.join(5)
        for child in self._children.values():
            child.terminate()
        for child in self._children.values():
            child.join(8)
            child.kill()

    def _start(self, kind: str) -> None:
        name = new_id(kind)
        if kind == "worker":
            self._children[name] = processes.start("app.worker.entry:run", self._config, name)
        else:
            self._children[name] = processes.start("app.server:serve", self._config, self._listener)

    def _watch(self) -> None:
        while not self._stopping.wait(0.5):
            for name, child in list(self._children.items()):
                if not child.is_alive():
                    logs.log("replacing a process", logging.WARNING, name=name, code=child.exitcode)
                    del self._children[name]
                    self._start(name.partition("_")[0])
                    with contextlib.suppress(*OUTAGES), self._database.begin() as connection:
                        workers.sign_off(connection, name)
            self._kill_frozen()

    def _kill_frozen(self) -> None:
        """After an outage every worker is silent for a moment, so the silence must last."""
        try:
            with self._database.connect() as connection:
                alive = workers.alive(connection, self._config.worker_timeout)
                silent = workers.silences(connection).keys() - alive
        except sa.exc.DBAPIError:
            silent = set()
        now = time.monotonic()
        self._silent_since = {name: self._silent_since.get(name, now) for name in silent}
        for name, since in self._silent_since.items():
            if name in self._children and now - since > _FROZEN * self._config.worker_timeout:
                self._children[name].kill()
