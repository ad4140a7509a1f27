"""Tracking one piece of footage from start to end, with settings learnt from itself."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path

from tqdm import tqdm

from arenawatch.observations import Positions
from arenawatch.sources.footage import Footage
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch.vision.drawing import Trails, draw
from arenawatch.vision.front_end import Fault, FrontEnd
from arenawatch.vision.health.doubts import doubt_about
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.model import Overrides, SceneModel

log = logging.getLogger(__name__)

OVERLAY_WIDTH = 1920  # wider H.264 does not play everywhere
NOMINAL_FPS = 30.0  # for a camera; each frame of the overlay carries its own time


def own_scenes(footage: Footage, overrides: Overrides) -> tuple[SceneModel, ...]:
    scenes = learn_scenes([footage], overrides)
    log.info("Found %s.", scenes[0].summary)
    return scenes


def follow(
    footage: Footage,
    scenes: Sequence[SceneModel],
    overlay: Path | None = None,
    stop: Callable[[], bool] = lambda: False,
    *,
    overwrite: bool = False,
) -> Generator[Positions, None, None]:
    """Yield each frame's positions, drawing them into the video `overlay`. End early once `stop()`."""
    front_end, trails, faults = FrontEnd(scenes), Trails(), Counter[Fault]()
    counts = [Counter[int]() for _ in scenes]
    with ExitStack() as stack:
        fps = (footage.frame_count or 0) / (footage.duration_s or 1) or NOMINAL_FPS
        writer = (
            stack.enter_context(VideoWriter(overlay, fps, crf=21, overwrite=overwrite)) if overlay else None
        )
        source = stack.enter_context(closing(footage.frames()))
        # The first frame is always taken, so that an early stop leaves outputs that can be read.
        frames = takewhile(lambda frame: frame.index == 0 or not stop(), source)
        shown = tqdm(frames, "Tracking", footage.frame_count, leave=False, unit="frame", disable=None)
        for frame, seen in front_end.see_all(shown, whole=bool(writer)):
            if seen.fault:
                faults[seen.fault] += 1
            else:
                counts[seen.scene][len(seen.positions.ids)] += 1
            if writer:
                state = seen.fault.code if seen.fault else f"{len(seen.positions.ids)} seen"
                picture = draw(
                    frame.pixels,
                    trails.add(seen.positions),
                    scenes[seen.scene],
                    caption=f"{frame.time_s:.1f} s, {state}",
                    max_width=OVERLAY_WIDTH,
                )
                writer.write(picture, frame.time_s)
            yield seen.positions
    for doubt in filter(None, map(doubt_about, scenes, counts)):
        log.warning("%s", doubt.finding)
    for fault, count in faults.items():
        log.warning("%d frames have no tracks. %s", count, fault.reason)
