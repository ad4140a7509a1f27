"""What a source's name says, for callers that should not load NumPy to ask."""

import re


def is_live(source: str) -> bool:
    """Whether `source` names a camera or a stream. A folder or file that is called 0 is given as ./0."""
    return bool(re.match(r"[0-9]{1,2}$|[A-Za-z][\w+.-]+://|/dev/(video|v4l/)", source))
