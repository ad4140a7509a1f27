from contextlib import ExitStack

import pytest

from arenawatch_trainer.simulation.scene import Episode, Scene
from tests.service.running import Monitor


@pytest.fixture
def monitor(tmp_path):
    """Starts monitors that share a state folder, and ends them with the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Monitor(tmp_path, *arguments, **options))


@pytest.fixture(scope="session")
def frozen(tmp_path_factory):
    """The swarm of `scene`, which freezes after 4 s and stays so: a viewer who joins late still sees it."""
    path = tmp_path_factory.mktemp("frozen") / "frozen.mp4"
    Scene("swarm", 40, 12, 15, (360, 240), 12, seed=4, disturbances=(Episode("freeze", 4),)).write(path)
    return path
