"""One student's files in `autograded/` and `feedback/`."""

from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.grading.model import Autograded, Master
from qcourse.grading.rebuild import not_graded
from qcourse.records.attempts import SECRET, TIMESTAMP, Attempts


def copy_stamps(origin: Path, folder: Path) -> None:
    """By these two files nbgrader knows which attempt was graded, and whose feedback is whose."""
    for source, target in ((origin / name, folder / name) for name in (TIMESTAMP, SECRET)):
        is_there = source.is_file() and not source.is_symlink()
        if is_there and not (target.exists() and target.read_bytes() == source.read_bytes()):
            write_whole(target, source.read_bytes())


class Store:
    def __init__(self, course: Course, assignment: str, student: str) -> None:
        self.student, self.attempts = student, Attempts(course, assignment, student)
        self.autograded = course.folder("autograded", student, assignment)
        self.feedback = course.folder("feedback", student, assignment) / f"{assignment}.html"
        self._result = self.autograded / "result.json"

    def result(self) -> Autograded | None:
        try:
            return Autograded.from_json(self._result.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def notebooks(self, master: Master) -> list[Path]:
        """The graded notebooks, which Formgrader shows."""
        return [self.autograded / f"{notebook.title}.ipynb" for notebook in master.notebooks]

    def save(self, master: Master, result: Autograded, notebooks: list[bytes] | None) -> None:
        """The result is removed first and written last, so half a save looks like none."""
        # A result lacks the digest of its submission only if its worker failed.
        result.submission = result.submission or self.attempts.digest()
        result.grader = master.grader
        notebooks = notebooks or [not_graded(notebook, result) for notebook in master.notebooks]
        self._result.unlink(missing_ok=True)
        for path, notebook in zip(self.notebooks(master), notebooks, strict=True):
            write_whole(path, notebook)
        copy_stamps(self.attempts.folder, self.autograded)
        write_whole(self._result, result.to_json())


def store_of(course: Course, assignment: str, student: str) -> Store:
    """The same one for a whole run, so that no file is read twice."""
    if (assignment, student) not in course.stores:
        course.stores[assignment, student] = Store(course, assignment, student)
    return course.stores[assignment, student]
