"""The app factory."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from importlib.metadata import version

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.access import keys
from app.access.guard import Guard
from app.api.console import add_console
from app.api.gateway import Gateway
from app.config import Config
from app.datasets import routes as datasets
from app.db.engine import Poll
from app.db.tables import counters
from app.exchange import routes as exchange
from app.insight import routes as insight
from app.jobs import routes as jobs
from app.jobs.queue import Queue
from app.jobs.watcher import Watcher
from app.models import routes as models
from app.models.cache import ModelCache
from app.models.service import REVISION
from app.operations import routes as operations
from app.operations.metrics import Telemetry
from app.prediction import routes as prediction
from app.prediction.service import Predictor
from app.promotion import routes as promotion
from app.protocols import routes as protocols
from app.runtime.loops import Loops
from app.web.replies import error_reply
from app.workbench import add_workbench

_WATCH_SECONDS = 0.4

_DESCRIPTION = """Support vector machines as a service, with a proof of optimality for every model.

Work from the top: each route's example builds on the three points of the first ones. Errors are
RFC 9457 problems, whose `detail` says what is wrong, where, and what to do.
"""


def create_app(config: Config, database: sa.Engine, loops: Loops | None = None) -> Gateway:
    api = FastAPI(
        title="widemargin",
        version=version("widemargin"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    state = api.state
    state.config, state.database, state.limits = config, database, config.limits
    state.queue, state.guard = Queue(database), Guard(database)
    state.models = ModelCache(database, config.model_cache_bytes)
    state.loops, state.watcher = loops or Loops(), Watcher(database, state.models)
    state.metrics = Telemetry(database, state.models, config)
    state.predictor = Predictor(
        state.models,
        replace(
            config.limits,
            upload_bytes=config.max_body_bytes,
            bytes_setting="WIDEMARGIN_MAX_BODY_BYTES",
        ),
        config.cpus,
        state.metrics.tally,
    )

    for routes in (
        datasets.routes,
        jobs.routes,
        models.routes,
        prediction.routes,
        promotion.routes,
        insight.routes,
        exchange.routes,
        protocols.routes,
        operations.routes,
        models.removals,
        datasets.removals,
        jobs.removals,
    ):
        api.include_router(routes)
    add_console(api)
    add_workbench(api)
    for kind in (HTTPException, RequestValidationError, Exception):
        api.add_exception_handler(kind, _reply_to_error)
    return Gateway(api)


async def _reply_to_error(request: Request, error: Exception) -> Response:
    return error_reply(request, error)


@contextlib.asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    state = api.state
    reactions = {keys.REVISION: state.guard.refresh, REVISION: state.models.refresh}
    revisions = Poll(state.database, counters.select().where(counters.c.name.in_(reactions)))
    seen: dict[str, float] = {}

    def look() -> float:
        """Other processes change keys and models. This keeps the look for that off each request."""
        now = dict(revisions.rows())
        for name, react in reactions.items():
            if seen.get(name) != now.get(name):
                react()
                seen[name] = now[name]
        return _WATCH_SECONDS

    state.loops.start("keys and aliases", look)
    state.loops.start("model cache", state.models.recount)
    yield
    state.loops.stop()
