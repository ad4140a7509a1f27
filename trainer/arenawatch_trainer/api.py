"""Training from start to end, for `arenawatch train` and for Python."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arenawatch.api.arguments import FileName, Source, named_sources, overrides_of
from arenawatch.api.functions import warn_of
from arenawatch.behaviour.scorer import check_budget
from arenawatch.core.dates import Start
from arenawatch.core.errors import InputError
from arenawatch.core.names import printable
from arenawatch.core.output_kinds import MODEL, TRAINING_REPORT
from arenawatch.core.outputs import check_outputs, is_stream
from arenawatch.core.wording import duration
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.opening import open_source
from arenawatch.vision.scene.model import Overrides
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import Reference, check_amount, read_reference

if TYPE_CHECKING:
    from arenawatch_trainer.training import Training

log = logging.getLogger(__name__)


def train(
    references: "Source | Iterable[Source] | Mapping[str, Source]",
    output: FileName | None = None,
    *,
    exclude: str | Iterable[str] = (),
    false_alarms_per_day: float = 1.0,
    fps: float | None = None,
    start: Start = None,
    seed: int = 0,
    arenas: FileName | None = None,
    px_per_mm: float | None = None,
    overrides: Overrides | None = None,
    overwrite: bool = False,
) -> Model:
    """Learn what is normal from videos, track files or DataFrames: one, a list, or a dict that names them.

    With `output`, the model is saved there and its report beside it. `exclude` takes "[NAME@]START-END".
    Advice on the model is logged. A damaged recording is used as far as it goes, with a RuntimeWarning.
    """
    check_budget(false_alarms_per_day)
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to {2**32 - 1}.")
    path = None if output is None else Path(output)
    texts = [exclude] if isinstance(exclude, str) else list(exclude)
    named, settings = (
        _named(references, fps, start),
        overrides_of(overrides, arenas=arenas, px_per_mm=px_per_mm),
    )
    inputs = [source for source in named.values() if not isinstance(source, Tracks | Activity)]
    if path:
        check_model_output(path, [*inputs, settings.roi, settings.arenas], report=True, overwrite=overwrite)
    reference = gather(named, texts, fps, settings, start)
    training = fit(reference, false_alarms_per_day, int(seed))
    if path:
        training.model.save(path, overwrite=overwrite)
    review(training, reference, path)
    for damage in reference.damage:
        warn_of(damage)
    return training.model


def check_model_output(
    path: Path, inputs: Sequence[str | Path | None], *, report: bool, overwrite: bool
) -> None:
    check_outputs([(path, MODEL)], inputs, overwrite=overwrite)
    if report and not is_stream(path):
        check_outputs([(_report_of(path), TRAINING_REPORT)], [*inputs, path], overwrite=overwrite)


def gather(
    named: Mapping[str, str | Path | Tracks | Activity],
    exclude: Sequence[str],
    fps: float | None,
    overrides: Overrides,
    start: Start = None,
) -> Reference:
    """Check what can be checked at once, then read and track the references."""
    files = {name: source for name, source in named.items() if not isinstance(source, Tracks | Activity)}
    # A file given twice would be held out against itself, and the model would look far better than it is.
    once = {os.path.realpath(source): name for name, source in files.items()}.values()
    named = {name: source for name, source in named.items() if name in once or name not in files}
    exclusions = [Exclusion.parse(str(text)).among(named) for text in exclude]
    sources = {
        name: source if isinstance(source, Tracks | Activity) else open_source(source, fps=fps, start=start)
        for name, source in named.items()
    }
    return read_reference(sources, exclusions, overrides)


def fit(reference: Reference, false_alarms_per_day: float, seed: int) -> "Training":
    if not reference.tables:
        check_amount(reference.pieces)
    log.info("Training on %s of reference.", duration(reference.duration_s))
    from arenawatch_trainer.training import fit_model  # its libraries take seconds to import

    return fit_model(
        reference.pieces,
        reference.scenes,
        tables=reference.tables,
        false_alarms_per_day=false_alarms_per_day,
        seed=seed,
        px_per_mm=reference.px_per_mm,
    )


def review(training: "Training", reference: Reference, saved_at: Path | None) -> Path | None:
    """Log advice on a model. If it is `saved_at` a file, also try it, and write and return its report."""
    from arenawatch_trainer.reports.advice import appraise

    appraisal, report = appraise(training, reference), None
    if saved_at and not is_stream(saved_at):
        report = _report_of(saved_at)
        try:
            from arenawatch_trainer.evaluation.checkup import check_up
            from arenawatch_trainer.reports.training import write_training_report

            appraisal = appraise(training, reference, *check_up(training.model, reference.pieces))
            write_training_report(report, printable(saved_at.name), training, reference, appraisal)
        except Exception as error:  # noqa: BLE001 - the model is saved, and no fault here makes it less good
            log.warning("The model is saved, but its report could not be written: %s", error)
            report = None
        log.info("%s.", appraisal.verdict)
    for advice in appraisal.advice:
        log.log(logging.INFO if advice.level == "note" else logging.WARNING, "%s", advice)
    log.info("%s", appraisal.budget)
    return report


def _report_of(model: Path) -> Path:
    return model.with_name(f"{model.name}.html")


def _named(references: Any, fps: float | None, start: Start) -> dict[str, str | Path | Tracks | Activity]:
    named = named_sources(references, fps, start)
    if not named:
        raise InputError("There is no reference; give at least one video, track file or DataFrame.")
    return named
