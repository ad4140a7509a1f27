"""The other trackers, and the scorer. This runs in its own environment, because norfair pins NumPy 1.

Its one argument is a job in JSON: a video, its true paths, and a peer with its settings or tracks to score.
"""

import json
import sys
import time

import cv2
import motmetrics
import norfair
import numpy as np
import trackpy


def detect(video, frames, block, offset, min_area):
    """Adaptive threshold, contours and their centres. Also return the CPU seconds that decoding took."""
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    found, decoding_s = [], 0.0
    for _ in range(frames):
        start = time.process_time()
        grey = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY)
        decoding_s += time.process_time() - start
        mask = cv2.adaptiveThreshold(
            grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, block, offset
        )
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        moments = [m for m in map(cv2.moments, contours) if m["m00"] >= min_area]
        found.append(np.array([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments]).reshape(-1, 2))
    return found, decoding_s


def with_trackpy(found, distance, memory):
    links = trackpy.link_iter(iter(found), distance, memory=memory, adaptive_stop=2, adaptive_step=0.9)
    for (_, ids), points in zip(links, found, strict=True):
        yield ids, points


def with_norfair(found, distance, memory):
    tracker = norfair.Tracker("euclidean", distance, hit_counter_max=memory, initialization_delay=0)
    for points in found:
        objects = tracker.update([norfair.Detection(point[None]) for point in points])
        yield [each.id for each in objects], [each.estimate[0] for each in objects]


def score(truth, rows, radius):
    """MOTA, IDF1 and identity switches of `rows` (frame, id, x, y), by py-motmetrics."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    starts = np.searchsorted(rows[:, 0], np.arange(len(truth) + 1))
    for frame, paths in enumerate(truth):
        there, seen = np.flatnonzero(np.isfinite(paths[:, 0])), rows[starts[frame] : starts[frame + 1]]
        distances = motmetrics.distances.norm2squared_matrix(paths[there], seen[:, 2:], radius**2)
        accumulator.update(there, seen[:, 1].astype(int), distances)
    names = ["mota", "idf1", "num_switches"]
    return motmetrics.metrics.create().compute(accumulator, metrics=names).iloc[0].to_dict()


def main():
    job = json.loads(sys.argv[1])
    cv2.setNumThreads(0)
    trackpy.quiet()
    truth = np.load(job["truth"])[: job["frames"]]
    results = []
    if "rows" in job:
        results.append(score(truth, np.load(job["rows"]), job["radius"]))
    else:
        link = {"trackpy": with_trackpy, "norfair": with_norfair}[job["peer"]]
        start = time.process_time()
        found, decoding_s = detect(job["video"], len(truth), *job["detector"])
        detection_s = time.process_time() - start
        for setting in job["settings"]:
            start = time.process_time()
            tracks = list(link(found, *setting))
            result = {"cpu_s": detection_s + time.process_time() - start, "decoding_s": decoding_s}
            rows = [
                (n, i, *xy) for n, (ids, xys) in enumerate(tracks) for i, xy in zip(ids, xys, strict=True)
            ]
            results.append(result | (score(truth, np.array(rows), job["radius"]) if job["radius"] else {}))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
