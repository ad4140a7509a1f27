"""Memory and open files over three million frames, looped at full speed, with incidents and clips.

Two cameras run side by side: a track file, which gets there in minutes, and a video, which adds decoding and
tracking. `--until video` goes on until the video has got there.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

import psutil

from arenawatch_trainer.simulation.scene import Episode
from tests.benchmarks.service_setup import model_of, print_table, simulated
from tests.service.running import Monitor, write_config

ROWS = 10
EVIDENCE_MB = 1
SHAPES = {
    "tracks": (".csv", {"fps": 500, "objects": 6}),
    "video": (".mp4", {"fps": 30, "objects": 12, "size": (360, 240), "body_px": 12}),
}


def camera(suffix, shape):
    reference = simulated(f"soak-reference{suffix}", duration_s=120, seed=1, **shape)
    source = simulated(
        f"soak{suffix}", duration_s=100, seed=2, disturbances=(Episode("freeze", 20, 30),), **shape
    )
    return {"source": source, "model": model_of(reference), "loop": True}


def usage(process):
    return f"{process.memory_info().rss / 1e6:.0f}, {process.num_fds()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=3_000_000)
    parser.add_argument("--until", choices=SHAPES, default="tracks")
    options = parser.parse_args()
    cameras = {name: camera(*shape) for name, shape in SHAPES.items()}
    rows, began_at = [], time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        config = write_config(Path(scratch), cameras)
        with Monitor(
            Path(scratch), "--config", config, "--speed", math.inf, "--evidence-mb", EVIDENCE_MB
        ) as running:
            for name in cameras:
                running.until_more_frames(1, camera=name)
            service = psutil.Process(running.process.pid)
            # Only the worker that reads the table has loaded pandas.
            workers = sorted(
                running.workers, key=lambda w: not any("pandas" in m.path for m in w.memory_maps())
            )
            for row in range(1, ROWS + 1):
                while running.metric("frames_total", camera=options.until) < options.frames * row / ROWS:
                    for path in ("cameras/video/picture", "cameras/tracks", "incidents"):  # as the page does
                        running.get(f"/api/{path}")
                    time.sleep(1)
                frames = [f"{running.metric('frames_total', camera=name):,.0f}" for name in cameras]
                kept = f"{running.metric('last_seq'):.0f}", f"{running.metric('evidence_bytes') / 1e6:.1f}"
                rows.append(
                    [f"{time.monotonic() - began_at:.0f}", *frames, *map(usage, [service, *workers]), *kept]
                )
    usages = [f"{name}: MB, files" for name in ("Service", "Tracks worker", "Video worker")]
    print_table(
        ["Seconds", "Track frames", "Video frames", *usages, "Events", f"Evidence, of {EVIDENCE_MB} MB"], rows
    )


if __name__ == "__main__":
    main()
