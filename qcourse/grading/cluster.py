"""Grading on a Dask cluster, whose workers come and go, and whose scheduler may too."""

import contextlib
import logging
import math
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

from qcourse.errors import CourseError
from qcourse.grading.model import Master, engine_digest

LOOK_SECONDS = 1.0  # between two counts of the workers
CONNECT_SECONDS = 15
ANSWER_SECONDS = 60  # for a busy scheduler
WORKER_SECONDS = 60  # for a cluster without workers to get one
KEPT = "All that was graded is kept: run this again."


class Cluster:
    def __init__(self, client: Any, master: Master, address: str) -> None:
        self.client, self.master, self.address = client, master, address
        self.executor = client.get_executor(pure=False)
        self.threads: dict[str, int] = {}  # by worker
        self.looked = -math.inf

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        # As bytes, or the scheduler would fall silent while it imports what the call needs.
        packed = pickle.dumps(call)
        with self._connected():
            return self.executor.submit(lambda: pickle.loads(packed)())

    def size(self) -> int:
        """How many submissions it can grade at once. While that is none, this waits."""
        if time.monotonic() - self.looked >= LOOK_SECONDS and not self._look():
            waiting = f"The cluster has no workers. Waiting {WORKER_SECONDS} s for one ..."
            print(waiting, file=sys.stderr)
            deadline = time.monotonic() + WORKER_SECONDS
            while not self._look():
                if time.monotonic() > deadline:
                    raise CourseError(f"The scheduler at {self.address} has no workers. {KEPT}")
                time.sleep(LOOK_SECONDS / 4)
        return sum(self.threads.values())

    def _look(self) -> bool:
        """Whether there are workers. Each new one must have our version."""
        with self._connected():
            threads = self.client.nthreads(callback_timeout=ANSWER_SECONDS)
            new = [worker for worker in threads if worker not in self.threads]
            versions = self.client.run(engine_digest, workers=new, on_error="return") if new else {}
        gone = {worker for worker, version in versions.items() if isinstance(version, OSError)}
        if unfit := [w for w in versions if w not in gone and versions[w] != self.master.engine]:
            raise CourseError(f"Another version of qcourse, or none, is on {', '.join(unfit)}.")
        self.threads = {worker: threads[worker] for worker in threads.keys() - gone}
        self.looked = time.monotonic()
        return bool(self.threads)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has a different one for each moment of losing it
            raise _lost(self.address) from error


def _lost(address: str) -> CourseError:
    return CourseError(f"The scheduler at {address} was lost. {KEPT}")


@contextlib.contextmanager
def cluster(
    master: Master, address: str
) -> Iterator[tuple[Callable[[Callable[[], Any]], Future[Any]], Callable[[], int]]]:
    try:
        from distributed import Client
    except ImportError:
        raise CourseError(
            "--scheduler needs Dask: install qcourse with its [dask] extra."
        ) from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say what went wrong
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise CourseError(f"No Dask scheduler answers at {address}: {error}") from None
    try:
        workers = Cluster(client, master, address)
        yield workers.submit, workers.size
    except CancelledError:
        raise _lost(address) from None
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=2)
