"""The tracks of a recording, as the monitor's own code sees them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from tqdm import tqdm

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.names import printable
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.scanning.recording import observations_of
from arenawatch.sources.footage import Footage
from arenawatch.sources.opening import is_live, open_source, with_positions
from arenawatch.vision.front_end import Observation
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.model import SceneModel

LATE_FRAMES = 1.5  # a moment may lie this far past the last frame, so that a recording's length names its end


def tracked(
    footage: Footage, scenes: Sequence[SceneModel], label: str = "Tracking", *, whole: bool = False
) -> Iterator[tuple[Frame, Observation]]:
    """Give what `observations_of` does, and show progress."""
    with closing(observations_of(footage, scenes, whole)) as seen:
        yield from tqdm(seen, label, footage.frame_count, leave=False, unit="frame", disable=None)


@contextmanager
def recording(
    source: str,
    fps: float | None = None,
    scenes: Sequence[SceneModel] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Iterator[Tracks]:
    """Yield a span's tracks. A video is tracked with a model's `scenes`, or with its own if they are None.

    Of a damaged video the readable part is yielded, and EndedEarlyError follows the block.
    """
    if is_live(source):
        raise InputError("This needs a recording; save one from the camera with `arenawatch record`.")
    start_s, end_s = -math.inf if start_s is None else start_s, math.inf if end_s is None else end_s
    opened, ended = with_positions(open_source(source, fps=fps), source), None
    if isinstance(opened, Tracks):
        tracks = opened
    else:
        scenes, seen = learn_scenes([opened]) if scenes is None else scenes, list[Positions]()
        try:
            for frame, observation in tracked(opened, scenes):
                if frame.time_s >= end_s:
                    break
                seen.append(observation.positions)
        except EndedEarlyError as error:
            ended = error
        tracks = Tracks.from_positions(seen)
    tracks = tracks.between(start_s, end_s)
    if len(tracks) < 2 or not len(tracks.ids):
        raise ended or InputError(
            f"{printable(source)} shows no objects at the chosen times; check the times."
        )
    yield tracks
    if ended:
        raise ended


def check_moment(source: str, tracks: Tracks, time_s: float) -> None:
    step_s = tracks.duration_s / (len(tracks) - 1)
    if not tracks.times_s[0] <= time_s <= tracks.times_s[-1] + LATE_FRAMES * step_s:
        raise InputError(f"{printable(source)} has no frame at {time_s:g} s; choose a moment inside it.")
