"""The forms of MLflow's scoring server, as rows."""

from typing import Any

from pydantic import ValidationError

from app.errors import InvalidInput, Notice
from app.models.cache import Loaded
from app.prediction.reading import read_body
from app.prediction.service import Predictor, Prepared
from app.protocols.arrays import Arranger, to_array
from app.protocols.bodies import Body, parse
from app.protocols.schemas import Invocation, SplitFrame
from app.schemas import invalid_fields
from app.tables import ReadOptions
from app.tables.names import counted, listing, show

# MLflow's CSV always has a header, and pandas' default of 0,1,2 must not be guessed to be a row.
_CSV = ReadOptions(format="csv", header=True)
_FORMS = tuple(Invocation.model_fields)


def read_csv(predictor: Predictor, model: Loaded, body: Body) -> Prepared:
    return read_body(predictor, model, body.unpacked(predictor.limits), _CSV)


def read_json(predictor: Predictor, model: Loaded, body: Body) -> Prepared:
    document = parse(body.unpacked(predictor.limits), predictor.limits)
    forms = [form for form in _FORMS if type(document) is dict and document.get(form) is not None]
    if len(forms) != 1:
        raise InvalidInput(
            "invalid-request",
            f"Send a JSON object with exactly one of {listing(_FORMS)}, or CSV with "
            "`Content-Type: text/csv`.",
        )
    try:
        content = getattr(Invocation.model_validate(document), forms[0])
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
    rows, warnings = _rows(Arranger(predictor, model), forms[0], content)
    if ignored := [name for name, value in document.items() if value and name not in _FORMS]:
        detail = f"Ignored {listing(ignored)}. For scores or probabilities, use `?include=`."
        warnings = [*warnings, Notice(code="ignored-field", detail=detail)]
    return rows, warnings


def _rows(arranger: Arranger, form: str, content: Any) -> Prepared:
    if isinstance(content, SplitFrame):
        return _split(arranger, content)
    if isinstance(content, dict):
        arranger.predictor.limits.check_columns(len(content))
        arrays = [
            (name, to_array(value if type(value) is list else [value], f"The input {show(name)}"))
            for name, value in content.items()
        ]
        return arranger.named(arrays)
    if content and type(content[0]) is dict:
        return arranger.predictor.from_rows(arranger.model, content)
    return arranger.matrix(to_array(content, form))


def _split(arranger: Arranger, frame: SplitFrame) -> Prepared:
    matrix = to_array(frame.data, "dataframe_split.data")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix  # as pandas reads a flat list
    if frame.columns is None or not len(matrix):
        return arranger.matrix(matrix)
    if len(frame.columns) != matrix.shape[1]:
        raise InvalidInput(
            "wrong-width",
            f"dataframe_split has {counted(len(frame.columns), 'name')} in `columns`, but rows of "
            f"{counted(matrix.shape[1], 'value')}. Give each row as a list, a value for each name.",
        )
    return arranger.matrix(matrix, list(map(str, frame.columns)))
