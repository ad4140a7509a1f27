"""The whole job on real recordings, with default settings."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.training import fit_model
from tests.commands import events_of, run
from tests.service.running import Monitor
from tests.swarms import ONE_INCIDENT, piece, scan, story

RUNNING_S = {1: 17.4, 2: 19.1, 3: 24.1}  # model-labelled, to within half a second
BARE_SUBSCRIBER = """
import sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("alert/yard/")
print(socket.recv_multipart()[1].decode())
"""


@pytest.mark.parametrize("take", RUNNING_S)
def test_a_crowd_that_starts_to_run_reaches_a_subscriber(data, tmp_path, take):
    videos = {i: data / "video" / f"crowd_take{i}.mp4" for i in RUNNING_S}
    walking = [
        (videos[i], "--exclude", f"{videos[i]}@{s - 0.5}-99") for i, s in RUNNING_S.items() if i != take
    ]
    run("train", *walking[0], *walking[1], "-o", tmp_path / "model")
    source = videos[take], "--model", tmp_path / "model", "--name", "yard"
    with Monitor(tmp_path, *source, "--speed", 4, "--loop") as monitor:
        command = [sys.executable, "-c", BARE_SUBSCRIBER, monitor.zmq]
        alert = json.loads(subprocess.run(command, capture_output=True, timeout=90, check=True).stdout)
        assert (alert["kind"], alert["state"], alert["seq"]) == ("behaviour", "firing", 1)
        assert RUNNING_S[take] - 0.5 <= alert["source_s"] <= RUNNING_S[take] + 2
        monitor.until(lambda: monitor.metric("incidents_total", camera="yard", kind="behaviour") == 1)
        monitor.stop()
    scanned = events_of(run("scan", *source))[0]
    assert all(scanned[field] == alert[field] for field in ("source_s", "onset_s", "score", "reason"))


@cache
def ants(data):
    tracks = open_source(data / "tracks" / "ants20.csv")
    times, paths, half = tracks.times_s, tracks.to_paths(), len(tracks) // 2
    return fit_model([piece("ants", times[:half], paths[:half])]).model, times[half:], paths[half:]


def test_the_ants_second_half_raises_no_alert(data):
    model, times, paths = ants(data)
    assert scan(times, paths, model).events == []


@pytest.mark.parametrize("onset_s", [190, 205, 220, 235])
@pytest.mark.parametrize("name", ["freeze", "fast2"])
def test_disturbed_ants_raise_one_incident_that_lasts_as_long_as_the_change(data, name, onset_s):
    model, times, paths = ants(data)
    disturbed = Paths(times, paths).disturbed(DISTURBANCES[name], onset_s, onset_s + 30)
    recorded = times < times[-1] - 30 * (name == "fast2")
    outcome = scan(times[recorded], disturbed[recorded], model)
    assert story(outcome) == ONE_INCIDENT
    assert onset_s < outcome.events[0].source_s <= onset_s + 5
    assert 0 < outcome.events[-1].source_s - (onset_s + 30) < 30
    assert np.isfinite(outcome.scores[25:]).all()


def test_fish_that_often_rest_or_are_lost_raise_nothing_until_all_of_them_stop(data):
    tracks = open_source(data / "tracks" / "robotfish_3.csv.gz")
    times, paths, half = tracks.times_s, tracks.to_paths(), len(tracks) // 2
    model = fit_model([piece("fish", times[:half], paths[:half])]).model
    outcome = scan(
        times[half:], Paths(times[half:], paths[half:]).disturbed(DISTURBANCES["freeze"], 1780), model
    )
    assert story(outcome) == [("behaviour", "firing")] and 1780 < outcome.events[0].source_s < 1795
