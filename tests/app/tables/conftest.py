import pytest

from app.tables import Limits, ReadOptions, read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as an upload, whose name says nothing about it."""
    path = tmp_path_factory.mktemp("uploads") / "upload"

    def read(content, limits=None, expected=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), limits or Limits(), expected)

    return read
