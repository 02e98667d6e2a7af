"""Where `grade` runs: in this process, on all cores, or on a Dask cluster."""

import contextlib
import functools
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

from qcourse.errors import CourseError
from qcourse.grading.cluster import KEPT, LOOK_SECONDS, cluster
from qcourse.grading.grade import grade, grader_failure
from qcourse.grading.model import Master
from qcourse.grading.notebook_process import forget_sandboxes

Key = TypeVar("Key")
Task = Callable[[Master, Any], Any]
Submit = Callable[[Callable[[], Any]], Future[Any]]

FEWEST_FOR_A_POOL = 4  # below this, warming up more processes takes longer than it saves


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _pool(size: int) -> Iterator[tuple[Submit, Callable[[], int]]]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield pool.submit, lambda: size
        except BrokenExecutor:
            raise CourseError(f"The system killed a worker. {KEPT}") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


_unpacked = functools.lru_cache(maxsize=4)(pickle.loads)


def _do(work: Task, packed_master: bytes, job: Any) -> Any:
    return work(_unpacked(packed_master), job)


def grade_all(
    master: Master,
    jobs: Iterable[tuple[Key, Any]],
    count: int,
    scheduler: str | None,
    work: Task = grade,
) -> Iterator[tuple[Key, Any]]:
    """Yields what `work` gives, as it comes. Only a few submissions are in memory at any time."""
    if not scheduler and (count < FEWEST_FOR_A_POOL or cores() == 1):
        try:
            yield from ((key, work(master, job)) for key, job in jobs)
        finally:
            forget_sandboxes()
        return
    workers = cluster(master, scheduler) if scheduler else _pool(min(cores(), count // 2))
    with workers as (submit, size):
        jobs, packed = iter(jobs), pickle.dumps(master)
        running: dict[Future[Any], Key] = {}
        while count:
            for key, job in itertools.islice(jobs, max(3 * size() - len(running), 0)):
                running[submit(functools.partial(_do, work, packed, job))] = key
            if not running:
                return
            for future in wait(running, LOOK_SECONDS, FIRST_COMPLETED).done:
                error = future.exception()
                if isinstance(error, CourseError | BrokenExecutor):
                    raise error
                count -= 1
                yield (
                    running.pop(future),
                    (grader_failure(error), None) if error else future.result(),
                )
