from typing import Annotated, Literal

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.jobs import workers
from app.operations.metrics import Metrics
from app.web.bodies import router
from app.web.context import Configuration, Database, part

routes = router("", "Operations")


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Liveness):
    workers: int = Field(description="Live workers. With none, jobs wait in the queue.")


@routes.get("/health/live")
async def live() -> Liveness:
    """Check that the process answers"""
    return Liveness()


@routes.get("/health/ready")
def ready(database: Database, config: Configuration) -> Readiness:
    """Check that requests can be served, and count the live workers"""
    with database.connect() as connection:
        return Readiness(workers=len(workers.alive(connection, config.worker_timeout)))


@routes.get("/metrics", response_class=PlainTextResponse)
def read_metrics(metrics: Annotated[Metrics, part("metrics")]) -> Response:
    """Read the Prometheus metrics"""
    return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
