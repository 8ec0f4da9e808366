"""One API process."""

import signal
import socket
import sys
from functools import partial
from types import FrameType

import numpy as np
import sqlalchemy as sa
import uvicorn
from starlette.datastructures import State
from threadpoolctl import threadpool_limits

from app.api.main import create_app
from app.config import Config
from app.db.engine import connect
from app.runtime import logs
from app.runtime.host import use_scratch_folder
from app.runtime.loops import Loops
from app.runtime.processes import exit_with_parent, started
from solver.warm_up import COMPILING, on_compiling, warm_up_kernels


class _Server(uvicorn.Server):
    def __init__(self, settings: uvicorn.Config, state: State) -> None:
        super().__init__(settings)
        self._state = state

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._state.loops.begin_no_turn()  # Ctrl-C ends the children too: replace none
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.watcher.release_all()
        await super().shutdown(sockets)


def serve(
    config: Config,
    listener: socket.socket,
    database: sa.Engine | None = None,
    url: str = "",
    loops: Loops | None = None,
) -> None:
    """Returns on SIGINT or SIGTERM, once the requests under way are answered."""
    logs.configure(config.log_level)
    use_scratch_folder()
    with on_compiling(partial(logs.log, COMPILING)):
        warm_up_kernels(np.float64)
    threadpool_limits(1, "blas")  # predictions bring their own threads
    sys.setswitchinterval(0.001)  # how long a bulk request can keep the event loop waiting
    app = create_app(config, database or connect(config.database_url), loops)
    started()
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        forwarded_allow_ips=config.trusted_proxies,
        timeout_keep_alive=config.keep_alive,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=3,
    )
    server = _Server(settings, app.api.state)
    exit_with_parent(lambda: setattr(server, "should_exit", True))
    if url:
        logs.log(f"Serving the workbench at {url}/ and the API console at {url}/docs")
    else:  # uvicorn raises the signal again when it has stopped
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server.run([listener])
