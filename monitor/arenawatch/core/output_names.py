"""Names for the outputs of many sources in one folder, which no two sources share, even across runs."""

import os
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.core.names import cameras_for
from arenawatch.core.outputs import make_folder

# A table of scores has no room to say what it was made from. So this hidden folder has a file for each
# name, which holds the path of the source that owns the name.
OWNERS = ".sources"


def claim_stems(
    folder: Path, sources: Sequence[str], wishes: Sequence[str], suffixes: Sequence[str]
) -> list[str]:
    """Return for each source the start of its files' names: its wish, or with its folder's name or a number.

    `suffixes` are all that may follow a stem. A file of unknown origin keeps its name.
    """
    make_folder(folder)
    stems: dict[str, str] = {}  # by the folded name, because some file systems ignore case
    try:
        (folder / OWNERS).mkdir(exist_ok=True)
        for source, wish in zip(sources, wishes, strict=True):
            path = Path(os.path.realpath(os.path.expanduser(source)))  # noqa: PTH111 - never raises
            longer = cameras_for([f"{path.parent.name}-{wish}.suffix"])
            for stem in chain([wish], longer, (f"{wish}-{number}" for number in count(2))):
                if stem.casefold() not in stems and _claim(folder, stem, os.fsencode(path), suffixes):
                    stems[stem.casefold()] = stem
                    break
    except OSError as error:
        raise InputError(f"{folder} is not writable ({error.strerror}); write somewhere else.") from None
    return list(stems.values())


def _claim(folder: Path, stem: str, source: bytes, suffixes: Sequence[str]) -> bool:
    owner = folder / OWNERS / stem.casefold()
    if not owner.exists() and any((folder / f"{stem}{suffix}").exists() for suffix in suffixes):
        return False
    try:
        with owner.open("xb") as file:  # of two scans that start together, only one can make it
            file.write(source)
    except FileExistsError:
        return owner.read_bytes() == source
    return True
