from tests.library.quality.samples import inline, rare
from tests.service import THREE_POINTS, codes, slow_job


def test_a_tuned_model_that_never_predicts_the_minority_says_so(local):
    job = local.run(inline(*rare(0, 600, apart=0.3)), search={"C": [0.1, 1]})
    assert job["progress"]["best_score"] > 0.93
    assert {"never-predicted", "no-better-than-baseline"} <= set(codes(job))


def test_a_class_that_is_only_learned_by_heart_is_never_predicted(local):
    rows, params = inline(*rare(0, 300, share=0.1)), {"C": 100, "gamma": 1e6}
    assert "never-predicted" not in codes(local.run(rows, params=params))
    assert "never-predicted" in codes(local.run(rows, params=params, validation={}))
    assert "never-predicted" in codes(local.run(rows, params={"C": 0.001}))


def test_an_unfinished_model_says_so_with_every_answer(local):
    job = slow_job()
    model, X = local.train(**job, time_limit=0.2), job["dataset"]["X"][:2]
    tensor = {"name": "X", "shape": [2, 6], "datatype": "FP64", "data": X}
    for route, body in {
        "predict": {"X": X},
        "explain": {"X": X},
        "invocations": {"instances": X},
        "evaluate": {"dataset": job["dataset"]},
    }.items():
        assert "unfinished-model" in codes(local.ok("POST", f"{model}/{route}", json=body))
    reply = local.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": [tensor]})
    assert "unfinished-model" in reply["parameters"]["warnings"]


def test_a_temporary_model_never_hides_a_real_one(api):
    api.train(model="real")
    passing = api.train(THREE_POINTS | {"y": [-1, -1, 1]}, model="real", temporary=True)

    assert api.predict("/v1/models/real", [[4, 4]])["model"] == "real@1"
    assert api.predict(passing, [[4, 4]])["predictions"] == [-1]
    listed = api.read("/v1/models", limit=10_000)["items"]
    assert [each["version"] for each in listed if each["name"] == "real"] == [1]
    assert api.read("/v1/models/real/versions")["total"] == 1
    assert api.read("/v2/models/real")["versions"] == ["1"]


def test_a_warm_start_on_other_rows_says_that_the_earlier_are_not_learned_from(local):
    X, y = rare(0, 400, share=0.4)
    earlier = local.run(inline(X[:200], y[:200]))["model"]
    assert codes(local.run(inline(X[200:], y[200:]), warm_start=earlier)) == [
        "earlier-rows-missing"
    ]
    assert codes(local.run(inline(X, y), warm_start=earlier)) == []
