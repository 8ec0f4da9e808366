"""One API process."""

import gc
import socket
import sys

import numpy as np
import sqlalchemy as sa
import uvicorn
from threadpoolctl import threadpool_limits

from app import logs
from app.config import Config
from app.db.engine import connect
from app.main import create_app
from app.processes import exit_with_parent
from solver.warm_up import warm_up_kernels


def serve(
    config: Config, listener: socket.socket, database: sa.Engine | None = None, url: str = ""
) -> None:
    """Returns on SIGINT or SIGTERM, once the requests under way are answered."""
    logs.configure(config.log_level)
    warm_up_kernels(np.float64)
    threadpool_limits(1, "blas")  # predictions bring their own threads
    sys.setswitchinterval(0.001)  # how long a bulk request can keep the event loop waiting
    app = create_app(config, database or connect(config.database_url))
    gc.freeze()  # full collections then skip the imported modules, and take far less time
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(settings)
    exit_with_parent(lambda: setattr(server, "should_exit", True))
    if url:
        logs.log(f"Serving the workbench at {url}/ and the API console at {url}/docs")
    server.run([listener])
