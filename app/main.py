"""The app factory."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.access import keys
from app.access.guard import Guard
from app.config import Config
from app.console import add_console
from app.datasets import routes as datasets
from app.db.engine import OUTAGES
from app.db.tables import counters
from app.exchange import routes as exchange
from app.gateway import Gateway
from app.insight import routes as insight
from app.jobs import routes as jobs
from app.jobs.queue import Queue
from app.limits import reading_limits
from app.models import routes as models
from app.models.cache import ModelCache
from app.models.service import REVISION
from app.operations import routes as operations
from app.operations.metrics import Metrics
from app.prediction import routes as prediction
from app.prediction.service import Predictor
from app.promotion import routes as promotion
from app.protocols import routes as protocols
from app.web.replies import error_reply
from app.workbench import add_workbench

_WATCH_SECONDS = 0.2

_DESCRIPTION = """Support vector machines as a service, with a proof of optimality for every model.

Work from the top: each route's example builds on the three points of the first ones. Errors are
RFC 9457 problems, whose `detail` says what is wrong, where, and what to do.
"""


def create_app(config: Config, database: sa.Engine) -> Gateway:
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
    state.config, state.database, state.limits = config, database, reading_limits(config)
    state.queue, state.guard = Queue(database), Guard(database)
    state.models = ModelCache(database, config.model_cache_bytes)
    state.metrics = Metrics(database, state.models, config)
    state.predictor = Predictor(
        state.models, reading_limits(config, bodies=True), config.cpus, state.metrics.tally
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
    watching = asyncio.create_task(_watch_for_changes(api))
    yield
    watching.cancel()


async def _watch_for_changes(api: FastAPI) -> None:
    """Other processes change models and keys. This keeps the look for that off every request."""
    reactions = {
        REVISION: api.state.models.forget_references,
        keys.REVISION: api.state.guard.refresh,
    }
    seen: dict[str, float] = {}

    def look() -> None:
        with api.state.database.connect() as connection:
            rows = connection.execute(counters.select().where(counters.c.name.in_(reactions))).all()
        for name, revision in rows:
            if seen.get(name) != revision:
                reactions[name]()
                seen[name] = revision

    while True:
        with contextlib.suppress(*OUTAGES):  # what is in memory goes on being served
            await asyncio.to_thread(look)
        await asyncio.sleep(_WATCH_SECONDS)
