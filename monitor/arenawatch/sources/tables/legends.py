"""Numbering a table's animals and arenas, and keeping what it calls them."""

from collections.abc import Iterable, Sequence

import numpy as np

from arenawatch.core.arrays import Ints
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_ARENAS

WHOLE_PICTURE = "all"  # what `measure` calls the arena of a source that has only one
UNNAMED = "unnamed"  # the arena of rows that name none, where others do


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort distinct names so that A2 comes before A10."""
    from natsort import natsorted

    return natsorted(sorted(set(names)), key=lambda name: name[:200])


def number_arenas(table: str, homes: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Return the index of each animal's arena, and the arenas' names, of which there may be none."""
    if set(homes) <= {"", WHOLE_PICTURE}:
        return np.zeros(len(homes), np.int64), ()
    named = [home or UNNAMED for home in homes]
    if len(set(named)) > MAX_ARENAS:
        raise InputError(f"{table} is over the limit of {MAX_ARENAS:,} arenas; keep one plate to a file.")
    numbers = {name: i for i, name in enumerate(in_natural_order(named))}
    return np.array([numbers[name] for name in named], np.int64), tuple(numbers)


def ranks(labels: Sequence[str], arenas: Ints) -> Ints:
    """Number animals from 0, by arena and then by name."""
    places = {label: i for i, label in enumerate(in_natural_order(labels))}
    return np.argsort(np.lexsort(np.array([[places[label] for label in labels], arenas])))
