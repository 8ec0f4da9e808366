from typing import Annotated

from fastapi import Query, Response

from app.insight import explanation
from app.insight.plots import service as plots
from app.insight.schemas import ExplainRequest, Explanations, PlotQuery
from app.models.routes import Stored
from app.prediction.routes import Predicting
from app.web.bodies import router
from app.web.context import Database
from app.web.replies import json_reply, problems

routes = router("/v1/models/{ref}", "Insight")
routes.responses |= problems(404)

_SVG = "image/svg+xml"
# Opened by itself, an SVG is a page of this origin. This lets it load and run nothing.
_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


@routes.post("/explain", response_model=Explanations)
def explain(body: ExplainRequest, model: Stored, predictor: Predicting) -> Response:
    """Explain predictions by the training rows that decide them

    Each row's score is split among the support vectors and, with a linear kernel, among the
    columns. With many classes the score is the winner's against the runner-up.
    """
    return json_reply(explanation.explain(predictor, model, body))


@routes.get(
    "/plot.svg",
    response_class=Response,
    responses={200: {"content": {_SVG: {"schema": {"type": "string"}}}}},
)
async def plot(model: Stored, query: Annotated[PlotQuery, Query()], database: Database) -> Response:
    """Draw the boundary, the margins and the support vectors

    A model of one or two columns is drawn whole. Of a wider one, `x` and `y` choose a slice.
    Without them a classifier shows its histogram of margins, and a regression its predictions
    against the targets.
    """
    return Response(await plots.plot(database, model, query), headers=_POLICY, media_type=_SVG)
