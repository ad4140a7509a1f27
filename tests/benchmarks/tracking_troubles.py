"""The camera's troubles, laid over calm footage: `python -m tests.benchmarks.tracking_troubles [NAME...]`.

Each begins after 5 s. In the last 10 s of the footage the animals freeze as well.
"""

import sys
from functools import cache
from itertools import islice

import cv2
import numpy as np

import arenawatch
from arenawatch.observations import Frame
from arenawatch.pipeline import Pipeline
from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch_trainer.simulation.scene import Scene
from tests.benchmarks.tables import heading, row
from tests.benchmarks.tracking_scenes import CACHE, data
from tests.vision.troubles import FPS, TROUBLES, troubled

ONSET_S, FREEZE_S, END_S = 5, 30, 40
# The part of each real video that is used, and for how many seconds it is the reference.
REAL = {"larvae_dim": (np.s_[330:690, 660:1200], 120), "flies48_wells": (np.s_[150:480, 290:770], 58)}


@cache
def calm(name):
    """Return a model, and pictures that it has not seen."""
    reference, later, model = (CACHE / f"{name}_{part}" for part in ("reference.mp4", "calm.mp4", "model"))
    if not later.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        if name in REAL:
            part, seconds = REAL[name]
            frames = islice(open_source(data(f"video/{name}.mp4")).frames(), 0, None, 2)
            pictures = (np.ascontiguousarray(frame.pixels[part]) for frame in frames)
            for path, length_s in ((reference, seconds), (later, FREEZE_S)):
                with VideoWriter(path, FPS, overwrite=True) as writer:
                    for picture in islice(pictures, length_s * FPS):
                        writer.write(picture)
        else:
            for seed, (path, length_s) in enumerate(((reference, 130), (later, FREEZE_S))):
                Scene("swarm", length_s, 10, FPS, (360, 240), 14, seed=seed).write(path)
    if not model.exists():
        arenawatch.train(reference).save(model)
    pictures = [frame.pixels.copy() for frame in open_source(later).frames()]
    return arenawatch.load_model(model), pictures + pictures[-1:] * (END_S - FREEZE_S) * FPS


def verdicts(name, trouble):
    model, pictures = calm(name)
    pipeline = Pipeline(model)
    frames = troubled((Frame(i, i / FPS, picture) for i, picture in enumerate(pictures)), trouble, ONSET_S)
    outcome = pipeline.push_observations(map(pipeline.see, frames))
    times_s, events = np.array(outcome.times_s), [each for each in outcome.events if each.state == "firing"]
    judged = np.isfinite(outcome.scores)[(times_s > ONSET_S) & (times_s < FREEZE_S)]
    early = [
        each.details.get("fault") or each.details["leading_cause"]
        for each in events
        if each.source_s < FREEZE_S
    ]
    noticed = pipeline.verdict[0] in ("alert", "cannot_see") and events
    share = judged.sum() * model.tick_s / (FREEZE_S - ONSET_S)
    return f"{', '.join(dict.fromkeys(early)) or 'none'}; {min(share, 1):.0%}; {'yes' if noticed else 'no'}"


def main(names):
    cv2.setNumThreads(0)
    footage = [name for name in ("drawn", *REAL) if name in names] or ["drawn", *REAL]
    heading("Incidents while calm; time with a verdict; freeze noticed", *footage)
    for name in [name for name in TROUBLES if name.split(",")[0] in names] or TROUBLES:
        row(name, *(verdicts(each, TROUBLES[name]) for each in footage))


if __name__ == "__main__":
    main(sys.argv[1:])
