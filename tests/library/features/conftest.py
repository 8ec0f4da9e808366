from tests.library.tables.conftest import read

__all__ = ["read"]
