"""A real nginx on loopback, with the configuration that the hosting guide gives."""

import os
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmark.fixtures.serving import serving
from tests.support.manual import blocks

NAME = "challenge.localhost"
"""Chromium takes it for loopback without a look-up. To the server it is a name like any other."""
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@dataclass(frozen=True)
class Proxy:
    port: int
    certificate: Path
    """Self-signed, for `NAME` and for 127.0.0.1."""

    @property
    def url(self):
        return f"https://{NAME}:{self.port}"


@contextmanager
def behind_nginx(workspace, folder, program):
    """Serves `workspace` with --public-url, and TLS before it. `program` is the fixture of that name."""
    certificate = _self_signed(folder, program("openssl"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = Proxy(listener.getsockname()[1], certificate)
        with serving(workspace, "--public-url", proxy.url) as server:
            (folder / "nginx.conf").write_text(_configuration(folder, proxy.port, server.url))
            command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
            listener.setblocking(False)
            # nginx takes over the sockets that this variable names, so no other test can get the port first.
            inherited = {
                "env": os.environ | {"NGINX": f"{listener.fileno()};"},
                "pass_fds": [listener.fileno()],
            }
            with subprocess.Popen(command, **inherited) as process:
                listener.close()
                try:
                    yield proxy
                finally:
                    process.terminate()
            assert "Traceback" not in server.log.read_text()


def _self_signed(folder, openssl):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "privkey.pem"]
    names = ["-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME},IP:127.0.0.1"]
    command = [openssl, "req", "-x509", *key, *names, "-out", "fullchain.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "fullchain.pem"


def _configuration(folder, port, upstream):
    """The guide's block with this test's addresses and files."""
    (guide,) = (block.code for block in blocks("docs/hosting.md") if block.language == "nginx")
    for written, value in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "challenge.example.org": NAME,
        "/etc/ssl/challenge": str(folder),
        "http://127.0.0.1:8501": upstream,
    }.items():
        assert written in guide, f"the guide no longer says {written}"
        guide = guide.replace(written, value)
    user = "user root;\n" if os.geteuid() == 0 else ""  # As "nobody", it could not enter the folder.
    folders = "".join(f"{kind}_temp_path {kind};\n" for kind in _TEMPORARY)
    return f"daemon off;\n{user}pid nginx.pid;\nevents {{}}\nhttp {{\naccess_log off;\n{folders}{guide}}}\n"
