"""Random SIGKILLs among RTSP restarts and stalls, with a subscriber that sleeps and one that is late."""

import argparse
import sys
import tempfile
from pathlib import Path

from arenawatch_trainer.simulation.scene import Episode
from tests.benchmarks.service_setup import model_of, print_table, simulated
from tests.service.chaos import run_chaos

SHAPE = {"objects": 12, "fps": 15, "size": (360, 240), "body_px": 12}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model = model_of(simulated("chaos-reference.mp4", duration_s=120, seed=1, **SHAPE))
    video = simulated("chaos.mp4", duration_s=45, seed=3, disturbances=(Episode("freeze", 6, 12),), **SHAPE)
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run_chaos(Path(scratch), model, video, kills=options.kills, seed=options.seed)
    rows = [
        *sorted(outcome.actions.items()),
        ("events journalled", len(outcome.journal)),
        ("of which from real incidents", sum(event["reason"] != "probe" for event in outcome.journal)),
        *((f"received by the {name} subscriber", len(events)) for name, events in outcome.received.items()),
        ("faults (lost, repeated, out of order, fired twice)", "; ".join(outcome.faults) or "none"),
    ]
    print_table(["Chaos", "Count"], rows)
    sys.exit(bool(outcome.faults))


if __name__ == "__main__":
    main()
