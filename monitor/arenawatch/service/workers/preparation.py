"""Loading a camera's model and source, and refusing a pair that cannot work."""

from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.model.matching import matched
from arenawatch.model.schema import Model, load_model
from arenawatch.observations import Activity, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.service.config import Camera
from arenawatch.service.workers.feeds import Source
from arenawatch.sources.names import with_certificate
from arenawatch.sources.opening import open_source
from arenawatch.sources.passwords import filled_in, hidden


def prepare(camera: Camera) -> tuple[Model, Source]:
    """A camera is not connected to, so it may be absent."""
    model = load_model(Path(camera.model))
    address = filled_in(with_certificate(camera.source, camera.certificate))
    source = open_source(address, fps=camera.fps, start=camera.start)
    if isinstance(source, Tracks | Activity):
        return model, matched(model, source)  # type: ignore[type-var]  # mypy will not try both in turn
    if not model.scenes:
        kind = "tracks" if model.regimes else "activity tables"
        raise InputError(f"{camera.model} was trained on {kind}, so it cannot read video; train on video.")
    return model, source


def check(camera: Camera) -> None:
    """Do what `prepare` does, and try a recording's first frame."""
    try:
        model, source = prepare(camera)
        if isinstance(source, Tracks | Activity):
            return
        if not source.live and (frame := next(source.frames(), None)):
            Pipeline(model).push_frame(frame)
    except InputError as error:
        raise InputError(f"Camera {camera.name}: {hidden(str(error), camera.source)}") from None
