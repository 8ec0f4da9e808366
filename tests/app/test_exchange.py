"""The routes of export and import. tests/library/exchange has the formats."""

import gzip
import subprocess
import sys
import uuid

import onnx
import pytest

from tests.library.exchange.travel import RANGES, TWO_POINTS, blobs, zipped
from tests.library.quality.samples import inline
from tests.service import Deployment, codes, problem
from tests.shared import ROOT


def export(api, model, format, **options):
    reply = api.get(f"{model}/export", params={"format": format, **options})
    assert reply.status_code == 200, reply.text
    return reply.content


def send(api, file, ranges=None, **options):
    files = {"file": file} | ({} if ranges is None else {"range": ranges})
    return api.post(f"/v1/models/{uuid.uuid4().hex}/versions", files=files, params=options)


def bring(api, file, ranges=None, **options):
    """The path of the imported model."""
    reply = send(api, file, ranges, **options)
    assert reply.status_code == 201, reply.text
    return reply.headers["location"]


def test_a_native_file_moves_a_model_exactly(api):
    dataset = api.upload("tables/penguins.csv")["id"]
    model = api.train(dataset, target="species", params={"probability": True})
    content = export(api, model, "native", rows=True)
    copy = bring(api, content)
    assert export(api, copy, "native", rows=True) == content
    own = dict.fromkeys(("name", "created_at"))
    assert api.read(copy) | own == api.read(model) | own
    rows = api.read(f"/v1/datasets/{dataset}/rows")["items"]
    api.ok("DELETE", f"/v1/datasets/{dataset}")  # or the original would show its unused columns
    for part in ("boundaries", "support-vectors", "inputs"):
        assert api.read(f"{copy}/{part}") == api.read(f"{model}/{part}")
    before, after = (api.predict(each, rows, "scores", "probabilities") for each in (model, copy))
    assert before | {"model": ""} == after | {"model": ""}


def test_an_import_is_the_next_version_at_once(api):
    first = api.train({"X": [[0], [1]], "y": ["a", "b"]})
    name = first.removesuffix("@1")
    assert api.predict(name, [[1]])["predictions"] == ["b"]
    other = export(api, api.train({"X": [[0], [1]], "y": ["c", "d"]}), "native")
    reply = api.post(f"{name}/versions", content=other)
    assert (reply.status_code, reply.headers["location"]) == (201, f"{name}@2")
    assert api.predict(name, [[1]])["predictions"] == ["d"]
    problem(api.post(f"{name}/versions", content=other[:-1]), 422, "damaged-model")
    assert api.read(f"{name}/versions")["total"] == 2


def test_an_imported_model_is_inspected_as_far_as_the_file_allows(local):
    example = local.read("/openapi.json")["paths"]["/v1/models/{name}/versions"]["post"]
    text = example["requestBody"]["content"]["text/plain"]["example"]
    body = gzip.compress(text.replace("\n", "\r\n").encode())
    facts = local.ok("POST", "/v1/models/from-libsvm/versions", content=body)
    assert (facts["classes"], facts["certificate"], facts["n_support"]) == ([-1, 1], None, 2)
    assert facts["params"] == {"kernel": "linear", "probability": False}

    model = "/v1/models/from-libsvm"
    (boundary,) = local.read(f"{model}/boundaries")["items"]
    assert (boundary["weights"], boundary["bias"], boundary["positive"]) == ([0.5, 0.5], -2, 1)
    vectors = local.read(f"{model}/support-vectors")["items"]
    assert [(each["label"], each["alpha"], each["x"], each["row"]) for each in vectors] == [
        (1, 0.25, {"x1": 3, "x2": 3}, None),
        (-1, 0.25, {"x1": 1, "x2": 1}, None),
    ]
    dataset = local.upload(b"1 1:4 2:3\n-1 2:1\n")["id"]
    assert local.evaluate(model, dataset)["metrics"]["accuracy"] == 1
    assert "cold-start" not in codes(local.read(local.train(dataset, warm_start="from-libsvm")))


