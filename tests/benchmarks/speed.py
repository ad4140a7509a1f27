"""Every command and API call, timed beside decoding and trackpy: python -m tests.benchmarks.speed [PART]...

The inputs are drawn once, which takes some minutes and 5 GB, and are kept in the temporary folder.
"""

import compileall
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import click

import arenawatch
import arenawatch_trainer
from arenawatch.cli.main import COMMANDS
from arenawatch.observations import Frame
from arenawatch.sources.opening import open_source
from tests.benchmarks.service_latency import launch_s
from tests.benchmarks.speed_setup import cost, decoding, inputs, model_of, sorted_by_id, table, timed
from tests.benchmarks.tables import heading, row
from tests.benchmarks.tracking import peer
from tests.benchmarks.tracking_scenes import CACHE
from tests.commands import ARENAWATCH
from tests.rtsp import RtspCamera
from tests.service.running import Monitor

PEER_FRAMES = 1800
ROUNDS = 3  # of decoding and scanning in turn; the medians are shown


def side_by_side(path):
    """Return the frames per CPU second of decoding and of `scan`, and the scan's peak memory."""
    rounds = [(*decoding(path), timed("scan", path, "-m", model_of(path))) for _ in range(ROUNDS)]
    frames, decoding_s, scans = zip(*rounds, strict=True)
    return frames[0] / median(decoding_s), frames[0] / median(s.cpu_s for s in scans), scans[0].peak_mb


def video(given):
    heading("Frames per CPU second", "Decoding", "`scan`", "trackpy", "÷ decoding", "÷ trackpy", "Peak MB")
    for scene in given.videos:
        alone, scan, peak_mb = side_by_side(scene.video)
        some = min(PEER_FRAMES, round(alone))
        runs = [peer(scene, "trackpy", [(2, 30)], frames=some, radius=0)[0]["cpu_s"] for _ in range(ROUNDS)]
        other = some / median(runs)
        row(scene.name, *map(round, (alone, scan, other)), scan / alone, scan / other, round(peak_mb))
    for path in given.real:
        alone, scan, peak_mb = side_by_side(path)
        row(f"`{path.name}`", round(alone), round(scan), "", scan / alone, "", round(peak_mb))


def commands(given):
    heading("Command", "Wall s", "CPU s", "Peak MB", "× real time")
    cost("`--help`", timed("--help"), "")
    cost(
        "The slowest `COMMAND --help`",
        max((timed(c, "--help") for c in COMMANDS), key=lambda r: r.wall_s),
        "",
    )
    for (objects, seconds), path in given.tables.items():
        result = timed("scan", path, "-m", model_of(given.tables[objects, 360]))
        cost(
            f"`scan`, {objects} objects' tracks, {seconds / 60:g} min",
            result,
            f"{seconds / result.wall_s:.0f}",
        )
    hour, model = given.tables[20, 3600], model_of(given.tables[20, 360])
    copies = [CACHE / f"copy{i}.csv" for i in range(4)]
    for copy in copies:
        copy.unlink(missing_ok=True)
        copy.hardlink_to(hour)
    cost(
        "`scan`, 4 such files of 60 min",
        result := timed("scan", *copies, "-m", model),
        f"{14400 / result.wall_s:.0f}",
    )
    for minutes, path in ((1, given.minute), (10, given.ten_minutes)):
        for name, options in {
            "track": ("-o", CACHE / "out.csv"),
            "scan": ("-m", model_of(given.minute)),
        }.items():
            result = timed(name, path, *options)
            cost(f"`{name}`, 720×480, {minutes} min", result, f"{60 * minutes / result.wall_s:.0f}")
    cost("`evaluate`, 60 min of tracks", timed("evaluate", hour, "-m", model), "")
    cost("`inspect`", timed("inspect", model), "")
    cost(
        "`forecast`, after 60 min of tracks", timed("forecast", model, hour, "-o", CACHE / "forecast.csv"), ""
    )
    cost("`simulate`, 720×480, 1 min", timed("simulate", CACHE / "out.mp4", "--overwrite"), "")
    cost("`demo`", timed("demo"), "")


