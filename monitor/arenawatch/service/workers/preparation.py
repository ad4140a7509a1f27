"""Loading a camera's model and source, and refusing a pair that cannot work."""

from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.model.matching import check_units
from arenawatch.model.schema import Model, load_model
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.service.config import Camera
from arenawatch.sources.footage import Footage
from arenawatch.sources.names import with_certificate
from arenawatch.sources.opening import open_source, with_positions
from arenawatch.sources.passwords import filled_in, hidden


def prepare(camera: Camera) -> tuple[Model, Footage | Tracks]:
    """A camera is not connected to, so it may be absent."""
    model = load_model(Path(camera.model))
    address = filled_in(with_certificate(camera.source, camera.certificate))
    source = with_positions(open_source(address, fps=camera.fps, start=camera.start), camera.source)
    if isinstance(source, Tracks):
        check_units(model, source)
    elif not model.scenes:
        raise InputError(f"{camera.model} was trained on tracks, so it cannot read video; train on video.")
    return model, source


def check(camera: Camera) -> None:
    """Do what `prepare` does, and try a recording's first frame."""
    try:
        model, source = prepare(camera)
        if not isinstance(source, Tracks) and not source.live and (frame := next(source.frames(), None)):
            Pipeline(model).push_frame(frame)
    except InputError as error:
        raise InputError(f"Camera {camera.name}: {hidden(str(error), camera.source)}") from None
