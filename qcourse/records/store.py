"""One student's files in `submitted/` and `autograded/`."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from nbgrader.utils import parse_utc

from qcourse import archives
from qcourse.course import Course, write_whole
from qcourse.grading.model import Files, Result

TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"  # nbgrader's own files


@dataclass
class Receipt:
    """What a download said of a submission. It lies outside the folder that a student controls."""

    system: str = ""
    name: str = ""
    lms_id: str = ""
    late: bool = False
    order: float = 0  # rises from one attempt to the next; 0 where that is not known
    refused: list[str] = field(default_factory=list)  # files past the size limits
    notes: list[str] = field(default_factory=list)


def read_files(entries: Iterable[archives.Entry]) -> Files:
    return archives.Allowance().read(archives.notebooks_first(e for e in entries if not e.unsafe))


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name, data in sorted(files.items()):
        total.update(repr((name, data and hashlib.sha256(data).digest())).encode())
    return total.hexdigest()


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
        self.student = student
        self.submitted = course.folder("submitted", student, assignment)
        self.autograded = course.folder("autograded", student, assignment)
        self.feedback = course.folder("feedback", student, assignment) / f"{assignment}.html"
        self.notebook = self.autograded / f"{assignment}.ipynb"
        # Exists from when new work replaces graded work until the gradebook has heard of it.
        self.resubmitted = self.autograded / ".resubmitted"
        self._result = self.autograded / "result.json"
        self._receipt = self.submitted.with_name(f".{self.submitted.name}.json")

    def files(self) -> Files:
        entries = (
            e for e in archives.in_folder(self.submitted) if e.name not in (TIMESTAMP, SECRET)
        )
        return read_files(entries) | dict.fromkeys(self.receipt().refused)

    def timestamp(self) -> datetime | None:
        """Raises ValueError if the file holds no time."""
        path = self.submitted / TIMESTAMP
        text = path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""
        return parse_utc(text) if text else None

    def receipt(self) -> Receipt:
        return (
            Receipt(**json.loads(self._receipt.read_bytes()))
            if self._receipt.exists()
            else Receipt()
        )

    def hand_in(self, files: Files, receipt: Receipt) -> bool:
        """Makes these the submitted files, setting earlier ones aside. False if they are."""
        kept = {name: data for name, data in files.items() if data is not None}
        current = read_files(archives.in_folder(self.submitted))
        if is_new := current != kept or not self.submitted.exists():
            incoming = self.submitted.with_name(".incoming")
            shutil.rmtree(incoming, ignore_errors=True)
            incoming.mkdir(parents=True)
            for name, data in kept.items():
                (incoming / name).parent.mkdir(parents=True, exist_ok=True)
                (incoming / name).write_bytes(data)
            if self.submitted.exists():
                aside = self.submitted.with_name(".earlier")
                aside.mkdir(exist_ok=True)
                self.submitted.rename(aside / f"{self.submitted.name}-{time.time_ns()}")
            incoming.rename(self.submitted)
        if receipt != self.receipt():
            write_whole(self._receipt, json.dumps(asdict(receipt)).encode())
        return is_new

    def result(self) -> Result | None:
        try:
            return Result.from_json(self._result.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def save(self, result: Result, notebook: bytes | None) -> None:
        """The result is removed first and written last, so half a save looks like none."""
        if (before := self.result()) and before.submission != result.submission:
            self.resubmitted.touch()
        self._result.unlink(missing_ok=True)
        self.notebook.unlink(missing_ok=True)
        if notebook:
            write_whole(self.notebook, notebook)
        copy_stamps(self.submitted, self.autograded)
        write_whole(self._result, result.to_json())
