"""Our tracker beside CSRT, trackpy and norfair: `python -m tests.benchmarks.tracking [accuracy|speed]`.

The peers and the scorer are installed into an environment of their own on first use.
"""

import json
import resource
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import click
import cv2
import numpy as np

from arenawatch.sources.opening import open_source
from arenawatch.vision.front_end import FrontEnd
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.model import Overrides
from tests.benchmarks import tracking_scenes as scenes
from tests.benchmarks.tables import heading, row
from tests.benchmarks.tracking_scenes import CACHE
from tests.commands import run

PEERS = ["norfair==2.3.0", "trackpy==0.7", "motmetrics==1.4.0", "opencv-python-headless==4.11.0.86"]
# Each peer is given the best of these for each video: how far to link, in bodies, and frames of memory.
SETTINGS = {"trackpy": [(1.2, 15), (1.2, 90), (2, 90), (3, 90)], "norfair": [(1.2, 30), (2, 30), (3, 30)]}
CSRT_UPDATES = 2000  # of one object in one frame; CSRT is run on as many frames as this allows
BOX = 1.1  # bodies


def in_peers_environment(scene, **job):
    python = CACHE / "peers" / "bin" / "python"
    if not (CACHE / "peers" / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", CACHE / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        (CACHE / "peers" / "ready").touch()
    job = {"video": scene.video, "truth": scene.truth, "radius": scene.body_px / 2, "frames": None} | job
    command = [python, Path(__file__).with_name("tracking_peers.py"), json.dumps(job, default=str)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def peer(scene, name, settings, **job):
    settings = [(bodies * scene.body_px, memory) for bodies, memory in settings]
    return in_peers_environment(scene, peer=name, detector=scene.detector, settings=settings, **job)


def track(scene, overrides, frames=None):
    """Return the positions, the CPU seconds in all, and those spent outside decoding the frames."""
    footage, start = open_source(scene.video), time.process_time()
    vision, found = FrontEnd(learn_scenes([footage], overrides)), []
    own_s = (time.process_time() - start) * (overrides.tracker == "fast")  # CSRT is given its boxes
    for frame in islice(footage.frames(), frames):
        before = time.thread_time()
        found.append(vision.see(frame).positions)
        own_s += time.thread_time() - before
    return found, time.process_time() - start, own_s


def csrt(scene, updates):
    """Start from the true boxes, which no detector could better."""
    truth, side = np.load(scene.truth), BOX * scene.body_px
    first = truth[np.isfinite(truth[..., 0]).argmax(axis=0), np.arange(truth.shape[1])]
    boxes = tuple((x - side / 2, y - side / 2, side, side) for x, y in first.tolist())
    return track(scene, Overrides(tracker="csrt", boxes=boxes), max(2, updates // len(boxes)))


def scored(scene, found):
    rows = [np.column_stack([np.full(len(seen.ids), i), seen.ids, seen.xy]) for i, seen in enumerate(found)]
    np.save(CACHE / "rows.npy", np.concatenate(rows))
    return in_peers_environment(scene, rows=CACHE / "rows.npy", frames=len(found))[0]


def best_of_peer(scene, name):
    """Peers are slow and deterministic, so their scores are kept for as long as the video is."""
    kept = scene.truth.with_suffix(f".{name}.json")
    if not kept.exists() or kept.stat().st_mtime < scene.video.stat().st_mtime:
        if name == "csrt":
            found = csrt(scene, CSRT_UPDATES)[0]
            results = [scored(scene, found) | {"frames": len(found)}]
        else:
            results = peer(scene, name, SETTINGS[name])
        kept.write_text(json.dumps(max(results, key=lambda result: result["idf1"])))
    return json.loads(kept.read_text())


def accuracy():
    heading("MOTA / IDF1 / switches", "Arenawatch", "trackpy", "norfair", "1 − IDF1, ÷ best peer's")
    first, *later = map(scenes.ants, scenes.ANT_STARTS_S)
    few, many = scenes.simulated(5, (720, 480), 60), scenes.simulated(100, (1280, 720), 30)
    others = scenes.real_paths("termites8", 30), scenes.real_paths("zebrafish5", 22)
    for scene in (first, *later, scenes.fish(), *others, few, many, scenes.simulated(1000, (1920, 1080), 4)):
        results = [
            scored(scene, track(scene, Overrides())[0]),
            *(best_of_peer(scene, name) for name in SETTINGS),
        ]
        ours, theirs = 1 - results[0]["idf1"], 1 - max(each["idf1"] for each in results[1:])
        row(scene.name, *map(scores, results), f"{ours / theirs:.2f}" if theirs else "")
    heading("MOTA / IDF1 / switches", "First frames", "Arenawatch", "CSRT")
    for scene in (first, scenes.fish(), few, many):
        result = best_of_peer(scene, "csrt")
        ours = scored(scene, track(scene, Overrides(), result["frames"])[0])
        row(scene.name, result["frames"], scores(ours), scores(result))


def scores(result):
    return f"{result['mota']:.4f} / {result['idf1']:.4f} / {result['num_switches']:.0f}"


def speed():
    heading(
        *("Frames per CPU second", "Decoding alone", "Arenawatch", "`track`, start-up included"),
        *("trackpy", "norfair", "CSRT", "÷ best peer", "÷ best peer, both without decoding", "÷ decoding"),
    )
    for scene in (
        scenes.ants(0),
        scenes.fish(),
        scenes.simulated(5, (720, 480), 60),
        scenes.simulated(100, (1280, 720), 30),
        scenes.simulated(1000, (1920, 1080), 10),
        scenes.simulated(20, (1920, 1080), 30, body_px=48),
        scenes.simulated(20, (3840, 2160), 20, body_px=96),
    ):
        start = time.process_time()
        frames = sum(1 for _ in open_source(scene.video).frames())
        decoding = frames / (time.process_time() - start)
        _, total_s, own_s = track(scene, Overrides())
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run("track", scene.video, "-o", CACHE / "tracks.csv")
        command_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        some = min(frames, round(decoding))  # as many as a second of decoding gives
        peers = [peer(scene, name, [(2, 30)], frames=some, radius=0)[0] for name in SETTINGS]
        found, _, csrt_s = csrt(scene, CSRT_UPDATES // 20)
        rates = [some / each["cpu_s"] for each in peers]
        own_rate = max(some / (each["cpu_s"] - each["decoding_s"]) for each in peers)
        figures = (decoding, frames / total_s, frames / command_s, *rates, len(found) / csrt_s)
        ratios = (frames / total_s / max(rates), frames / own_s / own_rate, frames / command_s / decoding)
        row(
            scene.name,
            *(f"{x:.0f}" if x >= 10 else f"{x:.2g}" for x in figures),
            *(f"{x:.2f}" for x in ratios),
        )


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["accuracy", "speed"]), required=False)
def main(part):
    cv2.setNumThreads(0)  # as in our commands, and for the peers
    for measure in (accuracy, speed):
        if part in (None, measure.__name__):
            measure()


if __name__ == "__main__":
    main()
