"""The keys folder: the monitor's CURVE key pair, the page's token, and the clients that may subscribe."""

import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import zmq

from arenawatch.core.errors import InputError

TOKEN_VARIABLE = "ARENAWATCH_TOKEN"
# Too long to guess over a network, since wrong tries are not limited.
MIN_TOKEN_LENGTH = 12
Z85 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class KeyPair(msgspec.Struct, frozen=True):
    public: Z85
    secret: Z85


class ClientKey(KeyPair, frozen=True):
    """All that a subscriber needs: its own pair, and the monitor's public key."""

    server: Z85


Key = TypeVar("Key", bound=KeyPair)


@dataclass(frozen=True)
class AllowedClients:
    """Reads the folder at each connection, so that adding or removing a client needs no restart."""

    folder: Path

    def admits(self, key: bytes) -> bool:
        try:
            return any(path.read_bytes().strip() == key for path in self.folder.glob("*.pub"))
        except OSError:
            return False


def make_keys(folder: Path, clients: Iterable[str]) -> list[Path]:
    """Write what the folder lacks, never replacing a key, and return the new files."""
    clients = list(clients)
    for name in clients:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise InputError(f"{name!r} cannot name a client; use letters, digits, dots and dashes.")
    written = []

    def write(name: str, content: bytes) -> None:
        if not (folder / name).exists():
            with open(folder / name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(content + b"\n")
            written.append(folder / name)

    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        write("monitor.secret", msgspec.json.encode(KeyPair(*_new_pair())))
        write("token", secrets.token_urlsafe(24).encode())
        server = monitor_key(folder).public
        for name in clients:
            if (folder / f"{name}.pub").exists():
                continue
            if (folder / f"{name}.key").exists():
                raise InputError(f"{folder / name}.key is of a removed client; delete it, or use a new name.")
            key = ClientKey(*_new_pair(), server)
            write(f"{name}.key", msgspec.json.encode(key))
            write(f"{name}.pub", key.public.encode())
    except OSError as error:
        raise InputError(f"Cannot write keys to {folder} ({error.strerror}); name another folder.") from None
    return written


def monitor_key(folder: Path) -> KeyPair:
    return read_key(folder / "monitor.secret", KeyPair)


def read_key(path: Path, kind: type[Key]) -> Key:
    try:
        return msgspec.json.decode(_text(path), type=kind)
    except msgspec.DecodeError:
        raise InputError(
            f"{path} is not the right key file; `arenawatch keys` says which is which."
        ) from None


def read_token(folder: Path | None) -> str | None:
    """Return the token from the environment or else the keys folder, if there is one."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or (_text(folder / "token") if folder else None)
    if token is not None and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
        raise InputError(
            f"The token needs {MIN_TOKEN_LENGTH} or more ASCII characters and no spaces; "
            "`arenawatch keys` makes one."
        )
    return token


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); `arenawatch keys` makes it.") from None


def _new_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()
