"""An answer as JSON or CSV."""

import csv
import io
from collections.abc import Collection
from typing import Any

from fastapi import Response

from app.prediction.service import Answer
from app.web.replies import json_reply

MODEL_HEADER = "Widemargin-Model"


def as_json(answer: Answer, include: Collection[str]) -> Response:
    reply: dict[str, Any] = {
        "model": answer.model.reference,
        "predictions": answer.predictions,
        "warnings": [notice.model_dump() for notice in answer.warnings],
    }
    if include:
        reply["classes"] = answer.model.artifact.facts.classes
    if "scores" in include:
        reply["scores"] = answer.prediction.scores
    if "probabilities" in include:
        reply["probabilities"] = answer.probabilities()
    return json_reply(reply)


def as_csv(answer: Answer, include: Collection[str]) -> Response:
    """CSV has no place for the version or the warnings' codes, so headers carry them."""
    classes, scores = answer.model.artifact.facts.classes or [], answer.prediction.scores
    columns = {"prediction": [_as_text(value) for value in answer.predictions]}
    if "scores" in include:
        names = ["score"] if scores.ndim == 1 else [f"score_{label}" for label in classes]
        columns |= zip(names, scores.reshape(len(scores), -1).T.tolist(), strict=True)
    if "probabilities" in include:
        names = [f"probability_{label}" for label in classes]
        columns |= zip(names, answer.probabilities().T.tolist(), strict=True)
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    headers = {MODEL_HEADER: answer.model.reference}
    if answer.warnings:
        headers["Widemargin-Warnings"] = ", ".join(dict.fromkeys(n.code for n in answer.warnings))
    return Response(text.getvalue(), headers=headers, media_type="text/csv")


def _as_text(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    risky = isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip()[:1] in tuple("=+-@")
    )
    return f"'{value}" if risky else value
