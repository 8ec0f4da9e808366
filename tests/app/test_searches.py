"""A search as a job: its trials, its progress and its clock."""

import pytest

from app.db.engine import connect
from app.db.tables import jobs
from tests.library.training.test_search import DATASET
from tests.operations.faults import children, set_clock, state
from tests.service import codes, slow_job, until

pytestmark = pytest.mark.usually_on("sqlite")


def trials(api, job):
    return api.read(f"/v1/jobs/{job['id']}/trials")["items"]


def test_the_job_lists_its_trials_with_the_best_and_why_one_failed(api):
    uneven = DATASET | {"y": [label == 0 for label in DATASET["y"]]}
    job = api.run(uneven, search={"nu": [0.2, 0.5, 0.9]})
    *good, bad = trials(api, job)
    best = max(trial["mean"] for trial in good)

    assert [each["status"] for each in (job, *good, bad)] == ["succeeded"] * 3 + ["failed"]
    assert (job["progress"]["trials_done"], job["progress"]["best_score"]) == (
        3,
        pytest.approx(best),
    )
    assert bad["error"]["type"].endswith("impossible-nu")
    assert "unfinished-trials" in codes(job)


def test_a_search_whose_candidates_all_fail_says_why(api):
    job = api.run(DATASET, params={"kernel": "linear", "margin": "hard"}, validation={})
    assert (job["status"], job["model"]) == ("failed", None)
    assert job["error"]["type"].endswith("not-separable")


def test_a_search_survives_a_candidate_that_runs_out_of_time(service, api):
    slow = slow_job()
    slow["dataset"] = {name: rows[:4000] for name, rows in slow["dataset"].items()}
    job = api.submit(**slow, search={"gamma": [1e4, 3]}, validation={"folds": 2}, time_limit=600)
    until(lambda: state(api, job)["progress"]["trials_done"])
    set_clock(service, job, 450)
    for fitter in children(children(service.processes[0])[0]):
        fitter.kill()
    job = api.wait(job)
    assert [trial["status"] for trial in trials(api, job)] == ["succeeded", "time_limit"]
    assert api.read(f"/v1/models/{job['model']}")["params"]["gamma"] == 1e4


def test_a_cancelled_search_stops_all_its_trials(api):
    job = api.submit(**slow_job(), search={"gamma": [1, 2, 3]})
    until(lambda: api.read(f"/v1/jobs/{job['id']}")["status"] == "running")
    api.ok("POST", f"/v1/jobs/{job['id']}/cancel")

    assert api.run()["status"] == "succeeded"
    assert {trial["status"] for trial in trials(api, job)} == {"cancelled"}


def test_a_search_reports_on_the_candidate_in_hand(api):
    job = api.submit(**slow_job(), search={"gamma": [1, 2]})
    until(lambda: api.read(f"/v1/jobs/{job['id']}")["progress"]["kkt_violation"])
    progress = api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["progress"]
    assert (progress["trial"], progress["fold"], progress["trials_done"]) == (0, 0, 0)


def test_time_in_the_queue_does_not_count_against_a_search(service, api):
    ahead = api.submit(**slow_job())
    search = api.submit(DATASET, search="auto", params={"solver": "smo"})
    between = api.submit(**slow_job(), search={"gamma": [3]}, time_limit=1.5)  # between its rounds
    until(lambda: state(api, between)["progress"]["trials"])
    api.ok("POST", f"/v1/jobs/{ahead['id']}/cancel")
    search, between = api.wait(search), api.wait(between)

    with connect(service.database_url).connect() as connection:
        row = connection.execute(jobs.select().where(jobs.c.id == search["id"])).one()
    assert 0 < row.clock < row.finished_at - row.started_at - 1
