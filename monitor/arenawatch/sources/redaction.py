"""Keeping camera passwords out of anything that is shown or stored."""

import re

# Greedy up to the last @, because people type passwords with a bare @, /, # or space in them.
_USER_PASSWORD = re.compile(r"(?i)(://[^\s:/]*:)(?:(?!://).)*@")
# Some cameras take the password in the query or the path instead.
_NAMED_SECRET = re.compile(
    r"(?i)([?&;/_][a-z]{0,12}(?:password|passwd|passphrase|pass|pwd|pas|token|secret|key|auth|jwt)=)[^&\s]+"
)


def redact(text: str) -> str:
    """Replace the password of every URL in `text` with stars."""
    if "://" not in text:
        return text
    return _USER_PASSWORD.sub(r"\1***@", _NAMED_SECRET.sub(r"\1***", text))