def training(given):
    heading("`train`, with its report", "Wall s", "CPU s", "Peak MB")
    references = {"720×480, 1 min": given.minute, "720×480, 10 min": given.ten_minutes}
    references |= {f"{n} objects' tracks, {s / 60:g} min": path for (n, s), path in given.tables.items()}
    references["The last, sorted by id"] = sorted_by_id(given.tables[20, 86400])
    for label, path in references.items():
        cost(label, timed("train", path, "-o", CACHE / "out.model"))


def service(given):
    heading("Command", "Wall s", "CPU s", "Peak MB")
    model = model_of(given.minute)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cost("`keys`", timed("keys", folder / "keys", "client"))
        row("`monitor`, until its first frame", launch_s(folder, model, given.minute), "", "")
        with RtspCamera(given.minute, folder) as camera:
            cost("`record`, 20 s", timed("record", camera.url, "-o", folder / "a.mp4", "--duration", 20))
            with Monitor(folder, camera.url, "-m", model, "--name", "tank") as running:
                running.until_judging()
                camera.stop()
                running.event(kind="camera")
                cost("`mute`", timed("mute", "tank", "5m", "--http", running.http))
                start, command = time.perf_counter(), [*ARENAWATCH, "alerts", running.zmq, "--since", "0"]
                with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as alerts:
                    assert alerts.stdout.readline()
                    row("`alerts`, until its first replayed event", time.perf_counter() - start, "", "")
                    alerts.terminate()


def paper(given):
    heading("The published method", "Wall s", "CPU s", "Peak MB")
    clip, model, hour = table(20, 20), CACHE / "paper.model", given.tables[20, 3600]
    cost("`train --method paper`, 20 s of tracks", timed("train", clip, "--method", "paper", "-o", model))
    for label, arguments in {
        "`paper anomaly`": ("paper", "anomaly", model, "--from", 8, "--to", 12, "--pace", 0),
        "`paper repair`": ("paper", "repair", model, clip),
        "`paper latents`": ("paper", "latents", model),
        "`paper density`, 60 min of tracks": ("paper", "density", hour),
        "`paper displacement`, the same": ("paper", "displacement", hour),
    }.items():
        cost(label, timed(*arguments, "-o", CACHE / "out.csv"))


def api(given):
    heading("Python API", "Frames per CPU second")
    frames = [Frame(f.index, f.time_s, f.pixels) for f in open_source(given.minute).frames()]
    tracks = open_source(given.tables[20, 360])
    model, positions = model_of(given.minute), list(tracks)
    watchers = arenawatch.Watcher(model), arenawatch.Watcher(model_of(given.tables[20, 360]))
    calls = {
        "`Watcher.push_frame`, 720×480": lambda: [watchers[0].push_frame(f.pixels, f.time_s) for f in frames],
        "`Watcher.push_positions`": lambda: [
            watchers[1].push_positions(p.xy, p.time_s, p.ids) for p in positions
        ],
        "`VideoWriter`, 720×480": lambda: write(frames),
        "`track`, 720×480": lambda: arenawatch.track(given.minute),
        "`scan`, 720×480": lambda: arenawatch.scan(given.minute, model),
        "`train`, 720×480": lambda: arenawatch.train(given.minute),
    }
    for label, call in calls.items():
        start = time.process_time()
        call()
        row(
            label, f"{len(positions if 'positions' in label else frames) / (time.process_time() - start):.0f}"
        )


def write(frames):
    with arenawatch.VideoWriter(CACHE / "out.mp4", 30, overwrite=True) as writer:
        for frame in frames:
            writer.write(frame.pixels)


PARTS = {part.__name__: part for part in (video, commands, training, service, paper, api)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for package in (arenawatch, arenawatch_trainer):  # as installing them does
        compileall.compile_dir(package.__path__[0], quiet=1)
    given = inputs()
    for name in parts or PARTS:
        PARTS[name](given)


if __name__ == "__main__":
    main()
