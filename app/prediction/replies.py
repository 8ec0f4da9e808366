"""An answer as an HTTP reply."""

from fastapi import Response

from app.web.replies import json_reply
from widemargin.prediction import writing
from widemargin.prediction.answer import Answer
from widemargin.prediction.schemas import Extras

MODEL_HEADER = "Widemargin-Model"


def as_json(answer: Answer, asked: Extras, in_place: bool = False) -> Response:
    return json_reply(writing.as_json(answer, asked, in_place))


def as_csv(answer: Answer, asked: Extras) -> Response:
    """CSV has no place for the version or the warnings' codes, so headers carry them."""
    headers = {MODEL_HEADER: answer.model.reference}
    if warnings := answer.warnings_with(asked.include):
        headers["Widemargin-Warnings"] = ", ".join(dict.fromkeys(n.code for n in warnings))
    return Response(writing.as_csv(answer, asked), headers=headers, media_type="text/csv")
