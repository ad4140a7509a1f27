import numpy as np
from scipy.optimize import linear_sum_assignment

from arenawatch.sources.video.encoding import VideoWriter
from tests.benchmarks import tracking_hard_scenes as hard
from tests.benchmarks.tracking_scenes import CACHE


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
