"""The small jobs with exact answers, on every solver."""

import json

import pytest

from tests.library.calls import boundaries_of, predict, refusal, train, vectors_of
from tests.shared import shared
from widemargin import InvalidInput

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
def test_case(case, solver):
    job, expect = case["job"], dict(case["expect"])
    job = job | {"params": job["params"] | {"solver": solver}}
    if "refused" in expect:
        assert expect["refused"] in refusal(train, **job)
        return
    if "error" in expect:
        with pytest.raises(InvalidInput) as raised:
            train(**job)
        assert (raised.value.slug, raised.value.facts["rows"]) == (expect["error"], expect["rows"])
        return

    model = train(**job)
    certificate = model.info["certificate"]
    assert certificate["status"] == expect.pop("status", "optimal")
    boundary = boundaries_of(model)[0]
    vectors = vectors_of(model)
    for name, expected in expect.items():
        if name == "predict":
            assert predict(model, expected["X"])["predictions"] == exactly(expected["predictions"])
        elif name in ("alpha", "position"):
            found = {str(vector["row"]): vector[name] for vector in vectors}
            assert found == {row: exactly(value) for row, value in expected.items()}
        elif name == "dual":
            assert [certificate["dual"], certificate["primal"]] == exactly([expected] * 2)
        else:
            assert boundary[name] == exactly(expected)
