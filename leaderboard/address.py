"""Where a server listens, which names it answers to, and whether its client is the local user."""

import errno
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from affectbench import Refused

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8501
    public_url: str | None = None
    """What readers type, where a proxy stands between them and the server."""

    def __post_init__(self) -> None:
        if self.public_url is not None and origin_of(self.public_url) is None:
            raise Refused(f'--public-url must look like https://example.org, not "{self.public_url}"')

    @property
    def is_private(self) -> bool:
        """Whether only this machine's user can be at the other end."""
        return self.public_url is None and _is_loopback(self.host)

    @property
    def url(self) -> str:
        literal = _literal(self.host)
        host = "localhost" if not self.host or (literal and literal.is_unspecified) else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def answers_to(self, host_header: str) -> bool:
        """Any other name may be a stranger's that was pointed here, to let their page read this one."""
        if (origin := origin_of(f"http://{host_header}")) is None:
            return False
        name, public = origin[1], origin_of(self.public_url or "")
        if _is_loopback(name) or name == self.host.lower() or (public and name == public[1]):
            return True
        return not _is_loopback(self.host) and bool(_literal(name) or name == socket.gethostname().lower())

    def is_own_page(self, origin_header: str, host_header: str) -> bool:
        """Whether a browser's request comes from a page that this server sent."""
        public = origin_of(self.public_url or "")
        own = [public]
        # Under a name that has TLS, a page without it can be anybody's who sits on the network.
        if public is None or public != origin_of(f"https://{host_header}"):
            own.append(origin_of(f"http://{host_header}"))
        return (origin := origin_of(origin_header)) is not None and origin in own

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family, backlog=2048)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise Refused(f"port {self.port} is in use. Choose another with --port.") from None
            raise Refused(f"cannot listen on {self.host}, port {self.port}: {error.strerror}") from None


def origin_of(url: str) -> tuple[str, str, int] | None:
    """The scheme, name and port of a web address, or None if it is not one."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or parts.username is not None:
        return None
    return parts.scheme, parts.hostname, port or _DEFAULT_PORTS[parts.scheme]


def _literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    literal = _literal(host)
    return literal.is_loopback if literal else host.lower() == "localhost"
