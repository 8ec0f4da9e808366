"""The real service as processes, a real PostgreSQL, and a client for them."""

import contextlib
import glob
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import numpy as np
import psutil
import psycopg

from tests.shared import shared, unavailable

COMMAND = str(Path(sys.executable).with_name("widemargin"))
THREE_POINTS = {"X": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=90, pause=0.05):
    """The first true value of `condition()`. The deadline only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return value


def problem(reply, status, slug=None):
    """The detail of a reply that must be this problem."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert slug is None or reply.json()["type"].endswith(f"/{slug}"), reply.text
    return reply.json()["detail"]


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


class Client(httpx.Client):
    def ok(self, method, path, **options):
        reply = self.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def read(self, path, **params):
        return self.ok("GET", path, params=params)

    def upload(self, content, **options):
        """`content` is bytes, or the name of a shared data file."""
        if isinstance(content, str):
            content = shared(f"data/{content}").read_bytes()
        return self.ok("POST", "/v1/datasets", content=content, params=options)

    def submit(self, dataset=THREE_POINTS, **job):
        return self.ok("POST", "/v1/jobs", json={"dataset": dataset, **job})

    def wait(self, job):
        return self.ok("GET", f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=100"})

    def run(self, dataset=THREE_POINTS, **job):
        return self.wait(self.submit(dataset, **job))

    def train(self, dataset=THREE_POINTS, **job):
        """The path of the new model."""
        ended = self.run(dataset, **job)
        assert ended["status"] == "succeeded", ended
        return f"/v1/models/{ended['model']}"

    def predict(self, model, X, *include):
        return self.ok("POST", f"{model}/predict", json={"X": X}, params={"include": include})

    def evaluate(self, model, dataset):
        return self.ok("POST", f"{model}/evaluate", json={"dataset": dataset})


class Deployment:
    """Processes that share a database. Leaving it kills them all."""

    def __init__(
        self, folder, database_url=None, command=COMMAND, inherited=os.environ, **settings
    ):
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.database_url = database_url or f"sqlite:///{self.folder}/widemargin.db"
        self.settings = {"database_url": self.database_url, **settings}
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = Client(base_url=self.url, timeout=120)
        self.log = self.folder / "service.log"
        self.inherited, self.processes = inherited, []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.client.close()
        for process in self.processes:
            self.kill(process)
        if failure and self.log.exists():
            print(self.log.read_text()[-5000:])

    def environment(self, **settings):
        inherited = {k: v for k, v in self.inherited.items() if not k.startswith("WIDEMARGIN_")}
        own = {f"WIDEMARGIN_{k.upper()}": str(v) for k, v in (self.settings | settings).items()}
        return inherited | own

    def call(self, *arguments, **settings):
        """Run a command to its end."""
        options = {"cwd": self.folder, "env": self.environment(**settings), "timeout": 120}
        return subprocess.run([self.command, *arguments], capture_output=True, text=True, **options)

    def start(self, *arguments, **settings):
        with self.log.open("ab") as log:
            process = psutil.Popen(
                [self.command, *arguments],
                cwd=self.folder,
                env=self.environment(**settings),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def serve(self, *arguments, workers=1, **settings):
        """Returns once the API answers, and its workers are alive."""
        own = ["--port", str(self.port), "--workers", str(workers)]
        process = self.start("serve", *own, *arguments, **settings)

        def ready():
            assert process.poll() is None, self.log.read_text()
            return self.live_workers() >= workers

        until(ready, 180, pause=0.25)  # each answer takes CPU from a worker that is starting
        return process

    def logged(self):
        *whole, _unfinished = self.log.read_text().split("\n")
        return [*map(json.loads, whole)]

    def live_workers(self):
        """-1 while the API does not answer."""
        try:
            return self.client.get("/health/ready").json().get("workers", -1)
        except httpx.TransportError:
            return -1

    @staticmethod
    def kill(process):
        """kill -9 of a process and all that it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()


class Postgres:
    """A server of the tests' own, on loopback."""

    def __init__(self):
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"))
        self._pg_ctl = shutil.which("pg_ctl") or (debian[-1] if debian else None)
        if self._pg_ctl is None:
            unavailable("PostgreSQL's pg_ctl is not installed")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="widemargin-pg-")), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self.control("init", "-o", "--username=postgres --auth=trust --no-sync --encoding=UTF8")
        self.start()

    def control(self, *arguments):
        command = [self._pg_ctl, "-D", self.folder / "data", "-l", self.folder / "log", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)

    def start(self):
        self.control("start", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def close(self):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self.folder)

    def new_database(self, options=""):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"


def slow_job():
    """Random labels under a huge C: it runs for minutes, so a test can catch it running."""
    random = np.random.default_rng(0)
    dataset = {
        "X": random.random((9000, 6)).round(4).tolist(),
        "y": random.integers(0, 2, 9000).tolist(),
    }
    return {"dataset": dataset, "params": {"C": 1e9, "gamma": 3, "tol": 1e-5}}
