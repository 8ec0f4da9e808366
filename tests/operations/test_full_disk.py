import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import psycopg
import pytest

from tests.operations.faults import ends_with_one_model, solving, until_its_fit_is_over
from tests.service import Deployment, problem


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("only root can mount a small disk")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def database_on_it(small_disk, new_database):
    url = new_database()
    if url is None:
        yield f"sqlite:///{small_disk}/widemargin.db"
        return
    server, _, name = url.rpartition("/")
    shutil.chown(small_disk, "nobody")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
        connection.execute(f"ALTER DATABASE {name} SET TABLESPACE small")
        yield url
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
        connection.execute("DROP TABLESPACE small")


@pytest.mark.usually_on("sqlite")
def test_a_full_disk_refuses_new_work_and_a_finished_model_waits_for_room(
    tmp_path, small_disk, database_on_it
):
    X = np.random.default_rng(0).random((40_000, 10)).tolist()
    with Deployment(tmp_path, database_on_it) as own:
        own.serve()
        api = own.client
        job = solving(api, "waiting")
        with contextlib.suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(32 << 20))

        problem(api.post("/v1/datasets", json={"X": X}), 503, "storage-full")
        assert api.read("/v1/datasets")["total"] == 0
        until_its_fit_is_over(own, job)

        (small_disk / "filler").unlink()
        ends_with_one_model(api, job)
        assert api.ok("POST", "/v1/datasets", json={"X": X})["n_rows"] == 40_000
