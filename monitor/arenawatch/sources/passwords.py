"""Filling a camera's URL from the environment, so that its password is in no file or command line."""

import os
import re
from urllib.parse import quote

from arenawatch.core.errors import InputError
from arenawatch.core.redaction import redact, redact_name

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def filled_in(source: str) -> str:
    """Replace each ${NAME} with the variable's value, escaped if it stands before the @ or after the ?."""

    def value(found: re.Match[str]) -> str:
        text = os.environ.get(found[1], "").strip("\r\n")
        if not text:
            raise InputError(f"The source uses {found[0]}, which is not set; set that environment variable.")
        escaped = "@" in source[found.end() :] or "?" in source[: found.start()]
        return quote(text, safe="") if escaped else text

    return _VARIABLE.sub(value, source)


def hidden(text: str, source: str) -> str:
    """Return `text` with only what is safe of any URL, and with no value from the environment."""
    filled = filled_in(source)
    return redact(text, [filled, source]).replace(redact_name(filled), redact_name(source))
