"""Interrupt code that does not end."""

import ast
import contextlib
import ctypes
import linecache
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from qcourse.runtime.readings import show
from qcourse.runtime.repair.source import names_within

BLOCKS = ast.For, ast.If, ast.While
STUCK_SECONDS = 1.5  # for which a loop may get no closer to its end


class OutOfTime(BaseException):
    """Not an Exception, so that `except Exception` in a student's loop lets it through."""


@contextlib.contextmanager
def timeout(seconds: float, of_cpu: bool = False) -> Iterator[None]:
    """Interrupts a sleep or a long calculation too, but only where the system has timers."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def interrupt(*_: Any) -> None:
        raise OutOfTime

    clock = signal.ITIMER_VIRTUAL if of_cpu else signal.ITIMER_REAL
    previous = signal.signal(alarm := signal.SIGVTALRM if of_cpu else signal.SIGALRM, interrupt)
    signal.setitimer(clock, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(clock, 0)
        signal.signal(alarm, previous)


def _progress(frame: FrameType, line: int) -> str:
    """If this line is in a `while`: the values of all that its cell tests, or counts with `for`."""
    with contextlib.suppress(SyntaxError, RuntimeError):  # a dict may grow while it is shown
        nodes: Any = [*ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename))))]
        if any(type(n) is ast.While and n.lineno <= line <= (n.end_lineno or 0) for n in nodes):
            heads = [n.target if type(n) is ast.For else n.test for n in nodes if type(n) in BLOCKS]
            names = names_within(ast.Tuple(heads))
            return repr([show(frame.f_locals.get(name)) for name in names])
    return ""


@contextlib.contextmanager
def loop_watchdog(namespace: dict[str, Any], seconds: float = 15) -> Iterator[None]:
    """A thread interrupts this block on any system, and early if a loop in the notebook is stuck.

    A loop is stuck if all the variables that steer it have the values that they had a while ago.
    So slow code that makes progress, such as a training loop, gets all of its seconds.
    """
    thread, start, has_ended = threading.get_ident(), time.monotonic(), threading.Event()
    first_seen: dict[tuple[FrameType, str], float] = {}

    def watch() -> None:
        while not has_ended.wait(0.1):
            now, stack = time.monotonic(), traceback.walk_stack(sys._current_frames()[thread])
            since = [
                first_seen.setdefault((frame, progress), now)
                for frame, line in stack
                if frame.f_globals is namespace and (progress := _progress(frame, line or 0))
            ]
            if now - min(since, default=now) > STUCK_SECONDS or now - start > seconds:
                error = ctypes.py_object(OutOfTime)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)

    threading.Thread(target=watch, daemon=True).start()
    try:
        with timeout(seconds):
            yield
    finally:
        has_ended.set()
