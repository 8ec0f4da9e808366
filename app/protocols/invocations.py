"""The forms of MLflow's scoring server, as rows."""

from typing import Any

from pydantic import ValidationError

from app.protocols.arrays import read_matrix, read_named, to_array, vectors_among
from app.protocols.bodies import Body
from app.protocols.schemas import Invocation, SplitFrame
from widemargin.errors import InvalidInput, Notice
from widemargin.prediction.reading import Encoded, Reader
from widemargin.schemas import invalid_fields
from widemargin.tables import ReadOptions, parse_json
from widemargin.tables.names import counted, listing, show

# MLflow's CSV always has a header, and pandas' default of 0,1,2 must not be guessed to be a row.
_CSV = ReadOptions(format="csv", header=True)
_FORMS = tuple(Invocation.model_fields)


def read_csv(reader: Reader, body: Body) -> Encoded:
    return reader._replace(options=_CSV).body(body.unpacked(reader.limits))


def read_json(reader: Reader, body: Body) -> Encoded:
    document = parse_json(body.unpacked(reader.limits), reader.limits, nan=True)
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
    batch = _rows(reader, forms[0], content)
    if ignored := [name for name, value in document.items() if value and name not in _FORMS]:
        detail = f"Ignored {listing(ignored)}. For scores or probabilities, use `?include=`."
        batch.warnings.append(Notice(code="ignored-field", detail=detail))
    return batch


def _rows(reader: Reader, form: str, content: Any) -> Encoded:
    if isinstance(content, SplitFrame):
        return _split(reader, content)
    if isinstance(content, dict):
        reader.limits.check_columns(len(content))
        arrays = [
            (name, to_array(value if type(value) is list else [value], f"The input {show(name)}"))
            for name, value in content.items()
        ]
        return read_named(reader, arrays)
    if content and type(content[0]) is dict:
        return reader.rows(content) if form == "dataframe_records" else _instances(reader, content)
    return read_matrix(reader, to_array(content, form))


def _instances(reader: Reader, rows: list[Any]) -> Encoded:
    """Each is a record, or holds its row of named tensors: {"X": [1, 2]}, {"a": [1], "b": [2]}."""
    reader.limits.check_rows(len(rows))
    reader.limits.check_columns(len(first := rows[0]))
    lists = [name for name, value in first.items() if type(value) is list]
    tensors = set(lists) - vectors_among(reader.recipe, lists)
    if not tensors:
        return reader.rows(rows)
    if len(first) == 1 and all(type(row) is dict and row.keys() == tensors for row in rows):
        (name,) = tensors
        matrix = to_array([row[name] for row in rows], f"The input {show(name)}")
        return read_named(reader, [(name, matrix)])
    for row in rows:
        for name, value in row.items() if type(row) is dict else ():
            if name in tensors and type(value) is list and len(value) == 1:
                row[name] = value[0]
    return reader.rows(rows)


def _split(reader: Reader, frame: SplitFrame) -> Encoded:
    matrix = to_array(frame.data, "dataframe_split.data")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix  # as pandas reads a flat list
    if frame.columns is None or not len(matrix):
        return read_matrix(reader, matrix)
    if len(frame.columns) != matrix.shape[1]:
        raise InvalidInput(
            "wrong-width",
            f"dataframe_split has {counted(len(frame.columns), 'name')} in `columns`, but rows of "
            f"{counted(matrix.shape[1], 'value')}. Give each row as a list, a value for each name.",
        )
    return read_matrix(reader, matrix, list(map(str, frame.columns)))
