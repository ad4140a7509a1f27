"""Numbers for the animals and arenas that a caller names, and the legend that gives the names back."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Ints
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.core.names import unknown_arena
from arenawatch.observations import Legend

REMEMBERED_IDS = 10 * MAX_OBJECTS  # a tracker can hand out new ids for ever
Labels: TypeAlias = Iterable[Hashable] | None
Animal = tuple[Hashable, Hashable]  # its arena and its id, which need be unique only there


class Numbering:
    """`arenas` are the model's. Without any, all that the caller names are one."""

    def __init__(self, arenas: tuple[str, ...]) -> None:
        self.legend = Legend(arenas=arenas)
        self.homes: NDArray[np.int16] = np.empty(0, np.int16)  # the arena of each number
        self._arenas = {name: index for index, name in enumerate(arenas)}
        self._numbers: dict[Animal, int] = {}  # the longest unseen first

    def numbered(self, ids: Labels, arenas: Labels, seen: list[bool]) -> Ints:
        """Return a number for each row that was seen. Without `ids`, a row's place is its id."""
        if arenas is None and self._arenas and any(seen):
            raise InputError(f"The model knows {len(self._arenas)} arenas; name each row’s with arenas=.")
        names = range(len(seen)) if ids is None else _listed(ids, "ids")
        homes = [""] * len(seen) if arenas is None else _listed(arenas, "arenas")
        if len(homes) != len(seen):
            raise InputError(
                f"There are {len(seen)} rows and {len(homes)} arenas; name the arena of each row."
            )
        animals = dict.fromkeys(
            (home, name) for home, name in compress(zip(homes, names, strict=False), seen) if name == name
        )
        if len(names) != len(seen) or len(animals) != sum(seen):
            raise InputError(
                f"There are {len(seen)} rows, and ids does not name each once; give distinct ids."
            )
        numbers = self._numbers
        new = [animal for animal in animals if animal not in numbers]
        homes_of_new = [self._arena(home) for home, _ in new]  # which may be refused
        for animal in filter(numbers.__contains__, animals):
            numbers[animal] = numbers.pop(animal)
        if new:
            self._enrol(new, homes_of_new)
        return np.array([numbers[animal] for animal in animals], np.int64)

    def _arena(self, home: Hashable) -> int:
        if self._arenas and _text(home) not in self._arenas:
            raise InputError(unknown_arena(_text(home), self.legend.arenas))
        return self._arenas.get(_text(home), 0)

    def _enrol(self, new: list[Animal], homes: list[int]) -> None:
        """Give each the next number or, when they have run out, that of the longest unseen."""
        numbers, size = self._numbers, min(len(self._numbers) + len(new), REMEMBERED_IDS)
        names = [*self.legend.ids, *[""] * (size - len(numbers))]
        self.homes = np.resize(self.homes, size)
        for animal, home in zip(new, homes, strict=True):
            number = len(numbers) if len(numbers) < size else numbers.pop(next(iter(numbers)))
            numbers[animal], names[number], self.homes[number] = number, _text(animal[1]), home
        self.legend = Legend(tuple(names), self.legend.arenas)


def _listed(labels: Iterable[Hashable], what: str) -> Sequence[Hashable]:
    try:
        given = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
        hash(tuple(given))
    except TypeError:
        raise InputError(f"{what} is not a list of numbers or names; give one for each row.") from None
    return given


def _text(label: Hashable) -> str:
    """A column of whole numbers often comes as floats."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
