"""From a submission's bytes to its result."""

import sys
from pathlib import PurePosixPath

from qcourse.errors import CourseError, GraderFault
from qcourse.grading.document import Cell, Unreadable
from qcourse.grading.judge import judge
from qcourse.grading.layout import lay_out
from qcourse.grading.model import GRADED, GRADER_ERROR, Files, Master, Result, Verdict, kit_digest
from qcourse.grading.program import Program
from qcourse.grading.rebuild import rebuild
from qcourse.grading.remote import forget_sandboxes, libraries_of, sandbox
from qcourse.grading.submission import choose, given_code
from qcourse.kit.checks import missing_library

_proven: set[str] = set()


def grade(master: Master, files: Files) -> tuple[Result, bytes | None]:
    """The result, and the notebook for Formgrader if the work could be graded.

    Raises CourseError if no submission at all can be graded here.
    """
    if master.kit != kit_digest():
        raise CourseError(
            "A worker has another version of qcourse. Install this one on all of them."
        )
    try:
        return _graded(master, files)
    except Unreadable as problem:
        return Result(problem.status, [str(problem)]), None
    except CourseError:
        forget_sandboxes()
        raise
    except (GraderFault, Exception) as error:
        forget_sandboxes()
        return fault(error), None


def _graded(master: Master, files: Files) -> tuple[Result, bytes]:
    submission = choose(master, files)
    prove_tests(master)
    verdicts = judge(master, submission.program)
    layout = lay_out(master, submission)
    handed_in = [PurePosixPath(name).name.lower() for name in submission.pictures]
    result = Result(GRADED, submission.notes, verdicts, unplaced=layout.unplaced, seed=master.seed)
    result.code = {name: _code(master, submission.program, name) for name in master.functions}
    result.notes += _lacking(master, submission.program, verdicts)
    for question in master.questions:
        answer = "\n\n".join(layout.answers.get(question.index, []))
        if answer or layout.unplaced or question.index not in layout.untouched or question.is_task:
            result.written[question.id] = answer
    for wanted in master.settings.get("hand_in", []):
        if not any(PurePosixPath(wanted).stem in name for name in handed_in):
            result.missing.append(wanted)
    return result, rebuild(master, layout, verdicts, submission.pictures)


def fault(error: BaseException) -> Result:
    return Result(GRADER_ERROR, [f"The grader failed, and the next run tries again: {error!r}"])


def _lacking(master: Master, program: Program, verdicts: dict[str, Verdict]) -> list[str]:
    """Colab has libraries that the grader may not. Marks lost to that are for a person to see."""
    lost = [test.function for test in master.tests if verdicts[test.id].finding]
    imports = {
        name
        for statement in program.needed_by(lost, master.exercises)
        for name in statement.imports - {"", "google"}
        if statement in program.cell_of
    }
    own = imports.difference(*map(libraries_of, master.functions))
    return [
        f"A failing answer imports {name}, which the grader lacks: install it and use --force."
        for name in sorted(own)[:20]
        if name not in sys.modules and missing_library([name])
    ]


def _code(master: Master, program: Program, name: str) -> str:
    """The student's own part of what was run for a function."""
    given = {statement.code for statement in program.given}
    others = set(master.functions) - {name}
    run = program.needed_by([name], master.exercises, provided=others)
    own = [s for s in run if s.code not in given and "_helpers" not in s.binds | s.reads]
    last = program.definition(name)
    own += [last] if last and last.kind == "broken" else []
    return "\n\n".join(dict.fromkeys(statement.text for statement in own))


def judge_code(master: Master, cells: list[str]) -> dict[str, Verdict]:
    return judge(master, Program([Cell("code", source) for source in cells], given_code(master)))


def prove_tests(master: Master) -> None:
    """Before a process marks anyone, the instructor's own solution must earn full marks in it."""
    if master.digest in _proven:
        return
    groups = {tuple(libraries_of(name)) for name in master.functions}
    try:
        for box in [sandbox(master, set(g)) for g in groups if not missing_library(list(g))]:
            box.wait()  # only now, so that they warm up side by side
        verdicts = judge_code(master, master.solution)
    except GraderFault as error:
        raise CourseError(f"The tests of {master.name} cannot be run: {error}.") from None
    for test in master.tests:
        verdict = verdicts[test.id]
        if verdict.points not in (None, test.points):
            why = f": {verdict.finding.example}" if verdict.finding else ""
            raise CourseError(
                f"In source/{master.name}, the solution earns {verdict.points:g} of the "
                f"{test.points:g} points of {test.id}{why}. Mend it, the test or the points."
            )
    _proven.add(master.digest)
