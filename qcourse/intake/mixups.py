"""Refuse a download in which several people's notebooks would pass for one student's."""

import contextlib
import itertools
import re
from collections.abc import Collection

from qcourse import archives
from qcourse.errors import CourseError
from qcourse.grading.document import Unreadable
from qcourse.grading.model import Master
from qcourse.grading.submission import choose
from qcourse.intake.layouts import WORK, Claim
from qcourse.records.attempts import read_files
from qcourse.records.spelling import words

# What one person adds to a name to tell their own versions apart.
VERSIONS = re.compile(
    r"(?:copy|draft|final|first|second|one|two|old|new|latest|backup|checkpoint|untitled|version"
    r"|attempt|try|work|solution|solved|submission|submit|answer|blank|original|template|notebook"
    r"|lab|assignment|homework|hw|edited|updated|fixed|of|my|v|的副本)s?\d*|\d"
)
ADVICE = "Nothing was loaded. Give each student a file or a folder of their own name"


def _attempted(master: Master, claim: Claim) -> Collection[str]:
    """The titles of the assignment's notebooks that this one file is an attempt at."""
    with contextlib.suppress(Unreadable, *archives.DAMAGED):
        return choose(master, read_files([claim.entry])).keys()
    return ()


def _whose(claim: Claim, assignment: str) -> str:
    """What is left of a file's path without the assignment, the student and any version."""
    path = WORK.sub("", "/".join(claim.parts)).casefold()
    path = re.sub(r"[\W_]*".join(map(re.escape, "".join(words(assignment)))), " ", path)
    known = words(claim.student)
    return " ".join(w for w in words(path) if w not in known and not VERSIONS.fullmatch(w))


def refuse_mixups(
    by_student: dict[str, list[Claim]],
    master: Master,
    is_zip: bool,
    is_plain: bool,
) -> None:
    """For downloads whose names are the students' own choice."""
    assignment = master.name
    notebooks = {
        student: [claim for claim in claims if re.search(r"\.ipynb", claim.parts[-1], re.I)]
        for student, claims in by_student.items()
    }
    titles = [notebook.title for notebook in master.notebooks]
    for (student, own), title in itertools.product(notebooks.items(), titles):
        own = [claim for claim in own if own[1:] and title in _attempted(master, claim)] or own[:1]
        is_loose = is_plain and bool(own) and len(own[0].entry.parts) == 1
        names = ", ".join(claim.entry.name for claim in own[:3])
        if any(claim.entry.parts[1:2] == (assignment,) for claim in own):
            continue  # nbgrader's own layout says whose they are
        if (
            is_loose
            and len(notebooks) > 1
            and words(student)
            and not all(_names_a_person(student, name) for name in (assignment, *titles))
        ):
            raise CourseError(f"Nothing says whose {names} is. {ADVICE}.")
        people = {_whose(claim, title) for claim in own} - {""}
        is_a_class = is_plain and len(notebooks) == 1 and len(own) > (1 if is_zip else 2)
        if len(people) > 1 or (len(own) > 1 and is_loose) or is_a_class:
            raise CourseError(
                f"{names} may be the work of different people. {ADVICE}. If they are one "
                f"student's, keep one, or put them in {student}/{assignment}/."
            )


def _names_a_person(student: str, assignment: str) -> bool:
    """False for a file that is named only for the assignment, as most are in Google Classroom."""
    letters = "".join(word for word in words(student) if not VERSIONS.fullmatch(word))
    return letters != "".join(words(assignment)) and not student.startswith("Untitled")
