"""What a source's name says, for callers that should not load NumPy to ask."""

import re
from urllib.parse import quote, unquote

from arenawatch.sources.passwords import filled_in

# udev rules give cameras any name under /dev, and an unplugged one is not there to be asked what it is.
_DEVICE = r"/dev/(?!shm\b|fd/|std(in|out|err)$|null$|zero$|u?random$)."
_CERTIFICATE = "#certificate="
ANY_CERTIFICATE = "any"

# These two decide the names of state folders that exist, so they must never change.
_USER_PASSWORD = re.compile(r"(:/+[^\s:/]*:)(?!\d+/[^\s@]*[=\s])(?:(?!://).)*@")
_NAMED_SECRET = re.compile(
    r"(?i)([?&;/_][a-z]{0,12}(?:password|passwd|passphrase|pass|pwd|pas|token|secret|key|auth|jwt)=)[^&\s]+"
)


def is_live(source: str) -> bool:
    """Whether `source` names a camera or a stream. A folder or file that is called 0 is given as ./0."""
    return bool(re.match(rf"[0-9]{{1,2}}(\?|$)|[A-Za-z][\w+.-]+://|{_DEVICE}", source))


def identity(source: str) -> str:
    """Tell one camera from another, through a change of password or mode. Hash it: it is not safe to show."""
    if ":/" not in source:
        return source.partition("?")[0]
    return _NAMED_SECRET.sub(r"\1***", _USER_PASSWORD.sub(r"\1***@", split_certificate(source)[0]))


def with_certificate(source: str, certificate: str | None) -> str:
    """Attach the certificate to trust to a URL, as a fragment, which is never sent to the camera."""
    if certificate is None or "://" not in filled_in(source):
        return source
    return f"{split_certificate(source)[0]}{_CERTIFICATE}{quote(certificate)}"


def split_certificate(source: str) -> tuple[str, str | None]:
    address, _, certificate = source.partition(_CERTIFICATE)
    return address, unquote(certificate) or None
