"""What every source of pictures offers."""

from collections.abc import Generator
from typing import Protocol

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_FRAME_PIXELS
from arenawatch.observations import Frame

SLOWEST_FPS, FASTEST_FPS = 0.0001, 50_000

Frames = Generator[Frame, None, None]
Bursts = Generator[list[Frame], None, None]


class Footage(Protocol):
    """A recording or a camera. Its pictures are upright and grey."""

    @property
    def name(self) -> str:
        """Safe to print: it holds no password."""

    @property
    def live(self) -> bool: ...

    @property
    def duration_s(self) -> float | None:
        """An estimate, for progress."""

    @property
    def frame_count(self) -> int | None:
        """An estimate, for progress."""

    def frames(self) -> Frames:
        """Make a fresh pass, in which time starts at 0 and strictly rises. Closing it releases the source.

        Raises InputError, EndedEarlyError (a recording) or SourceLostError (a camera).
        """

    def bursts(self, count: int, length: int) -> Bursts:
        """Yield up to `count` runs of up to `length` consecutive frames, spread over the recording.

        Their indices and times are estimates. A camera gives them from its next seconds.
        """


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(
            f"{name} has pictures of {width}×{height}, over the limit of {MAX_FRAME_PIXELS:,} pixels; "
            "scale or crop it."
        )


def no_clock(name: str) -> InputError:
    return InputError(f"{name} does not say how fast it was filmed; give the frames per second with --fps.")


def check_fps(fps: float | None) -> None:
    if fps is not None and not SLOWEST_FPS <= fps <= FASTEST_FPS:
        raise InputError(
            f"--fps {fps:g} is not a frame rate; give one from {SLOWEST_FPS:g} to {FASTEST_FPS:g}."
        )
