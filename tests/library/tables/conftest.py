import pytest

from widemargin.tables import Limits, ReadOptions, read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as an upload, or as the rows for a model that has `expected` some."""
    path = tmp_path_factory.mktemp("uploads") / "upload"

    def read(content, limits=None, expected=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        asked = ReadOptions(**options), limits or Limits()
        return (
            expected.parse(path, expected.source(*asked)) if expected else read_file(path, *asked)
        )

    return read
