from tests.app.tables.conftest import read

__all__ = ["read"]
