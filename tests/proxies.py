"""A real nginx and a real PgBouncer on loopback."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.service import free_port, until
from tests.shared import ROOT, program


@contextlib.contextmanager
def _running(command, settings):
    """`settings` is the text of its configuration, with {port} and {folder}. Yields the port."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        port, file = free_port(), Path(folder) / "settings"
        file.write_text(settings.replace("{port}", str(port)).replace("{folder}", folder))
        (Path(folder) / "users").write_text('"postgres" ""\n')
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([*command, file], user=user, cwd=folder) as server:

            def listens():
                assert server.poll() is None
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                until(listens)
                yield port
            finally:
                server.kill()


def nginx(upstream_port):
    """With the docs' own `location` block."""
    block = (ROOT / "docs" / "deployment.md").read_text().split("```nginx\n")[1].split("```")[0]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    settings = f"""daemon off; master_process off; pid {{folder}}/pid; events {{}}
        http {{ access_log off; {" ".join(f"{kind}_temp_path {{folder}};" for kind in kinds)}
        server {{ listen 127.0.0.1:{{port}}; {block.replace("8000", str(upstream_port))} }} }}"""
    return _running([program("nginx"), "-e", "stderr", "-c"], settings)


def pgbouncer(postgres_port):
    settings = f"""[databases]
* = host=127.0.0.1 port={postgres_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {{port}}
unix_socket_dir =
auth_type = trust
auth_file = {{folder}}/users
pool_mode = transaction
default_pool_size = 4
"""
    return _running([program("pgbouncer"), "--quiet"], settings)
