"""Memory and open files over three million frames, played in a loop at full speed, with incidents and clips.

To finish in minutes, the frames are those of a track file. `--video` decodes and tracks each one.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from arenawatch_trainer.simulation.scene import Episode
from tests.benchmarks.service_setup import model_of, print_table, simulated
from tests.service.running import Monitor

ROWS = 10


def footage(video):
    if video:
        suffix, shape = "small.mp4", {"size": (360, 240), "body_px": 12, "objects": 12}
    else:
        suffix, shape = "fast.csv", {"fps": 240, "objects": 8, "jitter_px": 0.2}
    reference = simulated(f"reference-{suffix}", duration_s=180, seed=1, **shape)
    freeze = (Episode("freeze", 20, 30),)
    return model_of(reference), simulated(
        f"loop-{suffix}", duration_s=200, seed=2, disturbances=freeze, **shape
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=3_000_000)
    parser.add_argument("--video", action="store_true")
    options = parser.parse_args()
    model, source = footage(options.video)
    arguments = [source, "--model", model, "--loop", "--speed", "inf", "--evidence-mb", 5]
    rows, began_at = [], time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, Monitor(Path(scratch), *arguments) as running:
        running.until_more_frames(1)
        processes = [psutil.Process(running.process.pid), *running.workers]
        for row in range(1, ROWS + 1):
            while (frames := running.metric("frames_total")) < options.frames * row / ROWS:
                for path in ("cameras/camera/picture", "cameras/camera", "incidents"):  # as the page does
                    running.get(f"/api/{path}")
                time.sleep(0.5)
            rows.append(
                [
                    f"{frames:,.0f}",
                    f"{time.monotonic() - began_at:.0f}",
                    f"{running.metric('last_seq'):.0f}",
                    *(f"{process.memory_info().rss / 1e6:.0f}" for process in processes),
                    *(process.num_fds() for process in processes),
                    f"{running.metric('evidence_bytes') / 1e6:.1f}",
                ]
            )
    header = ["Frames", "Seconds", "Events", "Service, MB", "Worker, MB", "Service, files", "Worker, files"]
    print_table([*header, "Evidence, MB (cap 5)"], rows)


if __name__ == "__main__":
    main()
