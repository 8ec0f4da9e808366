"""An answer as an HTTP reply."""

from collections.abc import Collection

from fastapi import Response

from app.web.replies import json_reply
from widemargin.prediction import writing
from widemargin.prediction.answer import Answer

MODEL_HEADER = "Widemargin-Model"


def as_json(answer: Answer, include: Collection[str], in_place: bool = False) -> Response:
    return json_reply(writing.as_json(answer, include, in_place))


def as_csv(answer: Answer, include: Collection[str]) -> Response:
    """CSV has no place for the version or the warnings' codes, so headers carry them."""
    headers = {MODEL_HEADER: answer.model.reference}
    if warnings := answer.warnings_with(include):
        headers["Widemargin-Warnings"] = ", ".join(dict.fromkeys(n.code for n in warnings))
    return Response(writing.as_csv(answer, include), headers=headers, media_type="text/csv")
