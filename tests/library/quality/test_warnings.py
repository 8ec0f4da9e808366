from tests.library.calls import train
from tests.library.quality.samples import inline, rare
from tests.service import codes


def test_a_tuned_model_that_never_predicts_the_minority_says_so():
    model = train(inline(*rare(0, 600, apart=0.3)), search={"C": [0.1, 1]})
    assert max(trial["mean"] for trial in model.trials) > 0.93
    assert {"never-predicted", "no-better-than-baseline"} <= set(codes(model.info))


def test_a_class_that_is_only_learned_by_heart_is_never_predicted():
    rows, params = inline(*rare(0, 300, share=0.1)), {"C": 100, "gamma": 1e6}
    assert "never-predicted" not in codes(train(rows, params=params).info)
    assert "never-predicted" in codes(train(rows, params=params, validation={}).info)
    assert "never-predicted" in codes(train(rows, params={"C": 0.001}).info)


def test_a_warm_start_on_other_rows_says_that_the_earlier_are_not_learned_from():
    X, y = rare(0, 400, share=0.4)
    earlier = train(inline(X[:200], y[:200]))
    assert codes(train(inline(X[200:], y[200:]), warm_start=earlier).info) == [
        "earlier-rows-missing"
    ]
    assert codes(train(inline(X, y), warm_start=earlier).info) == []
