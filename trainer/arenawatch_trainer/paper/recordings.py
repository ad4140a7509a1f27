"""What the analyses read: a model of the published method, and the tracks of a recording."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from arenawatch import archive
from arenawatch.detection.paper import PaperModel
from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.observations import Positions, Tracks
from arenawatch.pipeline import in_reference_pixels, no_video
from arenawatch.sources.opening import is_live, open_source
from arenawatch.tracking.learning import learn_looks
from arenawatch.tracking.look import Look
from arenawatch.tracking.vision import Vision


def load_paper_model(path: Path) -> PaperModel:
    if archive.method_of(path) != "paper":
        raise InputError(f"{path} is not a model of the published method; train with --method paper.")
    return archive.load(path, {"paper": PaperModel})


@contextmanager
def recording(
    source: str,
    fps: float | None = None,
    looks: Sequence[Look] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Iterator[Tracks]:
    """Yield a span's tracks. A video is tracked with a model's `looks`, or with its own if they are None.

    Of a damaged video the readable part is yielded, and EndedEarlyError follows the block.
    """
    if is_live(source):
        raise InputError("This needs a recording; save one from the camera with `arenawatch record`.")
    start_s, end_s = -math.inf if start_s is None else start_s, math.inf if end_s is None else end_s
    opened, ended = open_source(source, fps=fps), None
    if isinstance(opened, Tracks):
        tracks = opened
    else:
        if looks is not None and not looks:
            raise no_video()
        looks = looks or learn_looks([opened])
        vision, seen = Vision(looks), list[Positions]()
        try:
            with closing(opened.frames()) as frames:
                for frame in tqdm(frames, "Tracking", opened.frame_count, leave=False, disable=None):
                    if frame.time_s >= end_s:
                        break
                    sight = in_reference_pixels(vision.see(frame), frame.pixels.shape[1], looks[0].width)
                    seen.append(sight.positions)
        except EndedEarlyError as error:
            ended = error
        tracks = Tracks.from_positions(seen)
    tracks = tracks.between(start_s, end_s)
    if len(tracks) < 2 or not len(tracks.ids):
        raise ended or InputError(f"{source} shows no objects at the chosen times; check the times.")
    yield tracks
    if ended:
        raise ended
