"""Where the service cannot run, one line says why, and what to do."""

import math
import os
import platform
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from app import config
from tests.service import COMMAND, Deployment, until
from tests.shared import ROOT, program
from widemargin import cgroups

GIB = 1 << 30


def only_line(ended):
    assert ended.returncode == 1
    (line,) = ended.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("url", "cure"),
    [
        ("widemargin.db", "sqlite:///widemargin.db"),
        ("mysql://host/name", "postgresql://user"),
        ("postgresql://user:secret@127.0.0.1:port/name", "postgresql://user"),
        ("postgresql://user:secret@127.0.0.1/name?colour=red", "colour"),
        ("sqlite:///no/such/folder.db", "unable to open"),
        ("sqlite:///text", "not a database"),
    ],
)
def test_an_odd_database_url(tmp_path, url, cure):
    (tmp_path / "text").write_text("This is no database. " * 100)
    line = only_line(Deployment(tmp_path, url).call("migrate"))
    assert cure in line
    assert "secret" not in line


def test_a_role_that_cannot_create_gets_the_grant_that_cures_it(postgres, tmp_path):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("CREATE ROLE humble LOGIN; GRANT CREATE ON SCHEMA public TO humble")
        own = Deployment(tmp_path, url.replace("postgres@", "humble@"))
        owner.execute(only_line(own.call("migrate")).partition("run: ")[2])
    assert own.call("migrate").returncode == 0


def test_a_database_that_cannot_hold_every_text_is_refused(postgres, tmp_path):
    url = postgres.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    assert "--encoding=UTF8" in only_line(Deployment(tmp_path, url).call("migrate"))


def test_the_service_waits_for_its_database_which_may_be_in_sql_ascii(postgres, tmp_path):
    url, name = postgres.new_database("ENCODING SQL_ASCII TEMPLATE template0"), "€" * 255
    with Deployment(tmp_path, url) as own:
        postgres.control("stop")
        try:
            own.start("serve", "--port", str(own.port))
            until(lambda: own.log.read_text().count("seconds for the database") == 2)
        finally:
            postgres.start()
        until(lambda: own.live_workers() == 1, pause=0.25)
        api = own.client
        api.upload("größe,y\n3,€\n4,€\n1,円".encode(), name=name)
        model = api.train(name, tags={"in": "€"})
        assert api.predict(model, [{"größe": 0}])["predictions"] == ["円"]
        assert api.read("/v1/models", tag="in:€")["total"] == 1
        assert api.read("/v1/datasets")["items"][0]["name"] == name


@pytest.mark.parametrize(
    ("pretence", "cure"),
    [("sys.platform = 'win32'", "WSL"), ("sqlite3.sqlite_version_info = 3, 34, 1", "3.35")],
)
def test_windows_and_an_old_sqlite(tmp_path, pretence, cure):
    code = f"import sqlite3, sys; from app.cli import main; {pretence}; main()"
    assert cure in only_line(Deployment(tmp_path, command=sys.executable).call("-c", code, "serve"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates an older x86")
def test_a_processor_without_avx2(tmp_path):
    emulated = Deployment(tmp_path, command=program("qemu-x86_64"))
    ended = emulated.call("-cpu", "Nehalem", sys.executable, COMMAND, "serve")
    assert "polars[rtcompat]" in only_line(ended)


@pytest.mark.parametrize("target", ["aarch64-manylinux_2_28", "aarch64-apple-darwin"])
def test_every_dependency_has_a_wheel_for_arm(target):
    command = [Path(sys.executable).with_name("uv"), "pip", "compile", "--quiet", "pyproject.toml"]
    command += ["-c", "constraints.txt", "--only-binary", ":all:", "--python-platform", target]
    newest = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    assert "psutil==" in subprocess.check_output(command, cwd=ROOT, env=newest, text=True)


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": GIB}, 1.5, GIB),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, math.inf, math.inf),
        (
            "0::/system/app",
            {"system/cpu.max": "2 1", "system/app/cpu.max": "3 1", "system/app/memory.max": GIB},
            2,
            GIB,
        ),
        ("0::/mine", {"theirs/cpu.max": "1 1"}, math.inf, math.inf),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/a",  # a container sees its own group as the root
            {
                "cpu/a/cpu.cfs_quota_us": 4,
                "cpu/a/cpu.cfs_period_us": 2,
                "memory/memory.limit_in_bytes": GIB,
            },
            2,
            GIB,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 2}, math.inf, math.inf),
    ],
)
def test_the_tightest_limit_above_the_process_holds(tmp_path, membership, files, cores, memory):
    for name, content in (files | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert cgroups.cpu_quota(tmp_path, tmp_path / "own") == cores
    assert cgroups.memory_limit(tmp_path, tmp_path / "own") == memory


def test_workers_share_what_their_container_has_left(monkeypatch):
    monkeypatch.setattr(config, "memory_limit", lambda: 2300 << 20)
    assert config.Config().for_worker(2, api_processes=1).job_memory == 600 << 20
    assert config.Config(job_memory="100MiB").for_worker().job_memory == 100 << 20
