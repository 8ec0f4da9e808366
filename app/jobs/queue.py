"""The only module that knows DBOS. A job is a workflow, and each task that it shares is a child."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias
from weakref import WeakValueDictionary

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, error

from app.db.engine import OUTAGES, Poll

Error = error.DBOSException

# A workflow in `jobs` only hands out tasks and waits for them. One in another lane does work.
Lane: TypeAlias = Literal["jobs", "work", "quick"]
_AT_ONCE: dict[Lane, int] = {"jobs": 128, "work": 1, "quick": 1}  # for each worker
_AT_ONCE_A_WORKSPACE = 32

# DBOS runs only the workflows of its own version. Count it up when a job's steps or their results
# change, and have a migration set `jobs.tries` to null, so that unfinished jobs start again.
_VERSION = "2"
_APPLICATION = "widemargin"
_POLLING_SECONDS = 5.0  # a look costs DBOS milliseconds, so workers wake it when there is work
_UNFINISHED = ("ENQUEUED", "PENDING")


def migrate(database: sa.Engine) -> None:
    DBOS.migrate(database.url.render_as_string(hide_password=False))


@cache
def _workflows(dialect: str) -> sa.TableClause:
    """DBOS's own table, for three questions that are asked too often for its API."""
    names = "workflow_uuid", "queue_name", "status", "executor_id"
    schema = None if dialect == "sqlite" else "dbos"
    return sa.table("workflow_status", *[sa.column(name) for name in names], schema=schema)


def is_still_ours(connection: sa.Connection) -> bool:
    """Within a workflow: false once it has been taken from this worker, which seemed dead."""
    table = _workflows(connection.dialect.name)
    holder = sa.select(table.c.executor_id).filter_by(
        workflow_uuid=DBOS.workflow_id, status="PENDING"
    )
    return bool(connection.scalar(holder) == DBOS.executor_id)


def _options(workflow: str, lane: Lane, job: Any, *, urgent: bool) -> EnqueueOptions:
    """DBOS gives each turn to a random partition of those that wait, and there goes by priority."""
    return {
        "workflow_name": workflow,
        "queue_name": lane,
        "queue_partition_key": job.workspace,
        "app_version": _VERSION,
        "priority": 2 * job.priority - urgent,
    }


