import pandas as pd
import pytest

from tests.library.features.test_pretrained import NEW, ROWS
from tests.library.quality.test_unsure import kinds, prices
from tests.service import Deployment
from tests.shared import ENCODER
from widemargin_client import Client

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SURE_AND_NOT = [[-1, -1], [1.1, 1.1]]


def uploaded(api, frame):
    return api.upload(frame.to_csv(index=False).encode())["id"]


def test_a_model_abstains_on_every_protocol(local):
    path = local.train(uploaded(local, kinds(0, 600)), target="kind", abstain={"accuracy": 0.9})
    reply = local.predict(path, SURE_AND_NOT, "set")
    assert (reply["predictions"], reply["sets"][0]) == ([10, None], [10])
    as_csv = local.post(
        f"{path}/predict?include=set", json={"X": SURE_AND_NOT}, headers={"Accept": "text/csv"}
    )
    assert as_csv.text.splitlines()[2].replace('"', "") == "," + "; ".join(
        map(str, reply["sets"][1])
    )
    assert local.ok("POST", f"{path}/invocations", json={"inputs": SURE_AND_NOT})[
        "predictions"
    ] == [10, None]
    tensor = {"name": "X", "datatype": "FP64", "shape": [2, 2], "data": SURE_AND_NOT}
    name = path.rpartition("/")[2].partition("@")[0]
    outputs = local.ok("POST", f"/v2/models/{name}/infer", json={"inputs": [tensor]})["outputs"]
    found = {each["name"]: each["data"] for each in outputs}
    assert (found["predict"], found["answered"]) == (["10", ""], [True, False])


def test_the_client_has_ranges_reasons_and_rows_to_label(local, tmp_path):
    client, fresh = Client(str(local.base_url)), prices(1, 30).drop(columns="price")
    model = client.train(prices(0, 300), target="price")
    ends = model.intervals(fresh, 0.8)
    assert model.predict(fresh).between(ends.interval_low, ends.interval_high).all()
    model.batch(fresh, include=["interval", "reasons"], coverage=0.8).download(tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(found[[*ends]], ends)
    assert found.reason_1.mode()[0] == "size"
    assert len({each["row"] for each in model.to_label(fresh, 5)}) == 5
    body = {"dataset": uploaded(local, fresh), "include": ["interval"], "coverage": 0.9999}
    refused = local.post(f"/v1/models/{model.ref}/batches", json=body)
    assert refused.json()["type"].endswith("too-few-held-out")


def test_only_the_operator_s_text_models_are_used(local, tmp_path):
    job = {"target": "topic", "text": ["text"]}
    with Deployment(tmp_path, text_models=f"{ENCODER}, {tmp_path}") as deployment:
        deployment.serve()
        api = deployment.client
        path = api.train(dataset := uploaded(api, ROWS), **job)
        assert api.predict(path, NEW)["predictions"] == ["pets", "food"]
        assert api.read(api.train(dataset, **job, text_model=False))["text_model"] is None
        for name, slug in (("other/model", "unknown-text-model"), (str(tmp_path), "unavailable")):
            refused = api.post("/v1/jobs", json={"dataset": dataset, "text_model": name} | job)
            assert (refused.status_code, refused.json()["type"].endswith(slug)) == (422, True)
        file = api.get(f"{path}/export").content
        assert api.post("/v1/models/copy/versions", content=file).is_success
    refused = local.post("/v1/models/copy/versions", content=file)
    assert refused.json()["type"].endswith("unknown-text-model")
