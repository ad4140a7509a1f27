"""What a model's equation says and how far it can be trusted, as plain data."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.paper import PaperModel
from arenawatch.behaviour.slow.latent import LATENTS
from arenawatch.behaviour.slow.model import HOUR_S, GroupModel
from arenawatch.core.arrays import Floats
from arenawatch.model.schema import METHOD, Model
from arenawatch_trainer.analysis.stability import FixedPoint, fixed_points

NAMED_FEATURES, NAMED_SHARE = 3, 0.5  # a latent is described by the few figures that it moves most
CLOCK_CORRELATION = 0.9


@dataclass(frozen=True)
class Term:
    latent: str
    term: str  # "1" for the constant
    powers: list[int]
    coefficient: float
    folds: list[float]  # the coefficient, fitted again without each fold
    agreeing_folds: int  # that keep the term, with the same sign


@dataclass(frozen=True)
class Latent:
    name: str
    meaning: str
    effects: dict[str, float]  # standard deviations of each figure for one of the latent


@dataclass(frozen=True)
class Skill:
    """The share of a rival forecast's squared error that the equation removes: 1 is perfect, 0 no better."""

    horizon_s: float
    against_no_change: float | None
    against_mean: float | None


@dataclass(frozen=True)
class EquationReport:
    references: list[str]
    duration_s: float
    text: list[str]
    latex: str
    terms: list[Term]
    latents: list[Latent]
    fixed_points: list[FixedPoint]
    skill: list[Skill]
    skill_by_figure: dict[str, list[Skill]] = field(default_factory=dict)
    measures: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SlowReport:
    """The equation is in hours. Its fixed points' rates and times are in seconds, like all others."""

    of: str  # "all" the animals together, or "each arena"
    duration_s: float
    step_s: float
    text: list[str]
    latex: str
    latents: dict[str, str]
    powers: list[list[int]]
    coefficients: list[list[float]]
    fixed_points: list[FixedPoint]
    day: list[float] | None  # the usual speed in each step from midnight, if the daily rhythm is known


@dataclass(frozen=True)
class Inspection:
    """A default model has one equation for each way of being normal. Time is in seconds."""

    method: str
    equations: list[EquationReport]
    slow: list[SlowReport] = field(default_factory=list)


def inspect_model(model: Model | PaperModel) -> Inspection:
    if isinstance(model, PaperModel):
        return Inspection("paper", [_paper_report(model)])
    groups = {"all": model.slow.whole, "each arena": model.slow.arenas} if model.slow else {}
    slow = [_slow_report(of, group, model.per_unit) for of, group in groups.items() if group]
    return Inspection(METHOD, [regime_report(regime) for regime in model.regimes], slow)


def _slow_report(of: str, group: GroupModel, per_unit: float) -> SlowReport:
    equation = (group.daily or group.steady).equation
    return SlowReport(
        of,
        group.reference_s,
        group.step_s,
        equation.lines(),
        latex(equation),
        dict(zip(equation.names, LATENTS, strict=False)),
        equation.powers.tolist(),
        equation.coefficients.tolist(),
        fixed_points(replace(equation, coefficients=equation.coefficients / HOUR_S)),
        (per_unit * group.day()[1]).tolist() if group.daily else None,
    )


def latex(equation: Equation) -> str:
    rows = []
    for line in equation.lines():
        row = re.sub(r"(\d)e([+-]\d+)", lambda m: rf"{m[1]} \times 10^{{{int(m[2])}}}", line)
        row = re.sub(r"(?<=[\d}]) z", r"\\,z", row)
        row = re.sub(r"^z(\d*)' =", r"\\dot{z}\1 &=", row)
        rows.append(re.sub(r"(z}?)(\d+)", r"\1_{\2}", row))
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def regime_report(regime: Regime) -> EquationReport:
    dynamics, held_out = regime.dynamics, regime.held_out
    equation = dynamics.equation
    effects = dynamics.decoder.weight / dynamics.spread
    squares = (
        np.array([held_out.errors, held_out.no_change_errors, held_out.mean_errors]) / dynamics.spread
    ) ** 2
    return EquationReport(
        list(regime.references),
        regime.duration_s,
        equation.lines(),
        latex(equation),
        _terms(equation, held_out.fold_coefficients),
        [
            _latent(name, row, regime.settings.features)
            for name, row in zip(equation.names, effects, strict=True)
        ],
        fixed_points(equation),
        _skills(held_out.horizons_s, squares.sum(axis=2)),
        {
            name: _skills(held_out.horizons_s, squares[..., i])
            for i, name in enumerate(regime.settings.features)
        },
    )


def _paper_report(model: PaperModel) -> EquationReport:
    from arenawatch_trainer.paper.diffusion import correlation
    from arenawatch_trainer.paper.sindy import cross_validate  # pysindy takes seconds to import

    piece = max(model.pieces, key=lambda piece: len(piece.times_s))
    with_time = correlation(piece.latent, piece.times_s)
    kind = (
        "a clock for this one clip" if abs(with_time) > CLOCK_CORRELATION else "a label for the clip's states"
    )
    horizons_s, squares, folds = cross_validate(model)
    elapsed_s = np.linspace(0, 10 * model.span_s, 1001)
    gone = np.isnan(model.solve(piece.smoothed[0], elapsed_s))
    return EquationReport(
        [],
        sum(float(np.ptp(piece.times_s)) for piece in model.pieces),
        model.equation.lines(),
        latex(model.equation),
        _terms(model.equation, folds),
        [Latent("z", f"{kind} (correlation with time {with_time:.3f})", {"time": with_time})],
        fixed_points(model.equation),
        _skills(horizons_s, squares),
        measures={
            "reconstruction_mse": model.reconstruction_mse,
            "correlation": model.correlation,
            "span_s": model.span_s,
            "runs_off_after_s": float(elapsed_s[gone][0]) if gone.any() else None,
        },
    )


def _terms(equation: Equation, folds: Floats) -> list[Term]:
    names = equation.term_names()
    return [
        Term(
            equation.names[i],
            names[j] or "1",
            equation.powers[j].tolist(),
            float(equation.coefficients[i, j]),
            folds[:, i, j].tolist(),
            int((folds[:, i, j] * equation.coefficients[i, j] > 0).sum()),
        )
        for i, j in np.argwhere(equation.coefficients)
    ]


def _latent(name: str, effects: Floats, features: tuple[str, ...]) -> Latent:
    labels, strength = [FEATURES[feature].label for feature in features], np.abs(effects)
    named = [i for i in np.argsort(-strength)[:NAMED_FEATURES] if strength[i] >= NAMED_SHARE * strength.max()]
    meaning = ", ".join(f"{labels[i]} {effects[i]:+.2f}" for i in named)
    return Latent(name, meaning, dict(zip(features, effects.tolist(), strict=True)))


def _skills(horizons_s: Floats, squares: Floats) -> list[Skill]:
    """`squares` is (3, horizons): the squared errors of the equation, of "no change" and of the mean."""
    return [
        Skill(horizon_s, *(1 - own / rival if rival > 0 else None for rival in rivals))
        for horizon_s, (own, *rivals) in zip(horizons_s.tolist(), squares.T.tolist(), strict=True)
    ]