class Queue:
    def __init__(self, database: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=database,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def put(self, connection: sa.Connection, job: Any) -> None:
        """In the caller's transaction, so that a job and its place in the queue exist together."""
        options = _options("job", job.lane, job, urgent=True)
        options["workflow_id"] = f"{job.id}.{_VERSION}"
        self._client.enqueue_in_transaction(connection, options, job.id, job.lane)

    def _list(self, **which: Any) -> list[Any]:
        return self._client.list_workflows(**which, load_input=False, load_output=False)

    def holders(self) -> set[str]:
        """The workers that have taken a workflow and not finished it."""
        running = self._list(status="PENDING", app_version=_VERSION)
        return {workflow.executor_id for workflow in running if workflow.executor_id}

    def finished_jobs(self) -> list[str]:
        """Those whose workflows ended a second ago, which leaves their tasks time to notice."""
        ended = self._list(
            name="job", status=["SUCCESS", "ERROR"], app_version=_VERSION, limit=1000
        )
        old = (each for each in ended if each.updated_at < 1000 * (time.time() - 1))
        return [each.workflow_id.partition(".")[0] for each in old]

    def forget(self, job_ids: Sequence[str]) -> None:
        """With their tasks, of which some may still be queued."""
        workflows = [f"{job_id}.{_VERSION}" for job_id in job_ids]
        self._client.delete_workflows(workflows, delete_children=True)

    def forget_older_versions(self) -> None:
        for version in map(str, range(1, int(_VERSION))):
            while found := self._list(app_version=version, limit=5000):
                self._client.delete_workflows([each.workflow_id for each in found])


class Consumer:
    """A worker's side of the queue. A process has one."""

    def __init__(self, database: sa.Engine, worker_id: str) -> None:
        self._database, self._id = database, worker_id
        self._running, self._counting = Counter[Lane](), threading.Lock()
        self._awaited = WeakValueDictionary[str, threading.Event]()
        self._active_at = 0.0
        table = _workflows(database.dialect.name)
        # The first condition is there for SQLite, to use DBOS's partial index.
        waiting = sa.exists().where(table.c.status.in_(_UNFINISHED), table.c.status == "ENQUEUED")
        by_lane = (waiting.where(table.c.queue_name == lane) for lane in _AT_ONCE)
        self._waiting = Poll(database, sa.select(*by_lane))

    def start(
        self, run_job: Callable[[str, Lane], None], run_task: Callable[[str, str, Any], Any]
    ) -> None:
        """From now on, call these at least once for each job, and each task of `map`."""
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": self._database.url.render_as_string(hide_password=False),
                "system_database_engine": self._database,
                "serializer": DBOSPortableJSONSerializer(),
                "application_version": _VERSION,
                "executor_id": self._id,
                "run_migrations": False,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        # Tries are counted with the job, where a task that was handed back does not spend one.
        @DBOS.workflow(name="job", max_recovery_attempts=None)
        def job(job_id: str, lane: Lane) -> None:
            with self._occupying(lane):
                run_job(job_id, lane)

        @DBOS.workflow(name="task", max_recovery_attempts=None)
        def task(job_id: str, spec: Any) -> Any:
            with self._occupying("work"):
                return run_task(job_id, str(DBOS.workflow_id), spec)

        client = DBOSClient(system_database_engine=self._database, application_name=_APPLICATION)
        for lane, most in _AT_ONCE.items():
            client.register_queue(
                lane,
                worker_concurrency=most,
                partition_worker_concurrency=min(most, _AT_ONCE_A_WORKSPACE),
                polling_interval_sec=_POLLING_SECONDS,
            )
        DBOS.listen_queues([*_AT_ONCE])
        DBOS.launch()

    @contextlib.contextmanager
    def _occupying(self, lane: Lane) -> Iterator[None]:
        with self._counting:
            self._running[lane] += 1
        try:
            yield
        finally:
            with self._counting:
                self._running[lane] -= 1
            self._active_at = time.monotonic()
            if ended := self._awaited.get(str(DBOS.workflow_id)):
                ended.set()

    def map(self, job: Any, specs: Sequence[Any], *, urgent: bool) -> Iterator[Any]:
        """Within a job's workflow. When that is replayed, DBOS gives the recorded results."""
        options, handles = _options("task", "work", job, urgent=urgent), []
        for spec in specs:
            handles.append(DBOS.enqueue_workflow_with_options(options, job.id, spec))
            if not self._running["work"]:
                DBOS.wake_queue("work")
        for handle in handles:
            self._wait_for(handle.workflow_id)
            yield handle.get_result()

    def _wait_for(self, task_id: str) -> None:
        """DBOS polls at one rate, too slow for short tasks or too dear for long ones."""
        table, pause = _workflows(self._database.dialect.name), 0.01
        own = sa.select(table.c.status).where(table.c.workflow_uuid == task_id)
        ended_here = self._awaited[task_id] = threading.Event()
        while True:
            with contextlib.suppress(*OUTAGES), self._database.connect() as connection:
                if connection.scalar(own) not in _UNFINISHED:
                    return
            if ended_here.wait(pause := min(2 * pause, 0.1)):
                ended_here.clear()
                time.sleep(pause := 0.001)  # DBOS has yet to record its result

    def look_for_work(self) -> float:
        """The seconds until the next look, which is sooner just after some work."""
        (waiting,) = self._waiting.rows()
        for (lane, most), has_work in zip(_AT_ONCE.items(), waiting, strict=True):
            if has_work and self._running[lane] < most:
                DBOS.wake_queue(lane)
        return 0.01 if time.monotonic() - self._active_at < 0.2 else 0.05

    def recover(self, worker_ids: Collection[str]) -> None:
        """Put the workflows that these workers hold back in the queue."""
        DBOS.recover_workflows(list(worker_ids))
