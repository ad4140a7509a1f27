"""The paper's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.arrays import Floats
from arenawatch_trainer.exports.plotting import OBSERVED, SOLVED, panels
from arenawatch_trainer.paper.decoding import Course, normal_course
from arenawatch_trainer.paper.diffusion import Densities, Displacement

SHOWN_OBJECTS, SHOWN_POINTS = 10, 200  # more would only hide each other
VIEW_MARGIN = 0.1  # of what is shown
LATENT_VIEW = 6.0  # latents have a spread near 1, so what goes beyond this is running off


def courses_figure(title: str, courses: Mapping[str, Course]) -> Figure:
    """Draw the first and the last latent, and then each course's paths, all in the view of the first."""
    figure, axes = panels(len(courses) + 1, title)
    named = list(courses.items())
    (first_name, first), (last_name, last) = named[0], named[-1]
    axes[0].plot(first.times_s, first.latent, color=OBSERVED, label=first_name)
    if last.latent is not first.latent:
        axes[0].plot(last.times_s, last.latent, "--", color=SOLVED, label=last_name)
    _label_latent(axes[0], "latent", np.concatenate([course.latent for course in courses.values()]))
    view = first.paths[:, :SHOWN_OBJECTS].reshape(-1, 2)
    for axis, (name, course) in zip(axes[1:], courses.items(), strict=True):
        _draw_paths(axis, name, course.paths, view)
    return figure


def latents_figure(title: str, models: Sequence[tuple[str, PaperModel]]) -> Figure:
    """Draw each model's latent beside its solved equation."""
    figure, axes = panels(len(models), title)
    for axis, (name, model) in zip(axes, models, strict=True):
        for piece in model.pieces:
            solved = model.solve(piece.smoothed[0], piece.times_s)
            lines = axis.plot(piece.times_s, piece.latent, color=OBSERVED, linewidth=2.5, alpha=0.4)
            lines += axis.plot(piece.times_s, piece.smoothed, color=OBSERVED, linewidth=1)
            lines += axis.plot(piece.times_s, solved, "--", color=SOLVED)
        for line, label in zip(lines, ("latent", "smoothed", "solved equation"), strict=True):
            line.set_label(label)
        _label_latent(axis, name, np.concatenate([piece.latent for piece in model.pieces]))
        axis.set_xlabel(f"time (s)\n{model.equation.lines()[0]}")
    return figure


def extension_figure(title: str, model: PaperModel, longer: Course, stretched: Floats) -> Figure:
    """Draw the solution past the training span, beside the latent of a network trained on all of it."""
    figure, axes = panels(4, title)
    solved, end_s = normal_course(model, longer.times_s), model.pieces[0].times_s[-1]
    axes[0].plot(model.pieces[0].times_s, model.pieces[0].latent, color=OBSERVED, label="latent in training")
    axes[0].plot(solved.times_s, solved.latent, "--", color=SOLVED, label="solved equation")
    axes[0].set_xlim(longer.times_s[0], longer.times_s[-1])
    axes[0].axvspan(end_s, longer.times_s[-1], color="0.92", label="unseen")
    _label_latent(axes[0], "solved on the true clock", 2 * model.pieces[0].latent)
    axes[1].plot(longer.times_s, longer.latent, color=OBSERVED, label="latent of the longer training")
    axes[1].plot(longer.times_s, stretched, "--", color=SOLVED, label="solved equation")
    _label_latent(axes[1], "stretched over the longer span", longer.latent)
    later, view = longer.times_s > end_s, longer.paths[:, :SHOWN_OBJECTS].reshape(-1, 2)
    _draw_paths(axes[2], "unseen frames, observed", longer.paths[later], view)
    _draw_paths(axes[3], "unseen frames, forecast", solved.paths[later], view)
    return figure


def density_figure(title: str, found: Densities) -> Figure:
    figure, axes = panels(len(found.maps), title)
    extent = (found.x[0], found.x[-1], found.y[-1], found.y[0])
    for index, axis in enumerate(axes):
        image = axis.imshow(found.maps[index], "viridis", extent=extent, vmin=0, vmax=found.maps.max())
        points = found.points[index]
        axis.plot(*points[:: len(points) // SHOWN_POINTS + 1].T, ".", color="white", markersize=3)
        axis.set(title=f"{found.times_s[index]:.1f} s", xlabel="x (px)", ylabel="y (px)")
    figure.colorbar(image, ax=axes, label="probability per px²", shrink=0.8)
    return figure


def displacement_figure(title: str, found: Displacement, latent: Floats | None) -> Figure:
    figure, axes = panels(2 if latent is None else 3, title)
    axes[0].plot(found.times_s, found.from_start, color=OBSERVED)
    axes[0].set(title="from the first frame", xlabel="time (s)", ylabel="MSD (px²)")
    if (moved := found.by_lag > 0).any():
        axes[1].loglog(found.lags_s[moved], found.by_lag[moved], ".-", color=OBSERVED)
    axes[1].set(title=f"by lag: exponent {found.exponent:.2f}", xlabel="lag (s)", ylabel="MSD (px²)")
    if latent is not None:
        dots = axes[2].scatter(latent, found.from_start, 4, found.times_s, rasterized=True)
        axes[2].set(title="against the latent", xlabel="z", ylabel="MSD (px²)")
        figure.colorbar(dots, label="time (s)")
    return figure


def _label_latent(axis: Axes, title: str, view: Floats) -> None:
    """A solution on its way to infinity is left to run out of the picture."""
    low, high = float(np.nanmin(view)), float(np.nanmax(view))
    if max(-low, high) > LATENT_VIEW > np.nanmin(np.abs(view)):
        low, high = max(low, -LATENT_VIEW), min(high, LATENT_VIEW)
    margin = VIEW_MARGIN * (high - low or 1)
    axis.set(xlabel="time (s)", ylabel="z", ylim=(low - margin, high + margin))
    axis.set_title(title, parse_math=False)
    axis.legend(fontsize="small")


def _draw_paths(axis: Axes, title: str, paths: Floats, view: Floats) -> None:
    axis.plot(paths[:, :SHOWN_OBJECTS, 0], paths[:, :SHOWN_OBJECTS, 1], linewidth=1)
    low, high = np.nanmin(view, axis=0), np.nanmax(view, axis=0)
    margin = VIEW_MARGIN * ((high - low).max() or 1)
    low, high = low - margin, high + margin
    axis.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal", xlabel="x (px)", ylabel="y (px)")
    some = f" ({SHOWN_OBJECTS} of {paths.shape[1]})" if paths.shape[1] > SHOWN_OBJECTS else ""
    axis.set_title(title + some)
