"""The `widemargin` command. Imports are late, since every child process loads this too."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.config import Config
from app.runtime import host as machine
from app.runtime import logs, processes
from widemargin import commands
from widemargin.errors import Failure, Refusal

if TYPE_CHECKING:
    import sqlalchemy as sa

cli = typer.Typer(
    help="Train and serve SVMs. Settings are WIDEMARGIN_* environment variables.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
keys_cli = typer.Typer(help="Manage API keys.", no_args_is_help=True)
cli.add_typer(keys_cli, name="keys")
cli.command()(commands.train)
cli.command()(commands.predict)


def main() -> None:
    processes.starting()
    try:
        machine.check()
        machine.make_caches_writable()
        cli()
    except Refusal as refusal:
        sys.exit(refusal.detail)


def _config() -> Config:
    config = Config.from_environment()
    logs.configure(config.log_level)
    machine.use_scratch_folder()
    return config


def _database(config: Config) -> "sa.Engine":
    from app.access import keys
    from app.startup import open_database

    database = open_database(config)
    if config.api_key:
        with database.begin() as connection:
            keys.adopt(connection, config.api_key.get_secret_value())
    return database


@cli.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Another than loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int, typer.Option(min=0, help="Training workers, which share the cores.")
    ] = 1,
    api_processes: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Migrate, then run the API and training workers."""
    config = _config()
    config.threads = config.for_worker(max(1, workers)).threads

    from app.access.guard import Guard, is_loopback
    from app.db.engine import connect
    from app.runtime.loops import Loops
    from app.startup import wait_for_database
    from app.supervisor import Supervisor

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.socket(family)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))  # it listens only once requests can be answered
    except OSError as error:
        raise Failure(
            "cannot-listen", f"Cannot listen on {host}:{port}: {error.strerror}."
        ) from None

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if api_processes > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp()
        loops, each_worker = Loops(), config.for_worker(max(1, workers), api_processes)
        supervisor = Supervisor(config, each_worker, connect(config.database_url), listener, loops)
        stack.callback(supervisor.stop)
        supervisor.start("worker", workers)  # they take longest to warm up
        wait_for_database(config)
        database = _database(config)
        if not is_loopback(host) and Guard(database).is_open:
            raise Failure(
                "no-key",
                f"Refusing to listen on {host} with no API key, since anyone could then use the "
                "service. Run `widemargin keys create --scope write`, or set WIDEMARGIN_API_KEY.",
            )
        supervisor.start("api", api_processes - 1)

        from app.api import server

        shown = f"[{host}]" if ":" in host else host
        url = f"http://{shown}:{listener.getsockname()[1]}{config.root_path}"
        server.serve(config, listener, database, url, loops)


@cli.command()
def worker() -> None:
    """Run one training worker against WIDEMARGIN_DATABASE_URL."""
    config = _config().for_worker()

    from app.db.engine import new_id
    from app.worker.entry import run

    run(config, new_id("worker"))


@cli.command()
def migrate(
    first_key: Annotated[
        bool, typer.Option("--first-key", help="If there has never been a key, make and print one.")
    ] = False,
) -> None:
    """Bring the database to the current schema."""
    from app.access import keys
    from app.db import vacuum

    database = _database(_config())
    vacuum.make_shrinkable(database)
    if first_key:
        with database.begin() as connection:
            key = keys.create_first(connection)
        if key:
            print(f"Your API key, which is shown only this once: {key}")


@keys_cli.command("create")
def create_key(
    scope: Annotated[
        Literal["predict", "read", "write"], typer.Option(help="Each includes those before it.")
    ],
    name: Annotated[str, typer.Option(help="Who or what uses it.")] = "",
    workspace: Annotated[
        str, typer.Option(help="It sees only this one's data. A new name starts an empty one.")
    ] = "default",
) -> None:
    """Make a key, and print it alone. It cannot be shown again."""
    from app.access import keys

    with _database(_config()).begin() as connection:
        key = keys.create(connection, scope, name[:255], workspace)
    print(key)


@keys_cli.command("list")
def list_keys() -> None:
    """List the keys: id, scope, date made, state, name and workspace."""
    from app.access import keys

    with _database(_config()).connect() as connection:
        for row in keys.listing(connection):
            made = datetime.fromtimestamp(row.created_at, UTC).date()
            print(
                row.id,
                row.scope,
                made,
                "revoked" if row.revoked_at else "active",
                row.name,
                row.workspace,
                sep="\t",
            )


@keys_cli.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a key. Running servers refuse it within a second."""
    from app.access import keys

    with _database(_config()).begin() as connection:
        keys.revoke(connection, key_id)