def test_scaling_leaves_in_a_zip_and_comes_back_in_it_or_in_a_form(local):
    X, y = blobs("regression")
    model = local.train(inline(X, y), task="regression", scaling="standard")
    reply = local.get(f"{model}/export?format=libsvm")
    assert reply.headers["content-type"] == "application/zip"
    assert reply.headers["content-disposition"].endswith('-1.zip"')
    ours, back = (local.predict(each, X.tolist()) for each in (model, bring(local, reply.content)))
    assert back["predictions"] == pytest.approx(ours["predictions"], rel=1e-12)

    ranges = b"x\n-1 1\n1 0 10\n2 0 10\n"
    assert local.predict(bring(local, TWO_POINTS, ranges), [[4, 4]])["predictions"] == [2]
    problem(send(local, zipped(TWO_POINTS, ranges), ranges), 422, "unknown-format")
    problem(send(local, b""), 422, "unknown-format")


def test_the_query_gives_the_options_of_an_import_and_an_export(local):
    model = bring(local, TWO_POINTS, n_features=4, index_base=0)
    assert (local.read(model)["n_features"], codes(local.read(model))) == (4, ["zero-based"])
    for options, kind in (({}, "FLOAT"), ({"input_type": "float64"}, "DOUBLE")):
        (X,) = onnx.load_from_string(export(local, model, "onnx", **options)).graph.input
        assert onnx.TensorProto.DataType.Name(X.type.tensor_type.elem_type) == kind
    laplacian = local.train(params={"kernel": "laplacian"})
    problem(local.get(f"{laplacian}/export?format=libsvm"), 422, "not-exportable")


def test_sizes_are_held_to_the_limits(local, tmp_path):
    three = local.train({"X": [[0], [1], [2]], "y": [1, 2, 3]})
    wide = bring(local, TWO_POINTS, n_features=501)
    limits = {"max_classes": 2, "max_features": 500, "max_rows": 5000, "max_upload_bytes": 1 << 20}
    padded = TWO_POINTS + b"\n" * (1 << 21)
    # A small file, whose vectors fill 8 MB once they are laid out or unscaled.
    many = TWO_POINTS.replace(b"total_sv 2", b"total_sv 2002").replace(b"v 1 1", b"v 1 2001")
    many += b"-1 500:1\n" * 2000
    shifts = b"x\n-1 1\n" + b"".join(b"%d 1 2\n" % index for index in range(1, 501))
    cases = [
        ([TWO_POINTS.replace(b"nr_class 2", b"nr_class 2000000000")], 422, "too-many-classes"),
        ([TWO_POINTS.replace(b"total_sv 2", b"total_sv 2000000000")], 422, "too-many-rows"),
        ([TWO_POINTS.replace(b"2:1", b"9999999999:1")], 422, "too-many-features"),
        ([TWO_POINTS, RANGES + b"2000000000 0 1\n"], 422, "too-many-features"),
        ([export(local, three, "native")], 422, "too-many-classes"),
        ([export(local, wide, "native")], 422, "too-many-features"),
        ([zipped(padded)], 413, "too-large"),
        ([gzip.compress(padded)], 413, "too-large"),
        ([many], 413, "too-large"),
        ([many.replace(b"rbf", b"linear"), shifts], 413, "too-large"),
    ]
    with Deployment(tmp_path) as deployment:
        deployment.serve(workers=0, **limits)
        limited = deployment.client
        for files, status, slug in cases:
            assert "WIDEMARGIN_MAX_" in problem(send(limited, *files), status, slug)
        problem(send(limited, TWO_POINTS, n_features=501), 422, "too-many-features")
        assert limited.read("/v1/models")["total"] == 0
        assert limited.predict(bring(limited, TWO_POINTS), [[1, 1]])["predictions"] == [1]


def test_the_server_starts_without_loading_onnx():
    script = "import sys, app.api.main; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
