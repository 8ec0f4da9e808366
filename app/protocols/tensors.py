"""An inference request's tensors, from JSON or from the bytes that follow it."""

import math
import struct
from collections.abc import Iterator

import numpy as np
from pydantic import ValidationError

from app.protocols.arrays import Array, to_array
from app.protocols.schemas import Datatype, InferRequest, InputTensor
from widemargin.errors import InvalidInput
from widemargin.schemas import invalid_fields
from widemargin.tables import Limits, parse_json
from widemargin.tables.names import counted, show

JSON_LENGTH = "Inference-Header-Content-Length"

DTYPES: dict[Datatype, str] = {
    "BOOL": "?",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "FP32": "<f4",
    "FP64": "<f8",
    "BYTES": "O",
}
LENGTH = struct.Struct("<I")  # before each element of a binary BYTES tensor


def read_request(
    body: bytes, json_length: int | None, limits: Limits
) -> tuple[InferRequest, list[tuple[str, Array]]]:
    """The request, and each input's name and values. No size is believed before it is checked."""
    if json_length is not None and not 0 < json_length <= len(body):
        raise InvalidInput(
            "wrong-size",
            f"{JSON_LENGTH} is {json_length}, and the body has {counted(len(body), 'byte')}. Give "
            "the length of the JSON that comes before the binary data.",
        )
    document = parse_json(body[:json_length], limits, nan=True)
    if type(document) is dict and type(document.get("inputs")) is list:
        limits.check_columns(len(document["inputs"]))
    try:
        request = InferRequest.model_validate(document)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
    rest = memoryview(body)[json_length or len(body) :]
    sizes = [t.parameters.binary_data_size if t.parameters else None for t in request.inputs]
    if (declared := sum(filter(None, sizes))) != len(rest):
        raise InvalidInput(
            "wrong-size",
            f"The inputs' `binary_data_size` add up to {declared:,}, but the JSON is followed by "
            f"{counted(len(rest), 'byte')}. Correct the sizes, or {JSON_LENGTH}.",
        )
    arrays = []
    for tensor, size in zip(request.inputs, sizes, strict=True):
        if (size is None) == (tensor.data is None):
            raise _faulty(tensor, "needs either `data` or `binary_data_size`. Give exactly one")
        array = _from_json(tensor) if size is None else _from_bytes(tensor, rest[:size])
        if tensor.parameters and tensor.parameters.content_type == "pd_json":
            array = _parsed(tensor, array, limits)
        arrays.append((tensor.name, array))
        rest = rest[size or 0 :]
    return request, arrays


def _faulty(tensor: InputTensor, fault: str) -> InvalidInput:
    return InvalidInput("invalid-tensor", f"The input {show(tensor.name)} {fault}.")


def _mismatch(tensor: InputTensor, found: str) -> InvalidInput:
    declared = f"is {tensor.datatype} of the shape {tensor.shape}"
    return _faulty(tensor, f"{declared}, but {found}. Correct the shape, the datatype or the data")


def _from_json(tensor: InputTensor) -> Array:
    """Values count as they are written: FP32 does not round them, nor INT32 cut them short."""
    array = to_array(tensor.data or [], f"The input {show(tensor.name)}")
    if array.shape not in ((math.prod(tensor.shape),), tuple(tensor.shape)):
        raise _mismatch(tensor, f"`data` has the shape {list(array.shape)}")
    return array.reshape(tensor.shape)


def _parsed(tensor: InputTensor, texts: Array, limits: Limits) -> Array:
    """MLServer writes each value of a column of objects, such as lists, as JSON of its own."""
    if texts.shape[1:] not in ((), (1,)) or set(map(type, texts.flat)) - {str}:
        raise _faulty(
            tensor, "has the content type `pd_json`. Give one string of JSON for each row"
        )
    limits.check_rows(len(texts))
    values = np.empty(len(texts), object)
    for row, text in enumerate(texts.flat):
        try:
            values[row] = parse_json(text.encode(), limits, nan=True)
        except InvalidInput as refusal:
            fault = f"has no usable JSON in element {row}. {refusal.detail.rstrip('.')}"
            raise _faulty(tensor, fault) from None
    return values


def _from_bytes(tensor: InputTensor, data: memoryview) -> Array:
    count, dtype = math.prod(tensor.shape), np.dtype(DTYPES[tensor.datatype])
    text = tensor.datatype == "BYTES"
    needed = count * (LENGTH.size if text else dtype.itemsize)
    if len(data) < needed or (len(data) > needed and not text):
        found = f"it has {counted(len(data), 'byte')}, not {needed:,}{' or more' * text}"
        raise _mismatch(tensor, found)
    if text:
        return np.array(list(_strings(tensor, data, count)), object).reshape(tensor.shape)
    if tensor.datatype == "BOOL" and np.frombuffer(data, np.uint8).max(initial=0) > 1:
        raise _mismatch(tensor, "a byte is neither 0 nor 1")
    return np.frombuffer(data, dtype).reshape(tensor.shape)


def _strings(tensor: InputTensor, data: memoryview, count: int) -> Iterator[str]:
    end = 0
    for number in range(count):
        start = end + LENGTH.size
        end = start + int.from_bytes(data[end:start], "little")
        if end > len(data):
            raise _mismatch(tensor, f"element {number} runs past its {counted(len(data), 'byte')}")
        try:
            yield str(data[start:end], "utf-8")
        except UnicodeDecodeError:
            raise _faulty(tensor, f"has no text in element {number}. Encode it as UTF-8") from None
    if end < len(data):
        raise _mismatch(tensor, f"it has {counted(len(data) - end, 'byte')} after its last element")
