"""What hidden test cells import. docs/authoring.md shows how."""

from qcourse.marking.exercise import Mistake
from qcourse.marking.in_kernel import find_course
from qcourse.marking.marks import Marks
from qcourse.runtime.readings import any_of, each, shares

__all__ = ["Marks", "Mistake", "any_of", "each", "shares"]

find_course()
