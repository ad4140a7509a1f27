"""The simulated footage behind the models in this folder, which version 0.1.0 wrote. Never train them again.

They came from `arenawatch train` on `REFERENCE` as a CSV (tracks.model) and as an MP4 (video.model), and with
`--method paper` on its first 20 s as a CSV (paper.model).
"""

from dataclasses import replace
from pathlib import Path

from arenawatch_trainer.simulation.scene import Episode, Scene

FOLDER = Path(__file__).parent
REFERENCE = Scene(duration_s=240, objects=10, fps=15, size=(300, 200), body_px=10, jitter_px=0.1, seed=1)


def footage(disturbance=None, start_s=20, end_s=40, duration_s=70):
    """Return other footage of the same swarm, calm or disturbed."""
    episodes = (Episode(disturbance, start_s, end_s),) if disturbance else ()
    return replace(REFERENCE, duration_s=duration_s, seed=2, disturbances=episodes)
