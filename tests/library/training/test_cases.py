"""The small jobs with exact answers, through HTTP, on every solver."""

import json

import pytest

from tests.service import problem
from tests.shared import shared

pytestmark = pytest.mark.usually_on("sqlite")

CASES = json.loads(shared("cases.json").read_text())


def exactly(expected):
    """Relative, even for an alpha of 2e-18. Only 0 needs an absolute allowance."""
    if isinstance(expected, list):
        return [exactly(each) for each in expected]
    if isinstance(expected, str):
        return expected
    return pytest.approx(expected, rel=1e-6, abs=0 if expected else 1e-9)


@pytest.mark.parametrize("solver", ["qp", "smo"])
@pytest.mark.parametrize(
    "case", CASES["classifier"] + CASES["family"], ids=lambda case: case["name"]
)
def test_case(api, case, solver):
    job, expect = case["job"], dict(case["expect"])
    job = job | {"params": job["params"] | {"solver": solver}}
    if "refused" in expect:
        assert expect["refused"] in problem(api.post("/v1/jobs", json=job), 422)
        return
    ended = api.run(**job)
    if "error" in expect:
        assert (ended["status"], ended["model"]) == ("failed", None)
        assert ended["error"]["type"].endswith(expect["error"])
        assert ended["error"]["rows"] == expect["rows"]
        return

    model = f"/v1/models/{ended['model']}"
    certificate = api.read(model)["certificate"]
    assert certificate["status"] == expect.pop("status", "optimal")
    boundary = api.read(f"{model}/boundaries")["items"][0]
    vectors = api.read(f"{model}/support-vectors")["items"]
    for name, expected in expect.items():
        if name == "predict":
            assert api.predict(model, expected["X"])["predictions"] == exactly(
                expected["predictions"]
            )
        elif name in ("alpha", "position"):
            found = {str(vector["row"]): vector[name] for vector in vectors}
            assert found == {row: exactly(value) for row, value in expected.items()}
        elif name == "dual":
            assert [certificate["dual"], certificate["primal"]] == exactly([expected] * 2)
        else:
            assert boundary[name] == exactly(expected)
