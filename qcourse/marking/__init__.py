"""What hidden test cells import: `Marks`, and `cases` to generate inputs."""

from qcourse.marking import cases
from qcourse.marking.marks import Marks

__all__ = ["Marks", "cases"]
