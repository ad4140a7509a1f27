import re
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.core.dates import local_s_of
from arenawatch.observations import Tracks
from arenawatch_trainer.reports.charts import TIME_LABELS, Chart, Part, Timeline
from arenawatch_trainer.reports.wall_clock import WallClock


def test_one_spike_and_one_gap_in_a_day_both_show():
    times_s = np.arange(0, 86400, 0.2)
    scores = np.where((times_s > 43200) & (times_s < 64800), np.nan, 0.0)
    scores[1234] = 2
    timeline = Timeline([Part("day", 0, 86400)])
    chart = Chart.of_scores("Score", timeline, timeline.place(times_s), scores, 0.2)
    shapes = dict(chart.shapes)
    assert shapes["unjudged"] == "M50.00 0H75.00V100H50.00Z"
    assert shapes["observed"].count("M") == 2 and len(shapes["observed"]) < 20_000
    assert f"V{100 - 200 / chart.high:.1f}" in shapes["observed"]


def test_each_recording_keeps_its_own_clock():
    timeline = Timeline([Part("a", 0, 60), Part("b", 600, 660)])
    assert timeline.labels == [(0, "0:00"), (25, "0:30"), (50, "10:00"), (75, "10:30"), (100, "11:00")]
    assert timeline.names == [(0, 50, "a"), (50, 50, "b")]


@given(
    st.lists(st.tuples(st.floats(-100, 1e6), st.floats(0, 1e6)), min_size=1, max_size=40),
    st.lists(st.floats(-1e6, 1e6, width=32) | st.just(np.nan), max_size=20).map(np.array),
)
def test_any_values_give_a_chart_within_its_box(spans, values):
    timeline = Timeline([Part("a", start_s, start_s + length_s) for start_s, length_s in spans])
    chart = Chart.around("Any", timeline, values)
    chart.line("observed", np.linspace(0, 100, len(values)), values, 1)
    numbers = [float(n) for _, path in chart.shapes for n in re.split("[MLV ]", path) if n]
    assert all(0 <= number <= 100 for number in numbers + [y for y, _ in chart.levels])
    assert len(timeline.labels) <= TIME_LABELS + 2 and chart.levels


def test_the_axis_follows_the_rooms_clock_through_summer_time():
    times_s = np.arange(0, 5 * 3600, 60.0)
    local_s = local_s_of("2027-03-27T23:00") + times_s + 3600 * (times_s >= 3 * 3600)
    wall = WallClock.of(replace(Tracks.from_paths(times_s, np.zeros((300, 1, 2))), local_s=local_s))
    labels = {text: x for x, text in Timeline([Part("a", 0, 5 * 3600, wall)]).labels}
    assert (labels["28 Mar"], labels["03:00"], labels["04:00"]) == (20, 60, 80) and "02:00" not in labels
    assert wall.text(4 * 3600) == "28 Mar 04:00:00"
