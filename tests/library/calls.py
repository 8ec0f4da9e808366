"""The library's functions with their plumbing filled in, and their results as plain data."""

import json
import tempfile
import warnings
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import orjson
import pytest

import widemargin
from solver.threads import ALONE
from tests.shared import shared
from widemargin.config import LibraryConfig
from widemargin.exchange import exporting
from widemargin.exchange.schemas import ExportOptions
from widemargin.model import inspection
from widemargin.model.artifact import from_bytes, to_bytes
from widemargin.model.loaded import Loaded
from widemargin.model.schemas import BoundaryQuery, HeldOutQuery, SupportQuery
from widemargin.prediction import answer, evaluation, writing
from widemargin.prediction.reading import Reader
from widemargin.prediction.schemas import EvaluateRequest, Extras, PredictOptions
from widemargin.prediction.unseen import TrainingRows
from widemargin.schemas import THREE_POINTS, Paging
from widemargin.tables import from_json
from widemargin.training.checks import check
from widemargin.training.request import TrainingRequest

CONFIG = LibraryConfig()
TRAINED_ON = WeakKeyDictionary()  # each model's table
_FOLDER = tempfile.TemporaryDirectory(prefix="widemargin-tests-")
_ALL = 10_000


def _quietly():
    """Tests read the warnings from the results."""
    return warnings.catch_warnings(action="ignore", category=widemargin.WidemarginWarning)


def as_file(content):
    with tempfile.NamedTemporaryFile(dir=_FOLDER.name, delete=False) as file:
        file.write(content)
    return Path(file.name)


def plain(result):
    return orjson.loads(orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY))


def refusal(function, *arguments, slug=None, **options):
    """The detail of the InvalidInput that the call must raise."""
    with pytest.raises(widemargin.InvalidInput) as raised:
        function(*arguments, **options)
    assert slug in (None, raised.value.slug), raised.value.detail
    return raised.value.detail


def read(content, **options):
    """`content` is bytes, or the name of a shared data file."""
    path = shared(f"data/{content}") if isinstance(content, str) else as_file(content)
    with _quietly():
        return widemargin.read(path, **options)


def as_dataset(data):
    """A dict of `X` and perhaps `y` is read as the JSON form."""
    if not isinstance(data, dict):
        return data
    return widemargin.Dataset(from_json(plain(data["X"]), data.get("y"), CONFIG.limits))


def train(dataset=THREE_POINTS, **job):
    """Every model must also come back whole from its file."""
    dataset, validation = as_dataset(dataset), job.get("validation")
    if validation and "holdout" in validation:
        job["validation"] = validation | {"holdout": as_dataset(validation["holdout"])}
    with _quietly():
        model = widemargin.train(dataset, **job)
    assert from_bytes(to_bytes(model.artifact)).facts.model_dump(mode="json") == model.info
    if not isinstance(dataset, list):
        TRAINED_ON[model] = dataset.table
    return model


def checked(dataset, **job):
    """The choices and warnings of a job before it starts."""
    plan, notices = check(as_dataset(dataset).table, None, TrainingRequest(**job), CONFIG)
    choices, found = ([each.model_dump() for each in own] for own in (plan.choices, notices))
    return {"choices": choices, "warnings": found}


def loaded(model):
    return Loaded(model.ref, model.artifact)


def encoded(reader, rows):
    """`rows` is a list, or a file's bytes."""
    return reader.body(rows if isinstance(rows, bytes) else json.dumps({"X": rows}).encode())


def predict(model, rows, *include, **options):
    reader = Reader(model.artifact.recipe, CONFIG.limits, PredictOptions(**options))
    found = answer.predict(loaded(model), encoded(reader, rows), ALONE)
    return plain(writing.as_json(found, Extras(include=include)))


def evaluate(model, dataset, **fields):
    """With the warnings, which `Model.evaluate` raises instead."""
    dataset, asked = as_dataset(dataset), EvaluateRequest(dataset="rows", **fields)
    table = evaluation.read_for(loaded(model), dataset.read_by, asked)
    answers = evaluation.answer_all(ALONE, loaded(model), table, asked, CONFIG.max_classes)
    records = model.info["origin"]["datasets"] if model.info["origin"] else []
    known = TrainingRows(model.artifact, None, any(r["sha256"] == dataset.sha256 for r in records))
    found = evaluation.evaluate(answers, known, table, asked, model.ref)
    return found.model_dump(mode="json", exclude_none=True)


def download(model, format="native", **options):
    return exporting.export(loaded(model), ExportOptions(format=format, **options))


def export(model, format="native", **options):
    return download(model, format, **options).content


def load(file, ranges=None, **options):
    """From the files' bytes."""
    with _quietly():
        return widemargin.load(as_file(file), ranges and as_file(ranges), **options)


def _items(listing, model, kind, query):
    return listing(model.artifact, kind(**{"limit": _ALL} | query)).model_dump(mode="json")["items"]


def inputs_of(model):
    return [column.describe().model_dump(mode="json") for column in model.artifact.recipe.columns]


def boundaries_of(model):
    return _items(inspection.boundaries, model, Paging, {})


def weights_of(model, **query):
    return _items(inspection.weights, model, BoundaryQuery, query)


def vectors_of(model, **query):
    return _items(inspection.support_vectors, model, SupportQuery, query)


def tradeoffs_of(model):
    return _items(inspection.tradeoffs, model, Paging, {})


def held_out(model, **query):
    """The entries as an array for each field."""
    items = _items(inspection.held_out, model, HeldOutQuery, query)
    return {name: np.array([item[name] for item in items]) for name in items[0]}
