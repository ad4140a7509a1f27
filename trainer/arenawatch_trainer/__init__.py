"""The offline half of Arenawatch: fitting, calibration, simulation, evaluation and reports."""

from typing import TYPE_CHECKING

__all__ = ["train"]

if TYPE_CHECKING:
    from arenawatch_trainer.api import train
else:

    def __getattr__(name: str) -> object:
        """Import `train` when it is first used, so that the commands' help stays instant."""
        if name != "train":
            raise AttributeError(f"module 'arenawatch_trainer' has no attribute {name!r}")
        from arenawatch_trainer.api import train

        return train
