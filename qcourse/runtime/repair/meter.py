"""Count the work that edited code does. Limits are counts, so that a search repeats exactly."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

FILE = "<edited>"
MOST_ITEMS = 5_000  # in a variable, or bits in a number


class Runaway(BaseException):
    pass


def _is_huge(value: Any) -> bool:
    if type(value) is int:
        return value.bit_length() > MOST_ITEMS
    if type(value) is np.ndarray:
        return value.size > 20 * MOST_ITEMS
    return type(value) in (list, tuple, str) and len(value) > MOST_ITEMS


class Meter:
    """Of one run on one case. A line of the code counts 1, and a call of a library 2."""

    def __init__(self) -> None:
        self.work = self.lines = self.last_line = 0  # `lines` are those of the latest call
        self.work_until: dict[int, int] = {}  # each line was first finished
        self.crash_line = 0

    @contextlib.contextmanager
    def counting(self, most_lines: int) -> Iterator[None]:
        def on_line(frame: FrameType, *_: Any) -> Any:
            self.work_until.setdefault(self.last_line, self.work)
            self.lines, self.work, self.last_line = self.lines + 1, self.work + 1, frame.f_lineno
            is_due = self.lines > 8 and not self.lines % 8
            if is_due and (self.lines > most_lines or any(map(_is_huge, frame.f_locals.values()))):
                self.work += self.lines
                raise Runaway
            return on_line

        def on_call(frame: FrameType, *_: Any) -> Any:
            self.work += 2
            if frame.f_code.co_filename != FILE:
                return None
            if not frame.f_back or frame.f_back.f_code.co_filename != FILE:
                self.lines = 0
            return on_line

        previous = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(previous)

    def on_error(self, error: BaseException) -> dict[str, Any]:
        """The number of the line tells how far the code got."""
        step = error.__traceback__
        while step:
            if step.tb_frame.f_code.co_filename == FILE:
                self.crash_line = step.tb_lineno
            step = step.tb_next
        return {"error": type(error).__name__, "line": str(self.crash_line)}
