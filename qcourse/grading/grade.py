"""From a submission's bytes to its result."""

from pathlib import PurePosixPath

from qcourse.errors import CourseError, GraderFault
from qcourse.grading import variants
from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.document import Cell, Unreadable
from qcourse.grading.layout import lay_out
from qcourse.grading.model import (
    GRADED,
    GRADER_ERROR,
    Autograded,
    AutoMark,
    Files,
    Master,
    engine_digest,
)
from qcourse.grading.notebook_process import forget_sandboxes
from qcourse.grading.own_work import own_work
from qcourse.grading.prose import output_of, prose_in_files
from qcourse.grading.rebuild import rebuild
from qcourse.grading.submission import Submission, choose
from qcourse.grading.trial import prove_tests, tried
from qcourse.grading.tries import Tries

_masters: dict[str, Master] = {}  # by digest; what is remembered hangs on the first copy


def grade(master: Master, files: Files) -> tuple[Autograded, list[bytes] | None]:
    """The result, and the notebooks for Formgrader if the work could be graded.

    Raises CourseError if no submission at all can be graded here.
    """
    if master.engine != engine_digest():
        raise CourseError(
            "A worker has another version of qcourse. Install this one on all of them."
        )
    master = _masters.setdefault(master.digest, master)
    try:
        try:
            return _graded(master, files)
        except GraderFault as fault:
            forget_sandboxes()
            prove_tests(master)  # a test that is broken must not pass for bad luck
            return grader_failure(fault), None
    except Unreadable as problem:
        return Autograded(problem.status, [str(problem)]), None
    except CourseError:
        forget_sandboxes()
        raise
    except Exception as error:
        forget_sandboxes()
        return grader_failure(error), None


def _graded(master: Master, files: Files) -> tuple[Autograded, list[bytes]]:
    whole, rebuilt, chosen = Autograded(GRADED, seed=master.seed), [], choose(master, files)
    for notebook in master.notebooks:
        submission = chosen.get(notebook.title, Submission([], {}, {}, [], ""))
        result, graded = _graded_notebook(tried(notebook), submission)
        result.missing += [f"{notebook.title}.ipynb"] * (notebook.title not in chosen)
        rebuilt.append(graded)
        whole.from_source = whole.from_source or submission.from_source
        whole.student_id = whole.student_id or result.student_id
        for field in "notes", "unplaced", "missing":
            known = getattr(whole, field)
            known += [text for text in getattr(result, field) if text not in known]
        for field in "auto_marks", "code", "written", "outputs", "for_variant", "own_work":
            for name, value in getattr(result, field).items():
                getattr(whole, field)[master.qualified(notebook.title, name)] = value
    return whole, rebuilt


def _graded_notebook(master: Master, submission: Submission) -> tuple[Autograded, bytes]:
    student_id = variants.typed_id(submission.cells) if master.has_variants else ""
    own = variants.variant_for(master, submission.cells)
    marks = NotebookMarks(own, submission.cells, submission.beside, explains=True)
    prove_tests(master, marks.short())
    auto_marks = marks.marks | variants.unsure_marks(own, submission.cells, marks.marks)
    result = Autograded(GRADED, submission.notes, auto_marks, student_id=student_id)
    result.code = {name: marks.code.get(name, "") for name in master.functions}
    result.notes += _false_ticks(master, submission.cells, marks.tries)

    wanted = {name: PurePosixPath(name).stem.lower() for name in master.settings.get("hand_in", [])}
    pictures = {name: PurePosixPath(name).name.lower() for name in submission.pictures}
    result.missing = [
        n for n, stem in wanted.items() if not any(stem in p for p in pictures.values())
    ]
    unasked = {
        n: submission.pictures[n]
        for n, name in pictures.items()
        if n not in master.files and not any(stem in name for stem in wanted.values())
    }

    own_files = {n: data for n, data in submission.beside.items() if n not in master.files}
    layout = lay_out(master, submission.cells, submission.pictures)
    result.unplaced = [*layout.unplaced, *prose_in_files(own_files, unasked)]
    result.outputs = {
        master.notebook["cells"][index]["id"]: output_of(cells)
        for index, cells in sorted(layout.with_output.items())
        if cells
    }
    answers = {q.id: "\n\n".join(layout.answers.get(q.index, [])) for q in master.questions}
    wrote_anything = result.unplaced or any(answers.values())
    result.written = {q.id: answers[q.id] for q in master.questions if wrote_anything or q.is_task}
    asked = (q for q in master.questions if student_id and q.id in result.written)
    result.for_variant = variants.with_values(own, {q.id: q.for_variant for q in asked})
    result.own_work = own_work(master, submission.cells, layout)
    return result, rebuild(master, layout, result, submission.pictures)


def grader_failure(error: BaseException) -> Autograded:
    return Autograded(GRADER_ERROR, [f"The grader failed, and the next run tries again: {error!r}"])


def _false_ticks(master: Master, cells: list[Cell], tries: Tries) -> list[str]:
    ticked = {name for cell in cells for name in cell.ticks}
    return [
        f"The saved notebook shows ✓ for {test.function}, which fails the same examples here. "
        "It was changed after the check, or it relies on something that is not in the notebook."
        for test in master.tests
        if test.function in ticked and tries.fails_self_check(test)
    ]


def judge_code(master: Master, cells: list[str]) -> dict[str, AutoMark]:
    return NotebookMarks(tried(master), [Cell("code", source) for source in cells], {}).marks
