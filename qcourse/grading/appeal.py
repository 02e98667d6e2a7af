"""For an appeal: every input on which a submission fails. No mark comes from this run."""

from qcourse.grading.grade import prove_tests
from qcourse.grading.judge import IS_APPEAL
from qcourse.grading.model import Files, Master
from qcourse.grading.submission import choose
from qcourse.grading.tries import Tries
from qcourse.marking.marks import Failing


def failing_inputs(master: Master, files: Files) -> dict[str, list[Failing]]:
    """By test."""
    submission = choose(master, files)
    prove_tests(master)
    token = IS_APPEAL.set(True)
    try:
        tries = Tries(master, submission.cells, submission.beside).run()
    finally:
        IS_APPEAL.reset(token)
    return {test: auto.failing for test, auto in tries.auto_marks.items()}
