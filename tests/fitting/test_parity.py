"""The encoder and the equation exist twice; the monitor's copies must agree with torch and pysindy."""

import numpy as np
import pysindy
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

from arenawatch.behaviour.fast.forecast.dynamics import encoder_inputs
from arenawatch.behaviour.fast.forecast.residuals import weighted
from arenawatch.behaviour.fast.settings import Settings
from arenawatch_trainer.fitting.chain import export
from arenawatch_trainer.fitting.conversion import export_equation
from arenawatch_trainer.fitting.network import Examples, fit_network
from arenawatch_trainer.fitting.series import measure
from arenawatch_trainer.fitting.sindy import fit_equation, mean_courses
from tests.swarms import piece, swarm, swarm_model

OSCILLATOR = np.array([[-0.3, 2.0, 0], [-2.0, -0.3, 0], [0, 0, -0.8]])


def test_the_exported_encoder_and_decoder_match_torch_step_by_step():
    series, _ = measure([piece("a", *swarm(60, seed=1))], Settings(0.2))
    examples = Examples.of(series, series.fold >= 0)
    network = fit_network(examples, series.settings, seed=0)
    dynamics = export(network, examples, series.settings)
    deviations, weights = weighted(series.features, series.coverage, dynamics.centre)
    with torch.no_grad():
        expected = network.encode(
            torch.tensor(encoder_inputs(deviations, weights, dynamics.spread, 4.0)).float()[None]
        )[0]
        decoded = network.decoder(expected).numpy() * dynamics.spread
    state, latents = None, []
    for tick in range(len(deviations)):
        latent, state = dynamics.encode(deviations[tick : tick + 1], weights[tick : tick + 1], state)
        latents.append(latent[0])
    assert expected.std() > 0.1
    np.testing.assert_allclose(latents, expected, atol=1e-4)
    np.testing.assert_allclose(dynamics.decoder(np.array(latents)), decoded, atol=1e-4)


def test_the_exported_equation_matches_pysindy():
    times = np.arange(0, 8, 0.02)
    course = np.array([expm(OSCILLATOR * t) @ [1, 0, 2] for t in times])
    course[:, 2] += course[:, 0] ** 2
    sindy = pysindy.SINDy(pysindy.STLSQ(threshold=0.02), pysindy.PolynomialLibrary(2)).fit(course, t=0.02)
    equation = export_equation(sindy)
    np.testing.assert_allclose(equation.rate(course), sindy.predict(course), atol=1e-10)
    solved = sindy.simulate(course[0], times[:101])
    np.testing.assert_allclose(equation.advance(course[0], times[100], 0.02), solved[-1], atol=1e-5)


def test_the_monitor_forecasts_by_the_exact_solution():
    dynamics = swarm_model().regimes[0].dynamics
    start = np.linspace(-2, 2, dynamics.equation.size)
    np.testing.assert_allclose(
        dynamics.ahead(15)(start), expm(3 * dynamics.equation.coefficients) @ start, atol=1e-3
    )


def test_the_fit_recovers_a_damped_oscillator_that_noise_keeps_going():
    rng, step, states = np.random.default_rng(0), expm(OSCILLATOR * 0.1), np.zeros((40_000, 3))
    for i in range(1, len(states)):
        states[i] = step @ states[i - 1] + rng.normal(0, 0.25, 3)
    equation = fit_equation(mean_courses(states, np.ones(len(states), bool)), 0.1, sparsity=0.1)
    assert equation.coefficients == pytest.approx(OSCILLATOR, abs=0.06)
    assert np.count_nonzero(equation.coefficients) == 5


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3, 5.0]))
def test_every_fitted_equation_stays_bounded_from_far_outside_the_reference(seed, sparsity):
    latents = np.random.default_rng(seed).normal(0.3, 1, (120, 4)).cumsum(axis=0)  # drifts away for good
    equation = fit_equation(mean_courses(latents, np.ones(120, bool)), 0.2, sparsity)
    assert np.linalg.eigvals(equation.coefficients).real.max() < 0
    assert np.abs(expm(equation.coefficients * 86400) @ np.full(4, 1e3)).max() < 1
