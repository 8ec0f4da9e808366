import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.db.engine import connect
from app.db.tables import metadata


def test_processes_migrate_together_to_the_tables_and_refuse_a_newer_schema(deployment):
    together = [deployment.start("migrate", "--first-key") for _ in range(3)]
    assert [process.wait() for process in together] == [0, 0, 0], deployment.log.read_text()
    assert deployment.log.read_text().count("wm_") == 1

    with connect(deployment.database_url).begin() as connection:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in metadata.tables}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    refused = deployment.call("migrate")
    assert refused.returncode == 1
    assert "newer release" in refused.stderr
    assert "Traceback" not in refused.stderr
