"""What a test cell runs against. The grader supplies one kind, and an ordinary kernel another."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from qcourse.runtime.diagnosis import Diagnosis, Examples
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading
from qcourse.source import Definition

T = TypeVar("T")
MOST_REMEMBERED = 2000


class Failing(NamedTuple):
    """One failure, as an appeal lists it."""

    part: str
    what: str
    given: str = ""  # the input, which `what` may cut short


class Answer(ABC):
    """A student's function, class or variable."""

    name: str
    stopped: Diagnosis | None = None  # why it cannot be tried any more

    @abstractmethod
    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        """Raises Stopped if it breaks a limit."""


class Bench(ABC):
    definitions: dict[str, Definition]
    points: float | None  # of the cell, if they are known
    seed: int
    visible: list[str]  # the assertions of its self-check, as code
    memory: dict[Hashable, Any]  # what this cell has learned of the solution
    made: list[Any]  # the cell's Marks
    left_to_kernel: Collection[str] = ()  # the labels of the parts that cannot be judged here
    failing: list[Failing] | None = None  # in an appeal, a test lists each failure here and goes on
    part = ""  # the label of the part that is running

    @abstractmethod
    def answer(self, name: str, given: Any) -> Answer:
        """`given` is what the test cell has under that name, if it passed it."""

    @abstractmethod
    def observe_solution(
        self, name: str, probe: Function, cases: list[Case], mistake: str = ""
    ) -> list[Reading]:
        """With `mistake`, that code first defines the name anew."""

    def guard(self, answer: Answer) -> contextlib.AbstractContextManager[None]:
        """Surrounds each use of the answer."""
        return contextlib.nullcontext()

    def tell(self, name: str, examples: Callable[[], Examples], seen: Diagnosis) -> None:  # noqa: B027
        """Called for an answer that lost marks."""

    def close(self) -> None:  # noqa: B027
        """Ends whatever runs the solution."""

    def remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        if key not in self.memory:
            if len(self.memory) > MOST_REMEMBERED:  # inputs that differ every time
                self.memory.clear()
            self.memory[key] = work_out()
        return self.memory[key]


CURRENT: ContextVar[Bench | None] = ContextVar("bench", default=None)
