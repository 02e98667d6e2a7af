"""Whose failure it is: the instructor's, the grader's own, or the student's."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help imports this module, and must not wait for NumPy
    from qcourse.runtime.diagnosis import Diagnosis


class CourseError(Exception):
    """Something that the instructor must put right. The message says what."""


class GraderFault(BaseException):
    """The grader itself failed. Not an Exception, so no test can take it for a wrong answer."""


class Stopped(Exception):
    """The student's function broke a limit, ended its process, or raised an error in it."""

    def __init__(self, diagnosis: "Diagnosis") -> None:
        super().__init__(diagnosis.example)
        self.diagnosis = diagnosis


def raise_all(problems: list[str]) -> None:
    """Raises one CourseError for all of these, so that they can be mended in one go."""
    if problems[1:]:
        raise CourseError("\n- ".join([f"There are {len(problems)} problems.", *problems]))
    if problems:
        raise CourseError(problems[0])


@contextlib.contextmanager
def naming(assignment: str, title: str) -> Iterator[None]:
    """Says in which notebook a CourseError arose."""
    try:
        yield
    except CourseError as error:
        raise CourseError(f"In source/{assignment}/{title}.ipynb: {error}") from None
