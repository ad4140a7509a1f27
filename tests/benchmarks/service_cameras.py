"""Many RTSP cameras of 720×480 at 30 frames a second: dropped frames, CPU and memory.

All read one stream, so their frames and key frames arrive together, which is the worst case.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.service_setup import cpu_s, print_table, standard_video
from tests.rtsp import RtspCamera
from tests.service.running import Monitor, write_config

FPS = 30


def totals(running, monitor, feeders):
    frames, drops = running.metric("frames_total"), running.metric("frames_dropped_total")
    return time.monotonic(), frames, drops, cpu_s(monitor), cpu_s(feeders)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=50)
    options = parser.parse_args()
    model, video = standard_video()
    with tempfile.TemporaryDirectory() as scratch, RtspCamera(video, Path(scratch)) as camera:
        folder, feeders = Path(scratch), psutil.Process().children()
        cameras = {f"camera{n}": {"source": camera.url, "model": model} for n in range(options.cameras)}
        with Monitor(folder, "--config", write_config(folder, cameras)) as running:
            for name in cameras:
                running.until_judging(camera=name)
            monitor = [psutil.Process(running.process.pid), *running.workers]
            before = totals(running, monitor, feeders)
            time.sleep(options.seconds)
            after = totals(running, monitor, feeders)
            memory = [process.memory_full_info() for process in monitor]
            incidents = running.metric("incidents_total")
    elapsed_s, frames, drops, monitor_s, feeders_s = (b - a for a, b in zip(before, after, strict=True))
    rows = [
        ["Cameras, on cores", f"{options.cameras}, {psutil.cpu_count()}"],
        ["Stream, Mbit/s", f"{video.stat().st_size * 8 / 90e6:.1f}"],
        ["Frames analysed, of those sent", f"{frames:.0f} of about {elapsed_s * FPS * options.cameras:.0f}"],
        ["Dropped (target under 1%)", f"{drops / (frames + drops):.2%}"],
        ["Monitor's CPU, cores", f"{monitor_s / elapsed_s:.2f}"],
        ["Monitor's CPU a frame, ms", f"{1000 * monitor_s / frames:.2f}"],
        ["Feeders' CPU, cores", f"{feeders_s / elapsed_s:.2f}"],
        ["Resident MB a camera, main process included (target under 150)", per_camera(memory, "rss")],
        ["The same with shared libraries counted once", per_camera(memory, "pss")],
        ["Resident MB of the main process", f"{memory[0].rss / 1e6:.0f}"],
        ["Incidents", f"{incidents:.0f}"],
    ]
    print_table(["Many cameras", "Measured"], rows)


def per_camera(memory, kind):
    return f"{sum(getattr(each, kind) for each in memory) / 1e6 / (len(memory) - 1):.0f}"


if __name__ == "__main__":
    main()
