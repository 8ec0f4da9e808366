"""What the tests of faults share."""

import contextlib

import psutil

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


def ends_with_one_model(api, job):
    """The ended job."""
    ended, name = api.wait(job), job["request"]["model"]
    assert (ended["status"], ended["model"]) == ("succeeded", f"{name}@1"), ended
    assert api.read(f"/v1/models/{name}/versions")["total"] == 1
    return ended
