from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from arenawatch.cli.main import arenawatch
from arenawatch.model import archive
from arenawatch.observations import Tracks
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.training import train_paper
from arenawatch_trainer.simulation.scene import Scene


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A minute of a swarm, and a model of its first 250 frames."""
    folder = tmp_path_factory.mktemp("clip")
    times_s, paths = Scene(duration_s=60, objects=8, seed=1).paths()
    tracks = Tracks.from_paths(times_s, paths)
    model = train_paper([tracks.cut(0, 250)], PaperSettings(epochs=600))
    files = SimpleNamespace(source=folder / "swarm.csv", path=folder / "swarm.model")
    write_tracks(files.source, tracks)
    archive.save(files.path, "paper", model)
    return SimpleNamespace(times_s=times_s, paths=paths, tracks=tracks, model=model, **vars(files))


@pytest.fixture
def invoke():
    """Run a command in this process, which saves seconds of imports, and return what it prints."""

    def invoke(*arguments):
        result = CliRunner().invoke(arenawatch, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke
