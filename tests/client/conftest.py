import pytest

from widemargin_client import Client


@pytest.fixture
def url(local):
    return str(local.base_url)


@pytest.fixture
def client(url):
    with Client(url) as own:
        yield own
