"""Where `grade` runs: in this process, on all cores, or on a Dask cluster."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

from qcourse.errors import CourseError
from qcourse.grading.cluster import KEPT, LOOK_SECONDS, cluster
from qcourse.grading.grade import grade, grader_failure
from qcourse.grading.kernel import forget_sandboxes
from qcourse.grading.model import Autograded, Files, Master

Key = TypeVar("Key")
Graded = tuple[Autograded, bytes | None]
Submit = Callable[[Files], Future[Graded]]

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
def _pool(master: Master, size: int) -> Iterator[tuple[Submit, Callable[[], int]]]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield lambda files: pool.submit(grade, master, files), lambda: size
        except BrokenExecutor:
            raise CourseError(f"The system killed a worker. {KEPT}") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def grade_all(
    master: Master, jobs: Iterable[tuple[Key, Files]], count: int, scheduler: str | None
) -> Iterator[tuple[Key, Graded]]:
    """Yields results as they come. Only a few submissions are in memory at any time."""
    if not scheduler and (count < FEWEST_FOR_A_POOL or cores() == 1):
        try:
            yield from ((key, grade(master, files)) for key, files in jobs)
        finally:
            forget_sandboxes()
        return
    workers = cluster(master, scheduler) if scheduler else _pool(master, min(cores(), count // 2))
    with workers as (submit, size):
        jobs = iter(jobs)
        running: dict[Future[Any], Key] = {}
        while count:
            for key, files in itertools.islice(jobs, max(3 * size() - len(running), 0)):
                running[submit(files)] = key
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
