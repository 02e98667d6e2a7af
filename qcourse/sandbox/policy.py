"""What a student's code may use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """Each limit applies to one graded function of one student. See `qcourse.course.QCourse`."""

    call_seconds: float
    total_seconds: int
    idle_seconds: float
    memory_mb: int
    scratch_mb: int
    confine: bool
    secrets: tuple[str, ...]  # folders that stay closed even if they lie among the libraries
