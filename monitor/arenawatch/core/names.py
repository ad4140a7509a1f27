"""What cameras and files are called in events, models and reports."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.core.redaction import redact_name

MAX_NAME_LENGTH = 100
_FORBIDDEN = re.compile(r"[/\x00-\x1f\x7f\ud800-\udfff]")
_STEM_BYTES = 90  # leaves room for a number, and for a suffix in a file's name


def check_camera_name(name: str) -> str:
    if _FORBIDDEN.search(name) or not name.strip(". ") or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"{redact_name(name)!r} cannot name a camera; use 1 to {MAX_NAME_LENGTH} characters and no /."
        )
    return name


def printable(path: str | Path) -> str:
    """Return a source's name as valid Unicode, without any password."""
    return redact_name(os.fsencode(path).decode(errors="replace"))


def cameras_for(sources: Sequence[str]) -> list[str]:
    """Name a camera after each file. Where files share a name, their folders tell them apart, or a number."""
    paths = [Path(os.path.normpath(Path(printable(source)).absolute())) for source in sources]
    names = [path.stem for path in paths]
    if len({name.casefold() for name in names}) < len({*paths}) and len({path.parent for path in paths}) > 1:
        names = [f"{path.parent.name}-{path.stem}" for path in paths]
    chosen: dict[str, str] = {}  # by the folded name, because some file systems ignore case
    for name in names:
        short = _FORBIDDEN.sub("_", name).encode()[-_STEM_BYTES:].decode(errors="ignore")
        unique = stem = short.strip(". ") or "camera"
        number = 1
        while unique.casefold() in chosen:
            number += 1
            unique = f"{stem}-{number}"
        chosen[unique.casefold()] = unique
    return list(chosen.values())


def unknown_arena(name: str, names: Sequence[str]) -> str:
    known = f"its {len(names)} arenas run from {names[0]!r} to {names[-1]!r}" if names else "it has none"
    return f"The model has no arena {name[:MAX_NAME_LENGTH]!r}; {known}."
