import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.core.durations import duration_s
from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.scene import Episode
from tests.commands import refusal, run
from tests.rtsp import free_port


@pytest.mark.parametrize(
    "text", ["5400", "5400.s", "90 min", "1H30m", "1 hr 30 mins", "1.5 hours", "1:30:00", "89m60", ".0625d"]
)
def test_a_duration_as_people_type_it(text):
    assert duration_s(text) == 5400


@pytest.mark.parametrize("text", ["", "-5m", "soon", "1h30", "1:75", "1 000", "1,5", "5ms", "nan", "1e999"])
def test_what_is_no_duration_or_could_be_two(text):
    assert duration_s(text) is None


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59))
def test_all_forms_agree(h, m, s):
    total = 3600 * h + 60 * m + s
    assert duration_s(f"{h}h{m}m{s}s") == duration_s(f"{h}:{m:02}:{s:02}") == duration_s(str(total)) == total


def test_commands_share_the_grammar(tmp_path):
    absent = f"127.0.0.1:{free_port()}"
    record = ["record", f"rtsp://{absent}/a", "-o", tmp_path / "a.mp4"]
    assert "Connection refused" in refusal(*record, "--duration", "1h30m")
    assert "No monitor answers" in refusal("mute", "tank", "90", "--http", absent)
    run("simulate", tmp_path / "a.csv", "--duration", "1m5s", "--fps", 2, "--objects", 2)
    assert len(open_source(tmp_path / "a.csv")) == 130
    assert Episode.parse("freeze@1:30-2m") == Episode("freeze", 90, 120)


def test_since_does_not_take_a_time_of_day_for_minutes():
    assert "--since" in refusal("alerts", f"tcp://127.0.0.1:{free_port()}", "--since", "08:00")


def test_reading_a_duration_loads_no_numpy():
    script = "import sys, arenawatch.core.durations; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
