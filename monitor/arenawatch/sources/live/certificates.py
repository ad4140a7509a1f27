"""Making sure that an rtsps or https camera is the one that was meant, before it is sent a password."""

import socket
import ssl
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arenawatch.core.errors import InputError
from arenawatch.sources.names import ANY_CERTIFICATE

PORTS = {"rtsps": 322, "https": 443}
NAME_FIELDS = ("DNS", "IP Address", "commonName")
NOT_GREETED = (OSError, ValueError, KeyError)  # absent or untrusted; a bad address; not encrypted
REMEDY = (
    "to trust a self-signed camera, save its certificate and name that file with --certificate, or with "
    f"`certificate` in the config ('{ANY_CERTIFICATE}' skips the check)"
)


def check_certificate(certificate: str | None) -> None:
    if certificate in (None, ANY_CERTIFICATE):
        return
    try:
        ssl.create_default_context(cafile=certificate)
    except (OSError, ValueError):
        raise InputError(
            f"{certificate} is not a certificate that can be read; give a PEM file, or '{ANY_CERTIFICATE}'."
        ) from None


class Trust:
    """Whom to believe at `url`: the system's authorities, or those in the file `certificate`, or anyone."""

    def __init__(self, url: str, certificate: str | None, timeout_s: float) -> None:
        self._url, self._timeout_s = url, timeout_s
        self._checks = certificate != ANY_CERTIFICATE
        self._file = certificate if self._checks else None
        self._own_name: str | None = None
        if self._file:
            self._own_name = self._name_if_given()

    def ffmpeg_options(self) -> dict[str, str]:
        options = {
            "tls_verify": str(int(self._checks)),
            # The FFmpeg in PyAV's wheels does not know where each Linux keeps its authorities.
            "ca_file": self._file or ssl.get_default_verify_paths().cafile,
            "verifyhost": self._own_name,
        }
        return {key: value for key, value in options.items() if value}

    def context(self) -> ssl.SSLContext:
        """The same, for connections that Python makes."""
        context = ssl.create_default_context(cafile=self._file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # cameras' certificates lack fields that it demands
        context.check_hostname = self._checks and not self._own_name
        context.verify_mode = ssl.CERT_REQUIRED if self._checks else ssl.CERT_NONE
        return context

    def objection(self) -> str | None:
        """Say what is wrong with the camera's certificate. FFmpeg calls every refusal an I/O error."""
        with suppress(*NOT_GREETED):
            try:
                self._greet(self.context())
            except ssl.SSLCertVerificationError as error:
                return error.verify_message.rstrip(".")
        return None

    def _name_if_given(self) -> str | None:
        """If the camera shows the very certificate that the user gave, return the name in it.

        Cameras sign for a name from the factory, which is seldom the address that they are reached by.
        """
        with suppress(*NOT_GREETED):
            context = self.context()
            context.check_hostname = False
            fields, text = self._greet(context)
            if b"".join(text.encode().split()) in b"".join(Path(self._file or "").read_bytes().split()):
                names = (*fields.get("subjectAltName", ()), *chain(*fields["subject"]))
                return next((name for kind, name in names if kind in NAME_FIELDS), None)
        return None

    def _greet(self, context: ssl.SSLContext) -> tuple[dict[str, Any], str]:
        """Return the fields and the text of the camera's certificate. Nothing else is sent or read."""
        parts = urlsplit(self._url)
        usual_port = PORTS[parts.scheme]
        with (
            socket.create_connection((parts.hostname, parts.port or usual_port), self._timeout_s) as plain,
            context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
        ):
            return secure.getpeercert() or {}, ssl.DER_cert_to_PEM_cert(secure.getpeercert(True) or b"")
