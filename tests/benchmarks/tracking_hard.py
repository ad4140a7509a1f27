"""Tracking in hard scenes, and the crowd under hard light: `python -m tests.benchmarks.tracking_hard [PART]`.

PART is a set of scenes (ants, termites, fish) or `crowd`.
"""

import sys
from collections import Counter

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import arenawatch
from arenawatch.core.errors import InputError
from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch.vision.front_end import FrontEnd
from arenawatch.vision.health.doubts import doubt_about
from arenawatch.vision.learning.scenes import learn_scenes
from tests.benchmarks import tracking_hard_scenes as hard
from tests.benchmarks.tables import heading, row
from tests.benchmarks.tracking_scenes import CACHE, data
from tests.test_real_recordings import RUNNING_S


def hard_scene(name, difficulty, level):
    """Return the video, which is drawn once, and its true paths."""
    video = CACHE / f"{difficulty.__name__}{level + 1}_{name}.mp4"
    if not (truth := video.with_suffix(".npy")).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        paths = hard.real_paths(hard.SETS[name][0]).copy()
        with VideoWriter(video, hard.FPS, overwrite=True) as writer:
            for picture in hard.filmed(difficulty(hard.real_floor(name), paths, level)):
                writer.write(picture)
        np.save(truth, paths)
    return video, np.load(truth)


def mota(found, paths, radius=hard.BODY / 2):
    """Return MOTA, and the misses, false objects and switches that it lacks, by the CLEAR MOT rules."""
    last, errors = np.full(paths.shape[1], -1), np.zeros(3)
    for seen, truth in zip(found, paths, strict=True):
        apart = np.linalg.norm(truth[:, None] - seen.xy, axis=2)
        cost = np.where(apart > radius, 1e6, np.where(last[:, None] == seen.ids, -1e3, apart))
        animals, tracks = linear_sum_assignment(cost)
        matched = apart[animals, tracks] <= radius
        animals, ids = animals[matched], seen.ids[tracks[matched]]
        switches = np.count_nonzero((last[animals] != ids) & (last[animals] >= 0))
        errors += len(truth) - len(ids), len(seen.ids) - len(ids), switches
        last[animals] = ids
    errors /= paths[..., 0].size
    return 1 - errors.sum(), *errors


def judged(video, paths):
    """Return MOTA, marked with ! if the user is warned or the video is refused."""
    footage = open_source(video)
    try:
        scenes = learn_scenes([footage])
    except InputError:
        return "0.00!"
    seen = [each for _, each in FrontEnd(scenes).see_all(footage.frames())]
    doubt = doubt_about(scenes[0], Counter(len(each.positions.ids) for each in seen if not each.fault))
    warned = doubt or any(each.fault for each in seen)
    return f"{mota([each.positions for each in seen], paths)[0]:.2f}{'!' if warned else ''}"


def relit(pixels):
    """The left third is washed out and the right third nearly black."""
    across = np.linspace(0, 1, pixels.shape[1])
    return pixels * np.interp(across, [0.3, 0.36, 0.62, 0.68], [2.2, 1, 1, 0.12])


def half_inverted(pixels):
    return np.where(np.arange(pixels.shape[1]) < pixels.shape[1] / 2, pixels, ~pixels)


def crowd_alerts(change):
    """Train on the walking in two takes, and yield how long after the running starts the third alerts."""
    videos = {take: CACHE / f"crowd{take}_{change.__name__}.mp4" for take in RUNNING_S}
    for take, video in videos.items():
        with VideoWriter(video, 25, overwrite=True) as writer:
            for frame in open_source(data(f"video/crowd_take{take}.mp4")).frames():
                writer.write(change(frame.pixels).clip(0, 255).astype(np.uint8))
    for take, video in videos.items():
        others = {videos[other]: start_s for other, start_s in RUNNING_S.items() if other != take}
        model = arenawatch.train(list(others), exclude=[f"{path}@{s - 0.5}-99" for path, s in others.items()])
        first = arenawatch.scan(video, model).events[:1]
        yield ", ".join(f"{each.kind}, {each.source_s - RUNNING_S[take]:+.1f} s" for each in first) or "none"


def main(parts):
    cv2.setNumThreads(0)
    CACHE.mkdir(parents=True, exist_ok=True)
    if names := [name for name in hard.SETS if name in parts]:
        heading("MOTA at three strengths; ! is a warning", *names)
        for each in hard.DIFFICULTIES:
            cells = (
                " / ".join(judged(*hard_scene(name, each, level)) for level in range(3)) for name in names
            )
            row(each.__name__.replace("_", " "), *cells)
    if "crowd" in parts:
        heading("First alert, from the start of the running", *(f"Take {take}" for take in RUNNING_S))
        for change in (relit, half_inverted):
            row(change.__name__.replace("_", " "), *crowd_alerts(change))


if __name__ == "__main__":
    main(sys.argv[1:] or [*hard.SETS, "crowd"])
