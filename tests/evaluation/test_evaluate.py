import json
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.core.errors import InputError
from arenawatch_trainer.evaluation.labels import read_labels
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from tests.commands import refusal, run
from tests.swarms import swarm


def test_evaluate_reports_catches_delays_and_false_alarms(tracks_scene):
    result = json.loads(
        run("evaluate", tracks_scene.normal, "-m", tracks_scene.model, "--onsets", 3, "--json").stdout
    )
    rates = {rate["name"]: rate for rate in result["disturbances"]}
    assert list(rates) == [*DISTURBANCES, "sham"]
    assert (rates["freeze"]["caught"], rates["freeze"]["named"], rates["sham"]["caught"]) == (3, 3, 0)
    assert 0 < rates["freeze"]["median_delay_s"] < 3
    assert result["false_alarms"] == 0
    assert result["verdict_share"] > 0.9


def test_an_alert_is_a_false_alarm_unless_it_is_labelled(tracks_scene, tmp_path):
    command = ["evaluate", tracks_scene.disturbed, "-m", tracks_scene.model, "--onsets", 1]
    assert "False alarms: 1 in" in run(*command).stdout
    (tmp_path / "labels.csv").write_text("start_s,end_s\n6,12\n500,501\n")
    done = run(*command, "--labels", tmp_path / "labels.csv")
    assert "False alarms: 0 in" in done.stdout
    assert "1 of 1 raise an alert" in done.stdout
    assert "outside the footage" in done.stderr


def test_video_is_tracked_with_the_models_settings(scene, tracks_scene):
    assert "False alarms: 0 in" in run("evaluate", scene.normal, "-m", scene.model, "--onsets", 1).stdout
    assert "trained on tracks" in refusal("evaluate", scene.normal, "-m", tracks_scene.model)


@pytest.mark.parametrize(
    "text",
    [
        "file,start_s,end_s\na.csv,1.5,3\nother.csv,7,8\n",
        "\ufeffShadows, tank 2\r\n\r\nRecording;Start (s);END\r\na;1,5;3\r\n;;\r\n",
        'Events from Monday to Friday\nstart,end,note\n1.5,3,"two\nlines"\n',
        "File name,start,end\nother.csv,7,8\na.csv,1.5,3\n",
        'start\tend\tnote\n1.5\t3\t"a, b"\n',
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    (label,) = read_labels(tmp_path / "labels.csv", ["data/a.csv"])
    assert (label.name, label.start_s, label.end_s) == ("data/a.csv", 1.5, 3)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_labels_in_another_encoding_are_not_given_to_the_wrong_recording(tmp_path, encoding):
    (tmp_path / "labels.csv").write_text("file,start_s,end_s\na.csv,1,2\ncafé.csv,7,8\n", encoding)
    with pytest.raises(InputError, match="not UTF-8"):
        read_labels(tmp_path / "labels.csv", ["a.csv"])


def test_a_file_name_that_is_not_unicode_can_be_labelled_and_excluded(tracks_scene, tmp_path):
    shutil.copy(tracks_scene.normal, latin := tmp_path / os.fsdecode(b"caf\xe9.csv"))
    (labels := tmp_path / "labels.csv").write_text("start_s,end_s\n6,7\n")
    options = ["--labels", labels, "--exclude", f"{latin.name}@20-", "--json"]
    (label,) = json.loads(run("evaluate", latin, latin, "-m", tracks_scene.model, *options).stdout)["labels"]
    assert label["source"].endswith("caf\ufffd.csv")


@pytest.mark.parametrize("rows", ["1:30,1:40", "5,2", "1,5,3,5", "nan,3", "4"])
def test_a_doubtful_label_is_refused_with_its_row(tmp_path, rows):
    (tmp_path / "labels.csv").write_text(f"start_s,end_s\n{rows}\n")
    with pytest.raises(InputError, match="row 2"):
        read_labels(tmp_path / "labels.csv", ["a.csv"])


@given(st.sampled_from([b"", b"start,end\n", b"file;start;end\n"]), st.binary(max_size=60))
def test_any_file_of_labels_is_read_or_refused(tmp_path_factory, head, rest):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(head + rest)
    try:
        assert all(label.start_s <= label.end_s for label in read_labels(path, ["a"]))
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_leaves_the_past_the_gaps_and_the_jitter_alone(name):
    times, paths = swarm(40, seed=1, fps=30)
    paths[700:720, 3] = np.nan
    changed = Paths(times, paths).disturbed(DISTURBANCES[name], 10, 20)
    np.testing.assert_allclose(changed[times < 10], paths[times < 10])
    assert np.array_equal(np.isnan(changed), np.isnan(paths))
    assert np.nanmax(np.abs(changed - paths)) > 3
    roughness = [np.nanmedian(np.abs(np.diff(each[320:580], 4, axis=0))) for each in (changed, paths)]
    assert roughness[0] == pytest.approx(roughness[1], rel=0.15)


def test_a_note_in_another_encoding_does_no_harm(tmp_path):
    (tmp_path / "labels.csv").write_text("file,start_s,end_s,note\na.csv,1,2,café\n", "cp1252")
    assert [label.start_s for label in read_labels(tmp_path / "labels.csv", ["a.csv"])] == [1]


def test_a_label_in_an_excluded_stretch_is_not_a_miss(tracks_scene, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("start_s,end_s\n15,16\n")
    options = ["--labels", labels, "--exclude", "10-25", "--json"]
    done = run("evaluate", tracks_scene.normal, "-m", tracks_scene.model, *options)
    assert json.loads(done.stdout)["labels"] == [] and "not scored" in done.stderr
