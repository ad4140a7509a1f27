"""Keeping camera passwords out of anything that is shown or stored."""

import re

# Greedy up to the last @, because people type passwords with a bare @, /, # or space in them.
# One slash is enough, because a URL that has been through pathlib has lost the other.
_USER_PASSWORD = re.compile(r"(:/+[^\s:/]*:)(?!\d+/[^\s@]*[=\s])(?:(?!://).)*@")
# Some cameras take the password in the query or the path instead.
_NAMED_SECRET = re.compile(
    r"(?i)([?&;/_][a-z]{0,12}(?:password|passwd|passphrase|pass|pwd|pas|token|secret|key|auth|jwt)=)[^&\s]+"
)


def redact(text: str) -> str:
    """Replace the password of every URL in `text` with stars."""
    if ":/" not in text:
        return text
    return _NAMED_SECRET.sub(r"\1***", _USER_PASSWORD.sub(r"\1***@", text))


def redact_name(source: str) -> str:
    """Redact what was typed as a source, which may be a camera's address without its scheme."""
    return redact(re.sub(r"^([^\s:/\\]+:)(?![/\\]).*@", r"\1***@", source))
