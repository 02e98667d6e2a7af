"""What a worker process does for one student. `pipeline` hands these out."""

from qcourse.grading.grade import grade
from qcourse.grading.model import Autograded, Files, Master
from qcourse.records.attempts import digest
from qcourse.records.store import Store


def files_of(store: Store) -> Files | None:
    """None if one of them cannot be read, which the student's scorecard reports."""
    try:
        return store.attempts.files()
    except OSError:
        return None


def grade_files(master: Master, files: Files) -> tuple[Autograded, list[bytes] | None]:
    """On a cluster, whose workers have no course folder."""
    result, notebooks = grade(master, files)
    result.submission = digest(files)
    return result, notebooks


def grade_and_save(master: Master, store: Store) -> None:
    """On this machine. No file then passes through the main process."""
    if (files := files_of(store)) is not None:
        store.save(master, *grade_files(master, files))
