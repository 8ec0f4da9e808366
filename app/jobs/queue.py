"""The only module that knows DBOS. A workflow carries a task's id; all else is in our tables."""

import threading
from collections.abc import Callable, Collection

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, error

Error = error.DBOSException

# Fixed, because DBOS runs only the workflows of its own version: the default, a hash of the code,
# would strand queued jobs at every upgrade.
_VERSION = "1"
_APPLICATION = "widemargin"
# A worker takes one task from each lane. An id starts with its lane, so quick ones sort first.
QUICK, USUAL = "quick", "task"
_QUEUES = {USUAL: "tasks", QUICK: "quick-tasks"}
_WORKFLOW = "task.v1"
_POLLING_SECONDS = 5.0  # a look costs DBOS milliseconds, so workers `wake` it when there is work


def lane_of(task_id: str) -> str:
    return task_id.partition("_")[0]


def migrate(database: sa.Engine) -> None:
    DBOS.migrate(database.url.render_as_string(hide_password=False))


class Queue:
    def __init__(self, database: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=database,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def put(self, connection: sa.Connection, task_id: str, *, urgent: bool) -> None:
        """In the caller's transaction, so that a task and its place in the queue exist together."""
        options: EnqueueOptions = {
            "workflow_name": _WORKFLOW,
            "queue_name": _QUEUES[lane_of(task_id)],
            "workflow_id": task_id,
            "app_version": _VERSION,
            "priority": 1 if urgent else 2,
        }
        self._client.enqueue_in_transaction(connection, options, task_id)

    def holders(self) -> set[str]:
        """The workers that have taken a task and not finished it."""
        running = self._client.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in running if workflow.executor_id}

    def forget_finished(self) -> None:
        finished = self._client.list_workflows(
            status="SUCCESS", limit=5000, load_input=False, load_output=False
        )
        if finished:
            self._client.delete_workflows([workflow.workflow_id for workflow in finished])


def consume(database: sa.Engine, worker_id: str, run: Callable[[str], None]) -> None:
    """From now on, call `run` with each task's id, at least once, and one at a time in a lane."""
    DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": database.url.render_as_string(hide_password=False),
            "system_database_engine": database,
            "serializer": DBOSPortableJSONSerializer(),
            "application_version": _VERSION,
            "executor_id": worker_id,
            "run_migrations": False,
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )

    # Tries are counted in our own table, where a task that was handed back does not spend one.
    @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
    def workflow(task_id: str) -> None:
        # On a thread of its own, where enqueueing further tasks is no part of this workflow.
        thread = threading.Thread(target=run, args=[task_id], daemon=True)
        thread.start()
        thread.join()

    client = DBOSClient(system_database_engine=database, application_name=_APPLICATION)
    for name in _QUEUES.values():
        client.register_queue(name, worker_concurrency=1, polling_interval_sec=_POLLING_SECONDS)
    DBOS.launch()


def requeue(worker_ids: Collection[str]) -> None:
    """Put the tasks that these workers hold back in the queue. Only a consumer can."""
    DBOS.recover_workflows(list(worker_ids))
    for lane in _QUEUES:
        wake(lane)


def wake(lane: str) -> None:
    """Have this consumer look for a task now."""
    DBOS.wake_queue(_QUEUES[lane])
