"""One student's files in `autograded/` and `feedback/`."""

import functools
from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.grading.model import Autograded, Master
from qcourse.grading.rebuild import not_graded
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
        # Format 1 left this from when new work replaced graded work until the gradebook knew.
        self.resubmitted = self.autograded / ".resubmitted"
        self._result = self.autograded / "result.json"
        self._known: tuple[int, Autograded] | None = None  # the file's time, and what it held

    @functools.cached_property
    def attempts(self) -> Attempts:
        return Attempts(*self._place)

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the paths and the attempts, and no course."""
        return vars(self) | {"attempts": self.attempts, "_place": None, "_known": None}

    def result(self) -> Autograded | None:
        try:
            time = self._result.stat().st_ctime_ns
            if not self._known or self._known[0] != time:
                self._known = time, Autograded.from_json(self._result.read_bytes())
            return self._known[1]
        except (FileNotFoundError, ValueError):
            return None

    def notebooks(self, master: Master) -> list[Path]:
        """The graded notebooks, which Formgrader shows."""
        return [self.autograded / f"{notebook.title}.ipynb" for notebook in master.notebooks]

    def save(self, master: Master, result: Autograded, notebooks: list[bytes] | None) -> None:
        """The result is removed first and written last, so half a save looks like none."""
        # A result lacks the digest of its submission only if its worker failed.
        result.submission, result.grader = (
            result.submission or self.attempts.digest(),
            master.grader,
        )
        notebooks = notebooks or [not_graded(notebook, result) for notebook in master.notebooks]
        self._result.unlink(missing_ok=True)
        for path, notebook in zip(self.notebooks(master), notebooks, strict=True):
            write_whole(path, notebook)
        copy_stamps(self.attempts.folder, self.autograded)
        write_whole(self._result, result.to_json())
        self._known = self._result.stat().st_ctime_ns, result


def store_of(course: Course, assignment: str, student: str) -> Store:
    """The same one for a whole run, so that no file is read twice."""
    if (assignment, student) not in course.stores:
        course.stores[assignment, student] = Store(course, assignment, student)
    return course.stores[assignment, student]
