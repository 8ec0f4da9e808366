"""What earlier releases stored, and what they answered from it. The fixtures never change.

Each folder has a backup of both kinds of database, taken with a job queued, and a model file.
"""

import gzip
import json
import subprocess

import numpy as np
import pytest

from tests.shared import ROOT


def restore(folder, deployment):
    if deployment.database_url.startswith("sqlite"):
        saved = gzip.decompress((folder / "sqlite.db.gz").read_bytes())
        (deployment.folder / "widemargin.db").write_bytes(saved)
    else:
        command = ["pg_restore", "--no-owner", "-d", deployment.database_url]
        subprocess.run([*command, folder / "postgresql.dump"], check=True)


@pytest.mark.usually_on("sqlite")  # test_releases.py migrates the same schemas on PostgreSQL
@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/fixtures/[0-9]*")), ids=lambda f: f.name)
def test_a_stored_database_and_model_file_open_whole(folder, deployment):
    then, api = json.loads((folder / "answers.json").read_text()), deployment.client
    restore(folder, deployment)
    deployment.serve()
    assert api.get("/v1/models").status_code == 401
    api.headers["Authorization"] = f"Bearer {then['key']}"

    assert api.wait({"id": "latest"})["model"] == "trees@2"
    assert api.read("/v1/datasets/trees/rows", limit=6)["items"] == then["rows"]
    assert api.read("/v1/datasets/sparse/rows")["total"] == 3
    assert api.predict("/v1/models/line", [{"x1": 1}])["predictions"] == pytest.approx(then["line"])

    for method, path, body, reply in then.get("replies", []):
        assert api.ok(method, path, json=body).items() >= reply.items()

    api.ok("POST", "/v1/models/copy/versions", content=(folder / "trees.widemargin").read_bytes())
    for model in ("/v1/models/trees@champion", "/v1/models/copy"):
        now = api.predict(model, then["X"], "scores", "probabilities")
        assert now["predictions"] == then["trees"]["predictions"]
        for name in ("scores", "probabilities"):
            np.testing.assert_allclose(now[name], then["trees"][name], atol=1e-9)
        assert api.read(model)["certificate"]["status"] == "optimal"
        vectors = api.read(f"{model}/support-vectors", limit=2)["items"]
        for vector, known in zip(vectors, then["support"], strict=True):
            assert [vector[name] for name in ("row", "x")] == [known["row"], known["x"]]
            assert vector["alpha"] == pytest.approx(known["alpha"])
