import contextlib

import pytest
from hypothesis import settings

from app.db import workspaces
from tests.service import Deployment, Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
workspaces.current.set(workspaces.DEFAULT)  # for tests that look into a database


def pytest_addoption(parser):
    parser.addoption("--both-databases", action="store_true", help="also where one is usual")


def _database(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("new_database")


def _is_unusual(item):
    usual = item.get_closest_marker("usually_on")
    return bool(usual and _database(item)) and _database(item) != usual.args[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("both_databases"):
        items[:] = [item for item in items if not _is_unusual(item)]
    for item in items:
        shares_one = {"_running", "new_database", "postgres"} & {*item.fixturenames}
        if shares_one or hasattr(item.module, "Deployment"):
            item.add_marker("server")
        # A file stays in one process, and only one process starts the shared service on PostgreSQL.
        on_postgres = "service" in item.fixturenames and _database(item) == "postgresql"
        item.add_marker(pytest.mark.xdist_group("postgresql" if on_postgres else item.location[0]))


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    """Makes the URL of an empty database. None stands for a SQLite file."""
    if request.param == "sqlite":
        return lambda: None
    return request.getfixturevalue("postgres").new_database


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    """One service for each kind of database, kept while pytest switches between them."""
    services = {}
    with contextlib.ExitStack() as stack:

        def get(new_database):
            key = new_database.__name__
            if key not in services:
                folder = tmp_path_factory.mktemp("service")
                services[key] = stack.enter_context(Deployment(folder, new_database()))
                services[key].serve()
            return services[key]

        yield get


@pytest.fixture(scope="session")
def service(_running, new_database):
    """A running service that tests share, on each database."""
    return _running(new_database)


@pytest.fixture(scope="session")
def api(service):
    return service.client


@pytest.fixture(scope="session")
def local(_running):
    """The shared service on SQLite alone, for what does not turn on the database."""
    return _running(lambda: None).client


@pytest.fixture
def deployment(tmp_path, new_database):
    """An empty database of the test's own, on which nothing runs yet."""
    with Deployment(tmp_path, new_database()) as own:
        yield own
