"""Keeping camera passwords out of anything that is shown or stored.

Cameras take secrets in the user name, the path and the query, under any name. So nothing is searched for:
of an address, only the scheme, the host and the port are shown.
"""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import PurePath

WITHHELD = "***"
# A URL that has been through pathlib has one slash left. Files and ZeroMQ's addresses have no login.
_SCHEME = r"(?<![a-z0-9])(?!(?:file|ipc|tcp):)(?P<scheme>[a-z][a-z0-9+]+(?=://)|rtsps?|https?):[/\\]+"
_URL = re.compile(rf"{_SCHEME}(?P<rest>.*)", re.I | re.S)
# In a sentence a URL ends at a space, but not before the last @: people type logins with spaces in them.
_URL_IN_TEXT = re.compile(rf"{_SCHEME}(?P<rest>(?=[^\s/\\])(?:.*@)?\S*?)(?=[.,;:)'\"]*(?:\s|$))", re.I)
# If an @ follows a /, ? or #, there is no telling which part is the host and which a secret.
_HOST = re.compile(
    r"(?:[^/\\?#]*@)?(?P<host>(?:(?:[\w.-]|\$\{\w+\})+|\[[0-9a-f:.]+])(?::\d{1,5})?(?:/$)?)(?:[/\\?#][^@]*)?",
    re.I,
)
# A login, a query, or settings after an IP address: the start of the URL was left out or mistyped.
_WITHOUT_SCHEME = re.compile(r"(?![/\\.~]|[a-z]:[/\\])(?:.*:.*@|.*\?.*=|\d+(?:\.\d+){3}[:/].*=)", re.I | re.S)


def redact(text: str, sources: Iterable[str] = ()) -> str:
    """Cut every URL in `text` down to its scheme, host and port.

    Give the `sources` that it may quote: where one has spaces or no scheme, the text alone does not show it.
    """
    spellings = {spelling for source in sources for spelling in _spellings(source)}
    for spelling in sorted(spellings, key=len, reverse=True):
        if (safe := redact_name(spelling)) != spelling:
            text = text.replace(spelling, safe).replace(repr(spelling)[1:-1], safe)
    return _URL_IN_TEXT.sub(_origin, text)


def redact_name(source: str) -> str:
    """Return what is safe to show of one source, as it was typed. A file keeps its name."""
    if os.path.exists(source) or source.partition("?")[0].isdecimal():  # noqa: PTH110 - never raises
        return source
    url = _URL.search(source)
    start = source[: url.start()] if url else source
    if _WITHOUT_SCHEME.match(start) or (url and ":" in start and "@" in source):
        return _host(source)
    return start + _origin(url) if url else source


def _spellings(argument: str) -> list[str]:
    """Return how a message may quote an argument, which may have been taken for a file in a folder."""
    source = re.sub(r"^--[\w-]+=", "", argument)
    return [source, str(PurePath(source)), str(PurePath(source).parent)]


def _origin(url: re.Match[str]) -> str:
    return f"{url['scheme'].lower()}://{_host(url['rest'])}" if url["rest"] else url[0]


def _host(address: str) -> str:
    found = _HOST.fullmatch(address)
    return found["host"] if found else WITHHELD


class RedactingFormatter(logging.Formatter):
    def __init__(self, sources: Iterable[str] = ()) -> None:
        super().__init__()
        self._sources = list(sources)

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record), self._sources)
