import pytest

from tests.service import Deployment


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, new_database):
    """A database that a module's tests share, where dead workers are noticed quickly."""
    folder = tmp_path_factory.mktemp("cluster")
    with Deployment(folder, new_database(), worker_timeout=3, checkpoint_seconds=0.2) as own:
        yield own
