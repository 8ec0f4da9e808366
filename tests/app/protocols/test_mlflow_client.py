"""MLflow's own client, and dates as pandas writes them."""

import json
import os
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from tests.service import codes, problem

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def scoring_client(host, port):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    return ScoringServerClient(host, port)


def under(service, model):
    return scoring_client("127.0.0.1", f"{service.port}/v1/models/{model}")


@pytest.fixture(scope="module")
def calendar(api):
    """A line through dates, so that its prediction shows which date was read."""
    days = pd.date_range("1950-01-01", "2030-01-01", periods=12).normalize()
    dataset = {"X": [{"day": str(day.date())} for day in days], "y": [*map(int, days.year)]}
    path = api.train(dataset, task="regression", params={"kernel": "linear"})
    return path.split("/")[-1]


def test_it_pings_and_invokes_under_a_models_path(service, penguins, points):
    name, frame, expected = penguins
    client = under(service, f"{name}@1")
    client.ping()
    assert client.get_version() == version("widemargin")
    columns = {column: values.to_numpy() for column, values in frame.items()}
    for data in (frame, frame.to_numpy(), columns, frame.to_dict("records")):
        assert client.invoke(data).get_predictions()[0].tolist() == expected["predictions"]
    reply = under(service, points).invoke({"X": np.array([[4.0, 4], [0, 1]])}, params={})
    assert reply.get_predictions("ndarray").tolist() == [1, -1]


def test_a_missing_model_is_not_ready(service, api):
    for call in (under(service, "nobody").ping, under(service, "nobody").get_version):
        with pytest.raises(Exception, match="error code 404"):
            call()
    for reply in (api.get("/ping"), api.get("/version"), api.post("/invocations", json={})):
        assert "WIDEMARGIN_DEFAULT_MODEL" in problem(reply, 404, "no-default-model")


def test_dates_are_the_same_however_pandas_writes_them(service, api, calendar):
    texts = ["1970-01-01", "2024-01-31T12:30:00", None, "1955-05-05", "1969-12-25", "1970-02-01"]
    frame = pd.DataFrame({"day": pd.to_datetime(texts, format="ISO8601").as_unit("ns")})
    expected = api.predict(f"/v1/models/{calendar}", [[text] for text in texts])["predictions"]
    assert len(set(expected)) == len(texts)
    for data, counts in [
        (frame, False),
        ({"day": frame["day"].to_numpy()}, True),
        (f'{{"dataframe_split": {frame.to_json(orient="split")}}}', True),
        (f'{{"dataframe_records": {frame.to_json(orient="records")}}}', True),
    ]:
        reply = under(service, calendar).invoke(data)
        assert reply["predictions"] == pytest.approx(expected, abs=1e-9)
        assert ("date-epoch" in codes(reply)) == counts


def test_a_count_in_another_unit_is_not_taken_for_milliseconds(api, calendar):
    seconds, whole_days_as_milliseconds = 1_706_659_200, 1_728_000_000
    for days in [
        [seconds],
        [whole_days_as_milliseconds],
        [seconds * 10**6],
        [20240131],
        [seconds * 1000, seconds],
        [seconds * 1000, seconds * 10**9],
        [seconds * 1000, False],
    ]:
        body = json.dumps({"inputs": {"day": days}})
        reply = api.post(f"/v1/models/{calendar}/invocations", content=body)
        assert f"Row {len(days) - 1}, column 'day'" in problem(reply, 422, "wrong-type")
