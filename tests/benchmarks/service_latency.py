"""From a frame's arrival to a subscriber in another process, and from launch to the first frame.

A frame arrives when the decoder hands it over. The time includes tracking, scoring and the journal's fsync.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from arenawatch.service.delivery.subscriber import Subscriber
from tests.benchmarks.service_setup import print_table, standard_video
from tests.rtsp import RtspCamera
from tests.service.running import PROBED, Monitor

LAUNCHES = 5


def latencies_ms(running, duration_s):
    """Listen to a monitor that runs with the probe."""
    found, began_at = [], time.monotonic()
    with Subscriber(running.zmq) as subscriber:
        while time.monotonic() < began_at + duration_s:
            event = subscriber.receive(1)
            if event and event.details.get("arrived_at", 0) > began_at:
                found.append(1000 * (time.monotonic() - event.details["arrived_at"]))
    return found


def launch_s(folder, model, video):
    began_at = time.monotonic()
    with Monitor(folder, video, "--model", model) as running:
        running.until(lambda: running.metric("frames_total"))
        return time.monotonic() - began_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=55)
    seconds = parser.parse_args().seconds
    model, video = standard_video()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        launches = [launch_s(folder, model, video) for _ in range(LAUNCHES)]
        with (
            RtspCamera(video, folder) as camera,
            Monitor(folder, camera.url, "-m", model, program=PROBED) as running,
        ):
            running.until_judging()
            found = latencies_ms(running, seconds)
    figures = [f"{value:.1f}" for value in np.percentile(found, [50, 99, 100])]
    header = ["Frame to subscriber", "Events", "Median, ms", "99th percentile, ms (target 20)", "Most, ms"]
    print_table(header, [["One RTSP camera, 720×480", len(found), *figures]])
    header = ["Launch to first frame in /metrics", "Median, s (target 1.5)", "Most, s"]
    print_table(header, [[f"{LAUNCHES} launches", f"{np.median(launches):.2f}", f"{max(launches):.2f}"]])


if __name__ == "__main__":
    main()
