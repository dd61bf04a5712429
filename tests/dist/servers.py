"""Fixtures for the stores, each with TLS under a name that a root has to look up."""
import os
import shutil
from pathlib import Path

import pytest

from sql_servers import NOBODY, MariadbServer, PostgresServer
from test_tls import make_certificate
from waiting import free_port, is_listening, wait_for

HOST = "db.shop.test"


@pytest.fixture(scope="session")
def identity(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("identity"), "server", f"DNS:{HOST}")


def trust(root, identity, path):
    root.write(path, Path(identity["certificate"]).read_text())


def hand_over(identity, folder):
    for file in identity.values():
        os.chown(shutil.copy(file, folder), NOBODY, NOBODY)


@pytest.fixture(scope="session")
def postgres(identity):
    with PostgresServer() as server:
        hand_over(identity, server.folder / "data")
        server.execute("ALTER SYSTEM SET ssl = on")
        server.restart()
        yield f"postgres://postgres@{HOST}:{server.port}/postgres?tls=true"


@pytest.fixture(scope="session")
def mariadb(identity):
    """With a way to log in that the client has to load from a file."""
    class WithTls(MariadbServer):
        def _server_command(self):
            hand_over(identity, self.folder)
            return [*super()._server_command(), "--plugin-load-add=auth_ed25519",
                    f"--ssl-cert={self.folder}/server.crt", f"--ssl-key={self.folder}/server.key"]

    with WithTls() as server:
        server.execute("GRANT ALL ON test.* TO ada@'127.0.0.1' "
                       "IDENTIFIED VIA ed25519 USING PASSWORD('secret')")
        yield f"mysql://ada:secret@{HOST}:{server.port}/test?tls=true"


@pytest.fixture
def redis(rig, identity):
    port = free_port()
    rig.spawn("redis-server", "--bind", "127.0.0.1", "--port", 0, "--save", "", "--tls-port", port,
              "--tls-auth-clients", "no", "--tls-cert-file", identity["certificate"],
              "--tls-key-file", identity["key"], "--appendonly", "yes", "--appendfsync", "always")
    wait_for(lambda: is_listening(port), "Redis to listen")
    return f"rediss://{HOST}:{port}"


@pytest.fixture
def sqlite():
    return None
