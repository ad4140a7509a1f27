"""Several scans at once, one on each core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from typing import Any

from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.errors import InputError
from arenawatch.events import Event
from arenawatch.model.schema import Model
from arenawatch.scanning.job import Job, Summary
from arenawatch.scanning.run import run_job

PROGRESS_EVERY_S = 0.2
STOP = -1  # the place, after each job's share done, of the flag that ends the workers' jobs

_model: Model | PaperModel  # these two are set in each worker
_shares: Any


@dataclass
class Result:
    job: Job
    events: list[Event] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    error: InputError | OSError | None = None


def run_jobs(
    model: Model | PaperModel, jobs: Sequence[Job], progress: Callable[[float], None]
) -> Generator[Result, None, None]:
    """Yield each job's result, in the jobs' order. One that fails, or even crashes, spoils no other."""
    shares = multiprocessing.RawArray("d", len(jobs) + 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pools = [ProcessPoolExecutor(min(cores, len(jobs)), None, _start, (model, shares))]

    def awaited(future: Future[Result]) -> Result | None:
        while not wait([future], PROGRESS_EVERY_S).done:
            progress(sum(shares[:STOP]) / len(jobs))
        return None if isinstance(future.exception(), BrokenProcessPool) else future.result()

    try:
        futures = [pools[0].submit(_work, index, job) for index, job in enumerate(jobs)]
        for index, job in enumerate(jobs):
            result = awaited(futures[index])
            if result is None:  # some worker died; alone, this job shows whether it was the cause
                context = multiprocessing.get_context("spawn")
                pools.append(ProcessPoolExecutor(1, context, _start, (model, shares)))
                result = awaited(pools[-1].submit(_work, index, job))
                pools.pop().shutdown()
            yield result or Result(job, error=OSError("the scan crashed, or ran out of memory."))
    finally:
        shares[STOP] = 1
        for pool in pools:
            pool.shutdown(cancel_futures=True)


def _start(model: Model | PaperModel, shares: Any) -> None:
    global _model, _shares
    _model, _shares = model, shares
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the jobs, so that each cleans up
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(index: int, job: Job) -> Result:
    def progress(share: float) -> None:
        if _shares[STOP]:
            raise CancelledError
        _shares[index] = min(share, 1)

    result = Result(job)
    progress(0)
    try:
        for outcome in run_job(_model, job, result.summary, progress):
            result.events += outcome.events
    except (InputError, OSError) as error:
        result.error = error
    except CancelledError:
        return result
    except Exception as error:  # noqa: BLE001 - whatever one file does, the others' results are wanted
        result.error = OSError(f"the scan failed ({error!r}); scan it alone to see where.")
    progress(1)
    return result
