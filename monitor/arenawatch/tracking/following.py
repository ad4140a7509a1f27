"""Tracking one piece of footage from start to end, with settings learnt from itself."""

import logging
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path

from tqdm import tqdm

from arenawatch.observations import Positions
from arenawatch.sources.encoding import VideoWriter
from arenawatch.sources.footage import Footage
from arenawatch.tracking.drawing import Trails, draw
from arenawatch.tracking.learning import learn_looks
from arenawatch.tracking.look import Overrides
from arenawatch.tracking.vision import Fault, Vision

log = logging.getLogger(__name__)

OVERLAY_WIDTH = 1920  # wider H.264 does not play everywhere
NOMINAL_FPS = 30.0  # for a camera; each frame of the overlay carries its own time


def follow(
    footage: Footage,
    overrides: Overrides,
    overlay: Path | None = None,
    stop: Callable[[], bool] = lambda: False,
    *,
    overwrite: bool = False,
) -> Generator[Positions, None, None]:
    """Yield each frame's positions, drawing them into the video `overlay`. End early once `stop()`."""
    looks = learn_looks([footage], overrides)
    log.info("Found %s.", looks[0].summary)
    vision, trails, faults = Vision(looks), Trails(), Counter[Fault]()
    with ExitStack() as stack:
        fps = (footage.frame_count or 0) / (footage.duration_s or 1) or NOMINAL_FPS
        writer = (
            stack.enter_context(VideoWriter(overlay, fps, crf=21, overwrite=overwrite)) if overlay else None
        )
        source = stack.enter_context(closing(footage.frames()))
        # The first frame is always taken, so that an early stop leaves outputs that can be read.
        frames = takewhile(lambda frame: frame.index == 0 or not stop(), source)
        shown = tqdm(frames, "Tracking", footage.frame_count, leave=False, unit="frame", disable=None)
        for frame, sight in vision.see_all(shown, whole=bool(writer)):
            if sight.fault:
                faults[sight.fault] += 1
            if writer:
                state = sight.fault.code if sight.fault else f"{len(sight.positions.ids)} seen"
                picture = draw(
                    frame.pixels,
                    trails.add(sight.positions),
                    looks[sight.look],
                    caption=f"{frame.time_s:.1f} s, {state}",
                    max_width=OVERLAY_WIDTH,
                )
                writer.write(picture, frame.time_s)
            yield sight.positions
    for fault, count in faults.items():
        log.warning("%d frames have no tracks. %s", count, fault.reason)
