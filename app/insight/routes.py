from fastapi import Response

from app.insight import explanation
from app.insight.schemas import ExplainRequest, Explanations
from app.models.routes import Stored
from app.prediction.routes import Predicting
from app.web.bodies import router
from app.web.replies import json_reply, problems

routes = router("/v1/models/{ref}", "Insight")
routes.responses |= problems(404)


@routes.post("/explain", response_model=Explanations)
def explain(body: ExplainRequest, model: Stored, predictor: Predicting) -> Response:
    """Explain predictions by the training rows that decide them

    Each row's score is split among the support vectors and, with a linear kernel, among the
    columns. With many classes the score is the winner's against the runner-up.
    """
    return json_reply(explanation.explain(predictor, model, body))
