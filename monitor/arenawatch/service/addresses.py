"""The HOST:PORT addresses that users type, and why binding one fails."""

import errno
import ipaddress
import os
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from arenawatch.core.errors import InputError

DEFAULT_HTTP = "127.0.0.1:9464"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.ipv6 else f"{self.host}:{self.port}"

    @property
    def ipv6(self) -> bool:
        return ":" in self.host

    @property
    def loopback(self) -> bool:
        return is_loopback(self.host)

    def resolved(self) -> "Address":
        """Replace a name with its IPv4 address, which is what binding needs."""
        try:
            return self if self.ipv6 else Address(socket.gethostbyname(self.host), self.port)
        except (OSError, UnicodeError):
            raise InputError(f"The host {self.host} is unknown; use an address of this machine.") from None


def parse_address(text: str, scheme: str) -> Address:
    """Read [SCHEME://]HOST:PORT or a bare PORT. No host means loopback, and * means every interface."""
    rest = text.strip().lower().removeprefix(f"{scheme}://").rstrip("/")
    rest = f":{rest}" if rest.isdecimal() else rest
    try:
        parts = urlsplit(f"//{rest}")
        if parts.port is not None and parts.netloc == rest and "@" not in rest:
            host = parts.hostname or "127.0.0.1"
            return Address("0.0.0.0" if host == "*" else host, parts.port)
    except ValueError:
        pass
    raise InputError(f"{text!r} is not an address; write {scheme}://HOST:PORT, with a port up to 65535.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def cannot_bind(address: Address, option: str, code: int | None) -> InputError:
    if code == errno.EADDRINUSE:
        return InputError(
            f"Port {address.port} is already in use on {address.host}; "
            f"stop the program that uses it, or choose another with {option}."
        )
    cause = os.strerror(code or errno.EINVAL).lower()
    return InputError(f"Cannot listen on {address} ({cause}); choose another address with {option}.")
