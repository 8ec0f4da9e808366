import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from app.datasets.reading import resolve
from app.db.engine import OUTAGES
from app.jobs import batches, service, training
from app.jobs.queue import Queue
from app.jobs.schemas import BatchRequest, Job, JobCheck, JobQuery, JobRequest, Trial
from app.jobs.submission import Submission
from app.jobs.watcher import Watcher
from app.models.routes import Cache, Reference
from app.runtime.logs import log
from app.web import admission
from app.web.bodies import AT_ONCE, router
from app.web.context import Configuration, Database, Paged, part
from app.web.leaving import until_gone
from app.web.replies import problems
from widemargin.schemas import Page
from widemargin.training import kernel_check
from widemargin.training.request import KernelCheck, KernelCheckRequest

routes = router("/v1", "Jobs")
removals = router("/v1/jobs", "Removal")

_LONGEST_WAIT = 3600.0
_KEEP_ALIVE = 15.0
_JOB_AS_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/Job"},
}
_EVENT = {"type": "object", "properties": {"data": _JOB_AS_TEXT}}

JobId = Annotated[
    str,
    Path(
        alias="id", description="A job's id, or `latest`.", json_schema_extra={"example": "latest"}
    ),
]


async def _wait(
    prefer: Annotated[
        str | None,
        Header(
            alias="Prefer",
            description="`wait=SECONDS` holds the reply until the job ends, or the wait does.",
            json_schema_extra={"example": "wait=30"},
        ),
    ] = None,
) -> float:
    """RFC 7240: a preference that is not understood is ignored."""
    wish = re.search(r'(?i)(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "")
    return min(float(wish[1]), _LONGEST_WAIT) if wish else 0.0


Wait = Annotated[float, Depends(_wait)]


Watching = Annotated[Watcher, part("watcher")]


async def _while_wanted(request: Request, watcher: Watcher, job: Job, seconds: float) -> Job:
    if job.finished_at or not seconds:
        return job
    tasks = (
        asyncio.create_task(watcher.wait(job, seconds)),
        asyncio.create_task(until_gone(request)),
    )
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not tasks[0].done():
            raise ClientDisconnect
        return tasks[0].result()
    finally:
        for task in tasks:
            task.cancel()


class _Submitter:
    """Takes a job of either kind, and waits for it as long as the client wishes."""

    def __init__(
        self,
        request: Request,
        response: Response,
        database: Database,
        config: Configuration,
        queue: Annotated[Queue, part("queue")],
        watcher: Watching,
        wait: Wait,
        key: Annotated[
            str | None,
            Header(alias="Idempotency-Key", max_length=255, description="Makes a retry safe."),
        ] = None,
    ) -> None:
        self._response, self._wait = response, wait
        self._follow = partial(_while_wanted, request, watcher)
        self._submission = partial(Submission, database, queue, config, key)

    async def take(self, asked: dict[str, Any], create: Callable[[Submission], Job]) -> Job:
        job = await run_in_threadpool(self._submission(asked).accept, create)
        admission.release()
        log("job accepted", job_id=job.id)
        self._response.headers["Location"] = f"/v1/jobs/{job.id}"
        try:
            job = await self._follow(job, self._wait)
        except OUTAGES:  # the job is stored, and an error would invite a second one
            return job
        if job.finished_at and self._wait:
            self._response.status_code = 200
        return job


Submitter = Annotated[_Submitter, Depends()]
_SUBMITTED = problems(404, 429) | {
    200: {"model": Job, "description": "The job ended within the wait"}
}


@routes.post("/jobs", status_code=202, responses=_SUBMITTED)
async def submit_job(request: JobRequest, submitter: Submitter) -> Job:
    """Queue a training job

    A request that can be seen to be wrong is refused here. One that is accepted always ends, with
    exactly one model or a reason.
    """
    return await submitter.take(
        await run_in_threadpool(request.as_given), partial(training.create, request)
    )


@routes.post("/jobs/check", responses=problems(404))
def check_job(request: JobRequest, database: Database, config: Configuration) -> JobCheck:
    """Show what a training job would do, and queue nothing

    The reply has the `choices` and `warnings` that the job would begin with, or else its refusal.
    """
    return training.dry_run(request, database, config)


@routes.post("/models/{ref}/batches", status_code=202, responses=_SUBMITTED)
async def submit_batch(
    ref: Reference, request: BatchRequest, cache: Cache, submitter: Submitter
) -> Job:
    """Queue a job that predicts every row of a dataset

    Its `output` is a dataset with a row for each, in order, which /v1/datasets/{id}/file serves.
    """
    asked = await run_in_threadpool(request.as_given) | {"scored_by": ref}
    return await submitter.take(asked, partial(batches.create, cache, ref, request))


@routes.get("/jobs")
def list_jobs(database: Database, query: Annotated[JobQuery, Query()]) -> Page[Job]:
    """List jobs, newest first"""
    with database.connect() as connection:
        return service.listing(connection, query)


@routes.get("/jobs/{id}", responses=problems(404))
async def get_job(request: Request, job_id: JobId, watcher: Watching, wait: Wait) -> Job:
    """Read a job's status and progress"""
    return await _while_wanted(
        request, watcher, await run_in_threadpool(watcher.read, job_id), wait
    )


@routes.get(
    "/jobs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"itemSchema": _EVENT}}}} | problems(404),
)
def follow_job(job_id: JobId, watcher: Watching) -> StreamingResponse:
    """Follow a job as server-sent events

    Each event's data is the job, sent whenever it changes. The stream closes when the job ends.
    """

    async def events(first: Job) -> AsyncIterator[str]:
        sent = None
        async with aclosing(watcher.follow(first, _KEEP_ALIVE)) as changes:
            async for job in changes:
                yield f"data: {job.model_dump_json()}\n\n" if job != sent else ": waiting\n\n"
                sent = job

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(watcher.read(job_id)), 200, headers, "text/event-stream")


@routes.get("/jobs/{id}/trials", responses=problems(404))
def list_trials(job_id: JobId, database: Database, paging: Paged) -> Page[Trial]:
    """List a search's candidates and their scores"""
    with database.connect() as connection:
        return service.list_trials(connection, job_id, paging)


@routes.post("/jobs/{id}/cancel", responses=problems(404))
def cancel_job(job_id: JobId, database: Database) -> Job:
    """Cancel a job

    A job that has already ended stays as it is; the reply's `status` tells.
    """
    with database.begin() as connection:
        return service.cancel(connection, job_id)


@removals.delete("/{id}", status_code=204, responses=problems(404, 409), dependencies=AT_ONCE)
def delete_job(job_id: JobId, database: Database) -> None:
    """Delete a job that has ended

    Its model, or a batch's output, stays.
    """
    with database.begin() as connection:
        service.delete(connection, job_id)


@routes.post("/kernels/check", responses=problems(404))
def check_kernel(
    request: KernelCheckRequest, database: Database, config: Configuration
) -> KernelCheck:
    """Check Mercer's condition on a matrix, or on a kernel over a dataset"""
    found = kernel_check.check_kernel(
        request, lambda each: resolve(database, each, config.limits)[1], config
    )
    return KernelCheck.model_validate(found)
