import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("ARENAWATCH_DATA")
    if not folder:
        pytest.skip("ARENAWATCH_DATA does not name the folder of real recordings")
    return Path(folder)
