"""For an appeal: every input on which a submission fails. No mark comes from this run."""

from qcourse.errors import CourseError, GraderFault
from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.document import Unreadable
from qcourse.grading.judge import IS_APPEAL
from qcourse.grading.model import Files, Master
from qcourse.grading.submission import choose
from qcourse.grading.trial import tried
from qcourse.grading.variants import variant_for
from qcourse.marking.bench import Failing


def failing_inputs(master: Master, files: Files) -> dict[str, list[Failing]]:
    """By test. Empty for work that cannot be graded, as grading it will explain."""
    token, failing = IS_APPEAL.set(True), {}
    try:
        chosen = choose(master, files)
        for notebook in (notebook for notebook in master.notebooks if notebook.title in chosen):
            submission = chosen[notebook.title]
            own = variant_for(tried(notebook), submission.cells)
            marks = NotebookMarks(own, submission.cells, submission.beside).marks
            for test, auto in marks.items():
                failing[master.qualified(notebook.title, test)] = auto.failing
    except Unreadable:
        return {}
    except GraderFault as fault:
        raise CourseError(f"The grader failed, so nothing was graded again: {fault}.") from None
    finally:
        IS_APPEAL.reset(token)
    return failing
