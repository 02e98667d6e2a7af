"""One student's files in `autograded/` and `feedback/`."""

import functools
from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.grading.model import Autograded
from qcourse.records.attempts import SECRET, TIMESTAMP, Attempts


def copy_stamps(origin: Path, folder: Path) -> None:
    """By these two files nbgrader knows which attempt was graded, and whose feedback is whose."""
    for name in TIMESTAMP, SECRET:
        source, target = origin / name, folder / name
        if not source.is_file() or source.is_symlink():
            continue
        if not target.exists() or target.read_bytes() != source.read_bytes():
            write_whole(target, source.read_bytes())


class Store:
    def __init__(self, course: Course, assignment: str, student: str) -> None:
        self.student, self._place = student, (course, assignment, student)
        self.autograded = course.folder("autograded", student, assignment)
        self.feedback = course.folder("feedback", student, assignment) / f"{assignment}.html"
        self.notebook = self.autograded / f"{assignment}.ipynb"
        # Format 1 left this from when new work replaced graded work until the gradebook knew.
        self.resubmitted = self.autograded / ".resubmitted"
        self._result = self.autograded / "result.json"

    @functools.cached_property
    def attempts(self) -> Attempts:
        return Attempts(*self._place)

    def result(self) -> Autograded | None:
        try:
            return Autograded.from_json(self._result.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def save(self, result: Autograded, notebook: bytes) -> None:
        """The result is removed first and written last, so half a save looks like none."""
        self._result.unlink(missing_ok=True)
        write_whole(self.notebook, notebook)
        copy_stamps(self.attempts.folder, self.autograded)
        write_whole(self._result, result.to_json())
