"""Nothing is kept or handed on that is not needed."""

import gzip
import io
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from safetensors.numpy import load

from app.db import blobs, schema
from app.db.engine import connect
from app.db.tables import alias_moves, jobs, models
from tests.service import codes, problem, slow_job, until
from widemargin.model.artifact import from_bytes, to_bytes
from widemargin.model.holdings import for_export

FIXTURES = Path(__file__).parents[2] / "fixtures"
HEADER = "Widemargin-Training-Rows"
WORDS = [["good", "fine", "great", "nice"], ["bad", "poor", "awful", "dull"]]


def people(marker, seed=0, count=90):
    """`note` is a number but for one stray value, which a warning quotes."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, count)).round(5)
    y = (a + 0.5 * random.normal(size=count) > 0).astype(int)
    return [
        {"who": f"{marker}-{k}", "note": marker if k == 3 else k % 7, "a": a[k], "b": b[k], "y": y}
        for k, y in enumerate(y.tolist())
    ]


def upload(api, rows):
    lines = [rows[0], *(row.values() for row in rows)]
    return api.upload("\n".join(",".join(map(str, line)) for line in lines).encode())["id"]


def train(api, dataset, kernel="rbf", **job):
    job = {"target": "y", "columns": ["a", "b"], "params": {"kernel": kernel}} | job
    ended = api.run(dataset, **job)
    assert ended["status"] == "succeeded", ended
    return ended, f"/v1/models/{ended['model']}"


def exported(api, model, **options):
    """The unpacked bytes, and the rows that the header counts."""
    reply = api.get(f"{model}/export", params=options)
    assert reply.status_code == 200, reply.text
    content = reply.content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    return content, int(reply.headers[HEADER])


def moved(api, model, **options):
    content = exported(api, model, **options)[0]
    copy = api.ok("POST", "/v1/models/moved-in/versions", content=content)
    return f"/v1/models/moved-in@{copy['version']}"


def bytes_on_disk(service):
    files = [*service.folder.glob("widemargin.db*"), service.log]
    return b"".join(each.read_bytes() for each in files)


@pytest.fixture
def on_disk(_running):
    return lambda: bytes_on_disk(_running(lambda: None))


@pytest.mark.parametrize("inline", [False, True], ids=["uploaded", "inline"])
def test_a_marker_leaves_in_no_export_and_is_gone_once_deleted(local, on_disk, inline):
    name, marker = f"marked-{inline}", f"Zq7{inline}Marker"
    rows, held, later = (people(marker, seed) for seed in range(3))
    later = [row | {marker: 0} for row in later]  # a column that the batch will warn of
    sources = [{"X": each} if inline else upload(local, each) for each in (rows, held, later)]
    weak, _ = train(local, sources[0], columns=["b"], model=name)
    job, model = train(local, sources[0], model=name, validation={"holdout": sources[1]})
    assert marker in str(job["warnings"])
    assert marker in str(local.read(f"{model}/support-vectors"))
    alias = f"/v1/models/{name}/aliases/champion"
    local.ok("PUT", alias, json={"version": 1})
    local.ok("PUT", alias, json={"version": 2, "if_better_on": sources[2]})
    asked = {"dataset": sources[2], "keep": ["who"]}
    batch = local.wait(local.ok("POST", f"{model}/batches", json=asked))
    assert marker in str(batch["warnings"])

    assert marker not in str(local.read(model))
    for form in ("native", "libsvm", "onnx"):
        for with_rows in (False, True):
            assert marker.encode() not in exported(local, model, format=form, rows=with_rows)[0]

    assert marker.encode() in on_disk()  # nothing is compressed, so the search can find it
    for dataset in [batch["output"], *([] if inline else sources)]:
        local.ok("DELETE", f"/v1/datasets/{dataset}")
    paths = [f"/v1/jobs/{each['id']}" for each in (weak, job, batch)]
    paths += [f"{paths[1]}/trials", f"{alias}/history", "/v1/datasets", "/v1/jobs", "/v1/models"]
    if inline:
        local.ok("DELETE", f"/v1/models/{name}/versions?keep=0&aliased=true")
        problem(local.get(f"/v1/datasets/{job['request']['dataset']}"), 404)
    else:
        paths += [model, f"{model}/support-vectors", f"{model}/held-out"]
    assert marker.encode() not in on_disk()
    for path in paths:
        assert marker not in str(local.read(path))
    assert "stray-values" in codes(local.read(paths[1]))


@pytest.mark.parametrize("forget", ["unused", ["who", "note"]])
def test_forgotten_rows_go_when_the_job_ends(local, on_disk, forget):
    job, model = train(local, {"X": people("Zq7Forgotten")}, forget=forget)
    problem(local.get(f"/v1/datasets/{job['request']['dataset']}"), 404)
    assert "Zq7Forgotten" not in str([job, local.read(f"{model}/support-vectors")])
    until(lambda: b"Zq7Forgotten" not in on_disk(), 10)


def test_ids_come_from_the_datasets_while_they_exist(api):
    first, second = people("first"), people("second", 1)
    ids = [upload(api, first), upload(api, second)]
    model = train(api, ids, forget=["note"])[1]
    listed = api.read(f"{model}/support-vectors", limit=1000)["items"]
    assert api.read(model)["holds"] == {"rows": len(listed), "columns": ["a", "b"]}
    for each in listed:
        row = (first + second)[each["row"]]
        assert each["x"] == {name: row[name] for name in ("who", "a", "b")}
    api.ok("DELETE", f"/v1/datasets/{ids[1]}")
    assert [*api.read(f"{model}/support-vectors")["items"][0]["x"]] == ["a", "b"]


def test_only_an_ended_job_is_deleted_and_its_model_stays(api):
    running = f"/v1/jobs/{api.submit(**slow_job())['id']}"
    assert "/cancel" in problem(api.delete(running), 409, "job-not-ended")
    api.ok("POST", f"{running}/cancel")
    job, model = train(api, {"X": people("kept")})
    for path in (running, f"/v1/jobs/{job['id']}"):
        assert api.delete(path).status_code == 204
        problem(api.get(path), 404, "job-not-found")
    assert "kept" in api.read(f"{model}/support-vectors")["items"][0]["x"]["who"]


def reviews():
    random = np.random.default_rng(0)
    return [{"a": " ".join(random.choice(WORDS[k % 2], 6)), "y": k % 2} for k in range(60)]


@pytest.mark.parametrize("kind", ["linear", "rbf", "text", "ovr", "regression"])
def test_a_model_without_its_rows_predicts_and_answers_every_route(local, kind):
    rows, job = people("row"), {"validation": {}}
    if kind == "text":
        rows, job = reviews(), job | {"columns": ["a"], "text": ["a"]}
    elif kind == "ovr":
        rows = [row | {"y": row["y"] + int(row["b"] > 0)} for row in rows]
        job["params"] = {"kernel": "linear", "multiclass": "ovr"}
    elif kind == "regression":
        rows, job["task"] = [row | {"y": row["a"] * row["b"]} for row in rows], "regression"
    has_vectors = kind in ("rbf", "regression")
    model = train(local, {"X": rows}, "rbf" if has_vectors else "linear", **job)[1]
    (content, count), own = exported(local, model), local.read(model)
    assert count == (own["n_support"] if has_vectors else 0)
    assert {name.partition(".")[0] for name in load(content[44:])} - {"misses"} == {
        "manifest",
        "model",
        "profile",
    }
    assert from_bytes(content).model.vectors.shape[0] == count
    assert exported(local, model, rows=True)[1] == own["holds"]["rows"] == own["n_support"]

    copy, X = moved(local, model), rows[:5]
    assert local.read(copy)["holds"] == {"rows": count, "columns": ["a", "b"] * has_vectors}
    scores = [local.predict(each, X, "scores") | {"model": ""} for each in (model, copy)]
    assert scores[0] | {"warnings": []} == scores[1] | {"warnings": []}
    by_columns = local.ok("POST", f"{copy}/explain", json={"X": X, "by": "columns"})
    assert len(by_columns["items"]) == 5
    for path in ("support-vectors", "held-out", "precision-recall"):
        assert "rows=true" in problem(local.get(f"{copy}/{path}"), 422, "no-rows")
    replies = [local.get(f"{copy}/{path}") for path in ("importance", "plot.svg", "boundaries")]
    replies += [local.post(f"{copy}/explain", json={"X": X, "by": "vectors"})]
    replies += [local.post(f"{copy}/explain", json={"X": X})]
    for path in ("evaluate", "drift"):
        replies.append(local.post(f"{copy}/{path}", json={"dataset": {"X": rows}}))
    for reply in replies:
        assert reply.is_success or "rows=true" in problem(reply, 422)
    assert exported(local, copy, rows=True) == (content, count)

    whole = moved(local, model, rows=True)
    assert local.read(f"{whole}/held-out") == local.read(f"{model}/held-out")


def test_a_linear_model_leaves_as_its_weights_in_every_format(local):
    model = train(local, {"X": people("row")}, "linear", scaling="none")[1]
    value = local.read(f"{model}/support-vectors")["items"][0]["x"]["a"]
    text, count = exported(local, model, format="libsvm")
    assert (count, b"total_sv 1\n" in text, str(value).encode() in text) == (0, True, False)
    text, count = exported(local, model, format="libsvm", rows=True)
    assert (count, str(value).encode() in text) == (local.read(model)["n_support"], True)
    for options in ({"format": "onnx", "rows": True}, {"format": "native"}):
        content, count = exported(local, model, **options)
        assert (count, np.float64(value).tobytes() in content) == (0, False)


def test_a_kernel_models_vectors_are_read_from_its_file_and_not_from_its_encoders(local):
    artifact = from_bytes(exported(local, train(local, {"X": people("row")})[1], rows=True)[0])
    other = replace(artifact, stored_rows=artifact.vectors.take(np.zeros(artifact.vectors.n_rows)))
    assert (from_bytes(to_bytes(other)).model.vectors == artifact.model.vectors).all()


@pytest.mark.parametrize("number", ["1", "2"])
def test_older_models_say_what_they_hold_and_export_no_unused_column(tmp_path, number):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((FIXTURES / number / "sqlite.db.gz").read_bytes()))
    schema.upgrade(database := connect(f"sqlite:///{path}"))
    with database.connect() as connection:
        for row in connection.execute(models.select()).all():
            old = from_bytes(blobs.read(connection, row.id))
            assert row.description["holds"] == old.facts.holds.model_dump()
            used = {column.name for column in old.recipe.columns}
            cells = old.vectors.cells
            wider = replace(old.vectors, cells=cells | {"secret": next(iter(cells.values()))})
            for rows in (False, True):
                content = to_bytes(for_export(replace(old, stored_rows=wider), rows=rows))
                assert b"secret" not in content
                assert set(from_bytes(content).facts.holds.columns) <= used
    database.dispose()


def test_an_upgrade_clears_what_quotes_deleted_rows(tmp_path):
    path, quote = tmp_path / "old.db", '[{"code": "stray-values", "detail": "Zq7Old"}]'
    path.write_bytes(gzip.decompress((FIXTURES / "2" / "sqlite.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("PRAGMA secure_delete = OFF")
        old.execute("UPDATE jobs SET warnings = ? WHERE finished_at IS NOT NULL", [quote])
        old.execute("UPDATE datasets SET name = 'Zq7Old'")
        old.execute("DELETE FROM datasets")
        old.execute(
            "INSERT INTO alias_moves (name, alias, comparison, moved_at) VALUES ('a', 'b', ?, 0)",
            [f'{{"warnings": {quote}}}'],
        )
    assert b"Zq7Old" in path.read_bytes()
    schema.upgrade(database := connect(f"sqlite:///{path}"))
    with database.connect() as connection:
        assert "stray-values" in str(connection.scalars(sa.select(jobs.c.warnings)).all())
        assert "stray-values" in str(connection.scalars(sa.select(alias_moves.c.comparison)).all())
    assert not any(b"Zq7Old" in each.read_bytes() for each in tmp_path.iterdir())
    database.dispose()
