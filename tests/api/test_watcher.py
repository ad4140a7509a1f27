import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import arenawatch
from arenawatch import InputError, Watcher
from arenawatch.sources.opening import open_source

FRAME = np.zeros((240, 360), np.uint8)
POINTS = [[100.0, 100.0], [200.0, 150.0]]


def story(events):
    return [(event.seq, event.state, event.source_s, event.reason) for event in events]


def test_frames_in_a_reused_buffer_give_the_events_and_scores_of_a_scan(scene):
    watcher, buffer, verdicts = Watcher(scene.model, camera="tank"), FRAME.copy(), []
    for frame in open_source(scene.disturbed).frames():
        buffer[:] = frame.pixels
        verdicts.append(watcher.push_frame(buffer, frame.time_s))
        buffer[:] = 0
    events = [event for verdict in verdicts for event in verdict.events] + watcher.finish()
    found = arenawatch.scan(scene.disturbed, scene.model)
    assert story(events) == story(found.events)
    scores = {verdict.time_s: verdict.score or np.nan for verdict in verdicts}
    np.testing.assert_allclose([scores[time_s] for time_s in found.times_s], found.scores, atol=1e-6)
    assert list(dict.fromkeys(verdict.state for verdict in verdicts)) == ["warming_up", "normal", "alert"]
    first = json.loads(events[0].to_json())
    assert first["camera"] == "tank" and first["monitor"] and first["time"].endswith("Z")


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.dstack([grey] * 3 + [0 * grey]),
        lambda grey: np.asfortranarray(grey)[..., None],
        lambda grey: (grey * (4095 / 255)).round().astype(np.uint16),
        lambda grey: grey / 255,
        lambda grey: grey.astype(np.int64),
    ],
)
def test_any_kind_of_array_shows_the_same_objects(scene, convert):
    plain, other = Watcher(scene.model), Watcher(scene.model)
    for frame in islice(open_source(scene.normal).frames(), 10):
        plain.push_frame(frame.pixels, frame.time_s)
        other.push_frame(convert(frame.pixels), frame.time_s)
    assert plain.status.objects >= 10
    np.testing.assert_allclose(other.status.positions.xy, plain.status.positions.xy, atol=0.01)


def test_rows_names_and_any_clock_give_the_same_alert(tracks_scene):
    tracks = open_source(tracks_scene.disturbed).between(0, tracks_scene.end_s)
    random, paths = np.random.default_rng(0), tracks.to_paths()
    paths[random.random(paths.shape[:2]) < 0.02] = np.nan
    by_row, by_name, first, second = Watcher(tracks_scene.model), Watcher(tracks_scene.model), [], []
    for time_s, xy in zip(tracks.times_s, paths, strict=True):
        order = random.permutation(np.flatnonzero(np.isfinite(xy[:, 0])))
        first += by_row.push_positions(xy, time_s).events
        second += by_name.push_positions(
            xy[order].tolist(), 1.8e9 + time_s, [f"ant {i}" for i in order]
        ).events
    assert tracks_scene.onset_s < first[0].source_s < tracks_scene.onset_s + 3
    assert [e.source_s - 1.8e9 for e in second] == pytest.approx([e.source_s for e in first], abs=0.01)


def test_seeing_nothing_is_never_normal(tracks_scene):
    watcher = Watcher(tracks_scene.model)
    for seen in open_source(tracks_scene.normal).between(0, 8):
        verdict = watcher.push_positions(seen.xy, seen.time_s)
    assert verdict.state == "normal"
    verdict = watcher.lose_sight(9, "The SDK timed out.")
    assert (verdict.state, verdict.score) == ("cannot_see", None)
    assert [(event.kind, event.reason) for event in verdict.events] == [("camera", "The SDK timed out.")]
    assert "normal" not in {watcher.push_positions([], time_s).state for time_s in np.arange(10, 20, 0.1)}
    assert {event.cause for event in watcher.finish()} == {"source_ended"}


@pytest.mark.parametrize(
    ("push", "message"),
    [
        (lambda w: w.push_positions(POINTS, 1), "must rise"),
        (lambda w: w.push_positions(POINTS, np.nan), "number of seconds"),
        (lambda w: w.push_positions(POINTS, 1.8e12), "number of seconds"),
        (lambda w: w.push_positions(POINTS, "2"), "number of seconds"),
        (lambda w: w.push_positions(np.zeros((2, 5)), 2), r"shape \(2, 5\)"),
        (lambda w: w.push_positions([[1, 2], [3]], 2), "no array of numbers"),
        (lambda w: w.push_positions([[1e30, 2]], 2), "beyond"),
        (lambda w: w.push_positions(np.ones((2001, 2)), 2), "limit of 2000"),
        (lambda w: w.push_positions([[0.1, 0.2], [0.5, 0.4], [0.9, 0.8]], 2), "units of the reference"),
        (lambda w: w.push_positions(POINTS, 2, [7, 7]), "distinct ids"),
        (lambda w: w.push_positions(POINTS, 2, [7]), "distinct ids"),
        (lambda w: w.push_positions(POINTS, 2, [7, np.nan]), "distinct ids"),
        (lambda w: w.push_positions(POINTS, 2, 7), "not a list"),
        (lambda w: w.push_frame(None, 2), "NoneType"),
        (lambda w: w.push_frame(np.zeros((3, 240, 360)), 2), "shape"),
        (lambda w: w.push_frame(FRAME * np.nan, 2), "NaN"),
        (lambda w: w.push_frame(FRAME.T, 2), "aspect ratio"),
        (lambda w: w.push_frame(np.broadcast_to(np.uint8(0), (8000, 12000)), 2), "over the limit"),
    ],
)
def test_a_bad_push_is_refused_and_ignored(scene, push, message):
    watcher = Watcher(scene.model)
    watcher.push_positions(POINTS, 1)
    with pytest.raises(InputError, match=message):
        push(watcher)
    assert watcher.push_positions(POINTS, 2).time_s == 2


def test_a_refused_frame_does_not_set_the_white_level(scene):
    watcher = Watcher(scene.model)
    with pytest.raises(InputError, match="aspect ratio"):
        watcher.push_frame(np.full(FRAME.T.shape, 65535, np.uint16), 0)
    for frame in islice(open_source(scene.normal).frames(), 10):
        watcher.push_frame(frame.pixels.astype(np.uint16), frame.time_s)
    assert watcher.status.objects >= 10


def test_a_model_of_tracks_refuses_frames(tracks_scene):
    with pytest.raises(InputError, match="trained on tracks"):
        Watcher(tracks_scene.model).push_frame(FRAME, 0)


SHAPES = st.sampled_from([(2, 3), (4, 6, 3), (24, 36), (3, 2), (1, 2), (2,), (0, 2), ()])


@given(st.lists(st.tuples(arrays.arrays(arrays.scalar_dtypes(), SHAPES), st.floats(0, 1), st.booleans())))
def test_only_our_own_error_comes_out(scene, pushes):
    watcher, time_s = Watcher(scene.model), 0
    for array, step_s, as_frame in pushes:
        time_s += step_s
        try:
            verdict = (watcher.push_frame if as_frame else watcher.push_positions)(array, time_s)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert verdict.score is None or np.isfinite(verdict.score)
