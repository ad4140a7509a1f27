import json

import numpy as np
import pytest

from arenawatch.behaviour.equation import Equation
from arenawatch.model.schema import load_model
from arenawatch_trainer.analysis.inspection import latex
from arenawatch_trainer.analysis.stability import fixed_points
from tests.commands import refusal, run

LINEAR, QUADRATIC = np.array([[0, 0], [1, 0], [0, 1]]), np.array([[0], [1], [2]])


def test_a_damped_oscillator_has_its_rest_period_and_time_constant():
    (point,) = fixed_points(Equation(LINEAR, np.array([[0, 0, 1], [8.5, -4.25, -1.0]])))
    (mode,) = point.modes
    assert point.stability == "stable" and point.z == pytest.approx([2, 0])
    assert (mode.time_constant_s, mode.period_s) == pytest.approx((2, np.pi))


def test_a_mode_belongs_to_the_latent_that_drives_it():
    (point,) = fixed_points(Equation(LINEAR, np.array([[0, -1, 50], [0, 0, 0.1]])))
    assert point.stability == "saddle"
    assert [(mode.latent, mode.time_constant_s) for mode in point.modes] == [("z2", 10), ("z1", 1)]


@pytest.mark.parametrize(
    ("coefficients", "expected"),
    [
        ([0, 1, -0.5], [(0, "unstable"), (2, "stable")]),
        ([1, -2, 0], [(0.5, "stable")]),
        ([0, 0, 1], [(0, "neutral")]),
        ([1, 0, 1], []),
        ([0, 0, 0], []),
    ],
)
def test_fixed_points_of_one_latent(coefficients, expected):
    points = fixed_points(Equation(QUADRATIC, np.array([coefficients], float)))
    assert [(round(point.z[0], 9), point.stability) for point in points] == expected


def test_latex():
    equation = Equation(np.array([[0, 0], [2, 1]]), np.array([[1.5e-7, -2], [0, 0]]))
    assert latex(equation).splitlines()[1:3] == [
        r"\dot{z}_{1} &= 1.5 \times 10^{-7} - 2\,z_{1}^2\,z_{2} \\",
        r"\dot{z}_{2} &= 0",
    ]


def test_every_format_gives_the_models_own_equation(tracks_scene):
    model = load_model(tracks_scene.model)
    equation, text = model.regimes[0].dynamics.equation, run("inspect", tracks_scene.model).stdout
    assert all(line in text for line in [*equation.lines(), "time constant", "no change", "the mean"])
    fast, slow = run("inspect", tracks_scene.model, "--format", "latex").stdout.split("% Slow")
    assert (fast.count(r"\dot"), slow.count(r"\dot")) == (equation.size, 3)

    (report,) = json.loads(run("inspect", tracks_scene.model, "--format", "json").stdout)["equations"]
    z, rate = np.linspace(-1, 2, equation.size), np.zeros(equation.size)
    for term in report["terms"]:
        rate[equation.names.index(term["latent"])] += term["coefficient"] * np.prod(z ** term["powers"])
    assert rate == pytest.approx(equation.rate(z))
    assert report["fixed_points"][0]["stability"] == "stable"
    assert report["skill"][0]["against_mean"] > 0 < report["skill"][-1]["against_no_change"]


def test_a_file_that_is_no_model_is_refused(tracks_scene):
    assert "not a model" in refusal("inspect", tracks_scene.normal)


def test_a_model_of_activity_tables_has_only_a_slow_equation(days_scene, tracks_scene):
    text = run("inspect", days_scene.model).stdout
    assert "no equation in seconds" in text and "at that time of day" in text
    found = json.loads(run("inspect", days_scene.model, "--format", "json").stdout)
    (slow,) = found["slow"]
    assert found["equations"] == [] and slow["text"][0] in text
    night, noon = slow["day"][len(slow["day"]) // 12], slow["day"][len(slow["day"]) // 2]
    assert night / noon == pytest.approx(0.25, rel=0.2)
    assert "activity tables" in refusal("forecast", days_scene.model, tracks_scene.normal)
