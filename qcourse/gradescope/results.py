"""What a student sees on Gradescope. All of it is plain text, and none of it is a repair.

A student can submit again and again, so until the due date they see only what their own self-checks
could have told them. Gradescope withholds the score while any test is hidden.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qcourse.grading.model import GRADED, GRADER_ERROR, Autograded, AutoMark, Master

Results = dict[str, Any]

HURRIED = (
    "Grading ran out of time, so it was done again with shorter time limits. "
    "Mend the functions that do not finish, and submit again."
)


def _results(score: float, lines: list[str], tests: list[Results]) -> Results:
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    shown = {"visibility": "visible", "stdout_visibility": "hidden"}
    return {"score": score, "output": "\n".join(lines), "tests": tests} | formats | shown


def _not_graded(*lines: str) -> Results:
    """Gradescope insists on a score."""
    return _results(0, ["Your work could not be graded, so this 0 is not a mark.", *lines], [])


UNFINISHED = _not_graded(
    "The grader ran out of time or memory. Look for loops that never end, and for very large "
    "files, then submit again. If it happens again, tell your instructor."
)
FAILED = _not_graded(
    "The grader itself failed. Submit again, and if it happens again, tell your instructor."
)


FROM_SOURCE = _not_graded(
    "It holds text that only your instructor's own notebook should, so they must look at it first."
)


def _explanation(auto: AutoMark) -> Iterator[str]:
    if not (diagnosis := auto.diagnosis):
        yield "✓ Right."
        return
    sign, example = "○" if auto.points is None else "✗", diagnosis.example
    yield f"{sign} {example[:1].upper()}{example[1:]}."
    if auto.points is None:  # `why` then speaks to the instructor
        yield "That need not be your mistake. Do without it, or ask your instructor for a mark."
        return
    yield diagnosis.why
    blocks = {"Look at": diagnosis.marked or diagnosis.line, "What your code did": diagnosis.trace}
    yield from (
        f"{title}:\n{textwrap.indent(text, '    ')}" for title, text in blocks.items() if text
    )
    yield "\n".join(
        f"{'✓' if part['passed'] else '✗'} {part['label']} ({part['points']:g})"
        for part in auto.parts
    )


def _test(name: str, points: float, auto: AutoMark) -> Results:
    entry = {
        "name": name,
        "status": "passed" if auto.points == points else "failed",
        "output": "\n\n".join(filter(None, _explanation(auto))),
        "output_format": "text",
        "visibility": "after_due_date",
    }
    return entry if auto.points is None else entry | {"score": auto.points, "max_score": points}


def _self_check(name: str, auto: AutoMark) -> Results:
    entry = _test(f"{name}: self-check", 0, replace(auto, parts=[]))
    verdict = (
        {"status": "failed"} if auto.diagnosis else {"status": "passed", "output": "✓ It passes."}
    )
    return (
        {key: entry[key] for key in ("name", "output", "output_format")}
        | verdict
        | {"visibility": "visible"}
    )


def results(master: Master, result: Autograded, self_checks: list[tuple[str, AutoMark]]) -> Results:
    if result.status == GRADER_ERROR:  # whose note could quote a test
        return FAILED
    if result.status != GRADED:
        return _not_graded(*result.notes, f"Submit your {master.name}.ipynb again.")
    if result.from_source:
        return FROM_SOURCE
    marked = [(test, result.auto_marks[test.id]) for test in master.tests]
    marked = [(test, auto) for test, auto in marked if not auto.is_left_out]
    lines = ["Self-checks show at once. Marks come from hidden tests, and show after the due date."]
    if by_hand := sum(question.points for question in master.questions):
        lines.append(f"The written answers, worth {by_hand:g} more, are marked by hand.")
    lines += [*(f"{name} was not handed in." for name in result.missing), *result.notes]
    tests = [_self_check(name, auto) for name, auto in self_checks if not auto.is_left_out]
    tests += [_test(test.function, test.points, auto) for test, auto in marked]
    return _results(round(sum(auto.points or 0 for _, auto in marked), 6), lines, tests)
