"""Interrupt a loop that never ends, where the system has timers."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class OutOfPatience(BaseException):
    """Not an Exception, so that `except Exception` in a student's loop lets it through."""


@contextlib.contextmanager
def patience(seconds: float = 15) -> Iterator[None]:
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def interrupt(*_: Any) -> None:
        raise OutOfPatience

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
