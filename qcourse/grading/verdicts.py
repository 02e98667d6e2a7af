"""Turn the verdict of a test that ran beside the answer into points and words.

The words come from the grader's own copy of the test, and never quote its hidden code.
"""

import ast
import builtins
import contextlib
import functools
from typing import Any

from qcourse.grading.model import WAITS, AutoMark, Master, Verdict
from qcourse.grading.needs_review import BY_HAND
from qcourse.names import inputs_of, parsed, steps_of
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis
from qcourse.source import Test, name_of

IN_EVERY_KERNEL = {*vars(builtins), "get_ipython", "display", "In", "Out", "self_check", "ready"}


def _is_points(value: float | bool | None) -> bool:
    return type(value) is float and value >= 0


def points_for(master: Master, test: Test, verdict: Verdict) -> float:
    """A last value means what the solution's does: points, a comparison that holds, or nothing.

    nbgrader would give full marks for False, for a NumPy 0.0, and for any text.
    """
    solution, value = master.trial.verdicts.get(test.id, Verdict()), verdict.value
    if verdict.error or (verdict.complained and not solution.complained):
        return 0.0
    if _is_points(solution.value):
        return min(round(value or 0.0, 6), test.points) if _is_points(value) else 0.0
    return test.points if solution.value is not True or value is True else 0.0


def solution_fails(master: Master, test: Test) -> bool:
    verdict = master.trial.verdicts.get(test.id)
    return verdict is not None and points_for(master, test, verdict) != test.points


def shown_parts(test: Test, parts: list[tuple[str, float, bool, str]]) -> list[dict[str, Any]]:
    """Each part is a label, a weight, whether it passed, and a note."""
    scale = test.points / (sum(weight for _, weight, _, _ in parts) or 1)
    return [
        {"label": label, "points": round(weight * scale, 2), "passed": passed, "note": note}
        for label, weight, passed, note in parts
    ]


@functools.lru_cache(maxsize=256)
def unknown_names(master: Master, test: Test) -> set[str]:
    """The names that a test reads and that nothing in the source notebook sets."""
    cells = *master.solution_cells, *(one.source for one in master.tests)
    known = {name for cell in cells for _, sets, _ in steps_of(cell) for name in sets}
    return set() if "*" in known else inputs_of(steps_of(test.source)) - known - IN_EVERY_KERNEL


def _statement_at(test: Test, line: int) -> ast.stmt | None:
    """The innermost one."""
    nodes = (node for node in ast.walk(parsed(test.source)) if isinstance(node, ast.stmt))
    around = [node for node in nodes if node.lineno <= line <= (node.end_lineno or 0)]
    return around[-1] if around else None


def _message_at(test: Test, line: int) -> str:
    """What the instructor wrote for this assertion, with a gap for any value in it."""
    node = _statement_at(test, line)
    message = node.msg if isinstance(node, ast.Assert) else None
    pieces = message.values if isinstance(message, ast.JoinedStr) else [message]
    texts = [str(piece.value) if isinstance(piece, ast.Constant) else "…" for piece in pieces]
    return "".join(texts).strip() if texts != ["…"] else ""


def _diagnosis(master: Master, test: Test, verdict: Verdict) -> Diagnosis:
    cells = (cell for cell in master.notebook["cells"] if name_of(cell) == test.id)
    handed_out, node = next(cells)["source"], _statement_at(test, verdict.line)
    code = (node and ast.get_source_segment(test.source, node)) or ""
    quoted = f"`{' '.join(code.split())[:200]}`"
    check = quoted if code and code in handed_out else f"the hidden check on line {verdict.line}"
    if verdict.error == "NotImplementedError":
        return NOT_WRITTEN
    if solution_fails(master, test):
        remedy = f"`qcourse build {master.name}` says why. Mend the test and grade again, {BY_HAND}"
        return Diagnosis(WAITS, "the instructor's own solution fails this test too", remedy)
    if verdict.lacked:
        cause = "it needs a library, a file or a program that the grader lacks"
        return Diagnosis(WAITS, cause, f"Supply that and grade again with --force, {BY_HAND}")
    if verdict.own_line:
        example = f"in {check}, it raised {verdict.error}"
        return Diagnosis(f"raises {verdict.error}", example, "", verdict.own_line)
    if verdict.error == "NameError" and any(name in code for name in unknown_names(master, test)):
        remedy = (
            f"Line {verdict.line} of {test.id} uses a name that nothing sets. Mend it, {BY_HAND}"
        )
        return Diagnosis(WAITS, "the test itself has an error", remedy)
    why = _message_at(test, verdict.line)
    with contextlib.suppress(SyntaxError):
        why = why or ast.get_docstring(parsed(handed_out)) or ""
    if verdict.error == "AssertionError":
        return Diagnosis("fails a test", f"{check} does not hold", why)
    if verdict.error:
        return Diagnosis("fails a test", f"{check} stopped with {verdict.error}", why)
    label, line = next(
        ((label, line) for label, _, passed, line in verdict.parts if not passed), ("", 0)
    )
    if label:
        return Diagnosis(
            f"fails on {label}", _message_at(test, line) or f"it fails on {label}", why
        )
    return Diagnosis("fails a test", "the test did not give all of its points", why)


def mark_of(master: Master, test: Test, verdict: Verdict) -> AutoMark:
    points, solution = points_for(master, test, verdict), master.trial.verdicts[test.id]
    parts = [(*part[:3], _message_at(test, part[3])) for part in verdict.parts]
    if points == test.points and (solution.error or not verdict.error):  # it may be worth 0
        return AutoMark(points, None, shown_parts(test, parts))
    diagnosis = _diagnosis(master, test, verdict)
    return AutoMark(
        None if diagnosis.mistake == WAITS else points, diagnosis, shown_parts(test, parts)
    )
