from typing import Annotated, Literal

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.jobs import workers
from app.operations.metrics import Telemetry
from app.runtime.loops import Loops
from app.web.bodies import router
from app.web.context import Configuration, Database, part
from widemargin.errors import Unavailable

routes = router("", "Operations")


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Liveness):
    workers: int = Field(description="Live workers. With none, jobs wait in the queue.")
    failing: list[str] = Field(description="Background loops of those workers that meet errors.")


@routes.get("/health/live")
async def live() -> Liveness:
    """Check that the process answers"""
    return Liveness()


@routes.get("/health/ready")
def ready(
    database: Database, config: Configuration, loops: Annotated[Loops, part("loops")]
) -> Readiness:
    """Check that requests can be served, and count the live workers"""
    if failing := loops.failing:
        detail = f"The background loop `{failing[0]}` meets errors. The log has the details."
        raise Unavailable("loop-failing", detail)
    with database.connect() as connection:
        live = workers.live(connection, config.worker_timeout)
    failing = sorted({name for each in live for name in each.failing or ()})
    return Readiness(workers=len(live), failing=failing)


@routes.get("/metrics", response_class=PlainTextResponse)
def read_metrics(metrics: Annotated[Telemetry, part("metrics")]) -> Response:
    """Read the Prometheus metrics"""
    return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
