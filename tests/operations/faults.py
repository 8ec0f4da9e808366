"""What the tests of faults share."""

import contextlib
import time

import psutil

from app.db.engine import connect
from app.db.tables import jobs
from tests.service import slow_job, until


def children(process):
    """Without the helper process that `multiprocessing` starts."""
    found = []
    for child in process.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "spawn_main" in " ".join(child.cmdline()):
                found.append(child)
    return found


def have_ended(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return not any(map(runs, processes))


def state(api, job):
    return api.read(f"/v1/jobs/{job['id']}")


def solving(api, name, seconds=2):
    """A job that is in its solver now, and that its time limit will end with a model."""
    job = api.submit(**slow_job(), model=name, time_limit=seconds)
    until(lambda: state(api, job)["progress"]["kkt_violation"])
    return job


def set_clock(deployment, job, seconds):
    """As if the job had run so long. The try that is under way keeps its own deadline."""
    with connect(deployment.database_url).begin() as connection:
        connection.execute(jobs.update().where(jobs.c.id == job["id"]).values(clock=seconds))


def until_struck(deployment, name):
    """A job that solves until something stops this try. The next one has a second left."""
    job = solving(deployment.client, name, seconds=600)
    set_clock(deployment, job, 599)
    return job


def until_its_fit_is_over(deployment, job):
    """Whether its result could be stored or not."""
    over = {"waiting for the database", "task ended"}
    until(
        lambda: over & {e["message"] for e in deployment.logged() if e.get("job_id") == job["id"]}
    )


def ends_with_one_model(api, job):
    """The ended job, whose model has learned something."""
    ended, name = api.wait(job), job["request"]["model"]
    assert (ended["status"], ended["model"]) == ("succeeded", f"{name}@1"), ended
    assert api.read(f"/v1/models/{name}/versions")["total"] == 1
    model = api.read(f"/v1/models/{name}")
    assert model["certificate"]["dual"] > 0
    if model["n_rows"] == 3:
        assert api.predict(f"/v1/models/{name}", [[4, 4], [0, 1]])["predictions"] == [1, -1]
    else:
        assert model["n_support"] > 100
    return ended


def fitting(worker):
    """Of its fitting processes, the one that is at work, once any spare has warmed up."""

    def alone():
        before = {child: child.cpu_times().user for child in children(worker)}
        time.sleep(1.5 * (len(before) > 1))
        busy = [child for child, used in before.items() if child.cpu_times().user > used]
        return [*before] if len(before) == 1 else len(busy) == 1 and busy

    return until(alone)[0]
