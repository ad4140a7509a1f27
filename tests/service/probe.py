"""`arenawatch`, with workers that also raise an event for every fifth frame, after its real verdict.

Real events are too rare for a percentile, or for a kill to land while one is on its way.
"""

import sys
import uuid

from arenawatch.events import Event

EVERY = 5


def run_worker():
    from arenawatch.service.workers import worker

    class ProbedWorker(worker.Worker):
        def _take(self, arrival):
            super()._take(arrival)
            if arrival.item.index % EVERY == 0:
                self._send([probe_event(self._job.camera.name, arrival)])

    worker.Worker = ProbedWorker
    worker.main()


def probe_event(camera, arrival):
    time_s = round(arrival.item.time_s, 3)
    return Event(
        incident=uuid.uuid4().hex,
        camera=camera,
        kind="behaviour",
        state="resolved",
        source_s=time_s,
        onset_s=time_s,
        score=None,
        reason="probe",
        details={"arrived_at": arrival.arrived_at},
    )


def run_service():
    from arenawatch.cli.main import main
    from arenawatch.service.workers import supervisor

    supervisor.WORKER = [sys.executable, "-m", "tests.service.probe", "worker"]
    main()


if __name__ == "__main__":
    run_worker() if sys.argv[1] == "worker" else run_service()
