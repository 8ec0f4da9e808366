"""The readers of tensors and of large JSON, on whole and damaged bodies."""

import json
import tracemalloc
from functools import partial

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient.utils import np_to_triton_dtype

from app.protocols.tensors import DTYPES, read_request
from widemargin.errors import InvalidInput
from widemargin.tables import Limits
from widemargin.tables.formats.json_text import PIECE_BYTES, parse_in_pieces, parse_json

LIMITS = Limits()
parse = partial(parse_json, nan=True)

shapes = arrays.array_shapes(max_dims=2, max_side=3)
tensors = st.one_of(
    arrays.arrays(st.sampled_from([kind for kind in DTYPES.values() if kind != "O"]), shapes),
    arrays.arrays(object, shapes, elements=st.text(st.sampled_from('aß,"N'), max_size=4)),
)
requests = st.lists(tensors, min_size=1, max_size=3)
awkward = st.text(st.sampled_from('a,"\\[]{}:é'), max_size=5) | st.just("NaN")
documents = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | awkward,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(awkward, inner, max_size=5),
)


def encoded(values):
    """The JSON and the binary data, as tritonclient writes them."""
    inputs = [
        triton.InferInput(f"t{k}", list(v.shape), np_to_triton_dtype(v.dtype)).set_data_from_numpy(
            v
        )
        for k, v in enumerate(values)
    ]
    body, length = triton.InferenceServerClient.generate_request_body(inputs)
    return body[:length], body[length:]


def damaged(content, data):
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.integers(0, 3))
    return content[:start] + data.draw(st.binary(max_size=3) | st.just(b",")) + content[end:]


@given(requests)
def test_what_tritonclient_writes_is_read_back(values):
    head, tail = encoded(values)
    _, read = read_request(head + tail, len(head), LIMITS)
    for (_, found), sent in zip(read, values, strict=True):
        np.testing.assert_array_equal(found, sent, strict=True)


@settings(max_examples=200)
@given(requests, st.data())
def test_a_damaged_body_is_refused_in_words_or_says_what_it_holds(values, data):
    head, tail = encoded(values)
    document, part = json.loads(head), data.draw(st.sampled_from(["field", "head", "tail", "cut"]))
    if part == "field":
        sizes = st.integers(-1, 40) | st.sampled_from([2**31, 2**39, 2**63])
        changes = {
            "shape": st.lists(sizes, max_size=3),
            "datatype": st.sampled_from(list(DTYPES)),
            "parameters": st.builds(dict, binary_data_size=sizes),
            "data": documents,
        }
        field = data.draw(st.sampled_from(list(changes)))
        data.draw(st.sampled_from(document["inputs"]))[field] = data.draw(
            changes[field] | documents
        )
        head = json.dumps(document).encode()
    head = damaged(head, data) if part == "head" else head
    tail = damaged(tail, data) if part == "tail" else tail
    length = data.draw(st.none() | st.integers(-1, len(head) + 99)) if part == "cut" else len(head)
    try:
        request, read = read_request(head + tail, length, LIMITS)
    except InvalidInput as refusal:
        outcome = refusal.detail
    else:
        # Every byte was used, and for what the JSON says: written again, they are the same.
        assert [list(array.shape) for _, array in read] == [t.shape for t in request.inputs]
        assert encoded([array for _, array in read])[1] == tail
        return
    assert outcome.endswith(".")
    assert len(outcome) < 1000


@pytest.mark.parametrize("datatype", ["FP64", "BYTES"])
@pytest.mark.parametrize("size", [8, 8 * 10**9])
def test_a_declared_size_allocates_nothing(datatype, size):
    tensor = {"name": "X", "shape": [10**8, 10], "datatype": datatype}
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": size}}]}).encode()
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="8 bytes"):
            read_request(head + bytes(8), len(head), LIMITS)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@settings(max_examples=80)
@given(documents, st.integers(1, 12), st.sampled_from([None, 1]), st.data())
def test_json_in_pieces_is_the_json_as_a_whole(document, size, indent, data):
    text = json.dumps([document, {"a": document, "b": 1}], indent=indent).encode()
    assert json.dumps(parse_in_pieces(text, LIMITS, size)) == json.dumps(parse(text, LIMITS))
    text = damaged(text, data)
    try:
        in_pieces = parse_in_pieces(text, LIMITS, size)
    except (InvalidInput, LookupError):
        return  # `parse` then leaves it to the parser of whole texts
    assert json.dumps(in_pieces) == json.dumps(parse(text, LIMITS))


def test_large_json_with_a_repeated_key_a_gap_or_a_fault():
    many = b"1," * (2 * PIECE_BYTES)
    document = parse(b'{"a": [0], "b": ["NaN"], "a": [%b NaN]}' % many, LIMITS)
    assert document == {"a": [1] * (2 * PIECE_BYTES) + [None], "b": ["NaN"]}
    with pytest.raises(InvalidInput, match="Line 3, column 1"):
        parse(b"[\n%b\n?]" % many, LIMITS)
    with pytest.raises(InvalidInput, match="nested deeper"):
        parse(b"[1,%b%b1%b]" % (many, b"[" * 32, b"]" * 32), LIMITS)
