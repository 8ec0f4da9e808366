"""Neither a `predict` key nor a profile gives away a training row's value."""

import re

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load

from app.access.guard import scope_needed
from tests.library.quality.test_drift import trained
from tests.shared import ROOT
from widemargin.model.artifact import from_bytes


def staff(count):
    random = np.random.default_rng(count)
    return pl.DataFrame(
        {
            "salary": random.lognormal(11, 0.4, count).round(2),
            "bonus": random.lognormal(8, 0.4, count).round(2),
            "team": ["quokka", *random.choice(["walrus", "ibex"], count - 1)],
            "y": random.choice(["yes", "no"], count),
        }
    )


def test_no_reply_to_a_predict_key_quotes_a_training_value(local):
    frame = staff(16)
    model = local.train(local.upload(frame.write_csv().encode())["id"], transforms={"bonus": "log"})
    v2, texts = model.replace("/v1/", "/v2/"), []

    def ask(method, path, **more):
        assert scope_needed(method, path) == "predict"
        texts.append(local.request(method, path, **more).text)

    ask("GET", v2)
    for row in (
        {"salary": 1e9, "bonus": 1e9, "team": "other"},
        {"salary": 1, "bonus": -1, "team": None},
        {"salary": None, "bonus": None, "team": ""},
        {"salary": "much", "bonus": [1], "team": {}},
        {"salary": 1},
    ):
        for query in ({}, {"include": "unfamiliar", "bad_rows": "report"}):
            ask("POST", f"{model}/predict", json={"X": [row]}, params=query)
        ask("POST", f"{model}/invocations", json={"dataframe_records": [row]})
        inputs = [
            {"name": n, "shape": [1], "datatype": "BYTES" if n == "team" else "FP64", "data": [x]}
            for n, x in row.items()
        ]
        ask("POST", f"{v2}/infer", json={"inputs": inputs})

    text = " ".join(texts)
    assert all(code in text for code in ("unfamiliar-rows", "out-of-range", "unseen-category"))
    assert not any(team in text for team in frame["team"])
    told = np.array(re.findall(r"(?<![\w.-])\d+(?:\.\d+)?(?:e\+\d+)?\b", text), float)
    secrets = np.append(frame["salary"], frame["bonus"])
    assert not np.isclose(told[:, None], secrets, rtol=1e-3).any()


@pytest.mark.parametrize("count", [3, 16, 33, 1001])
def test_a_profile_holds_no_rows_value_and_does_not_follow_the_extremes(count):
    frame = staff(count)
    _, profile = trained(frame)
    held = np.concatenate([np.ravel(each).astype(float) for each in profile.arrays().values()])
    assert not np.isin(np.append(frame["salary"], frame["bonus"]), held).any()

    top = pl.col("salary") == pl.col("salary").max()
    _, other = trained(frame.with_columns(pl.col("salary") + 7 * top))
    assert np.array_equal(other.ranges[:, :4], profile.ranges[:, :4])
    assert np.array_equal(other.knots, profile.knots)


def test_a_profile_of_the_second_release_loses_its_extremes_as_it_is_loaded():
    content = (ROOT / "tests/fixtures/2/trees.widemargin").read_bytes()
    stored, profile = load(content[44:]), from_bytes(content).profile
    ends, ranks = stored["profile.knots"][:, [0, -1]], stored["profile.ranks"][:, :, [0, -1]]
    is_one_rows = np.rint((ranks[:, 1] - ranks[:, 0]) * profile.n_rows) == 1
    assert is_one_rows.any()
    assert (profile.knots[:, [0, -1]] != ends)[is_one_rows].all()
    assert (profile.ranges[:, 1] >= stored["profile.ranges"][:, 1]).all()
