"""Mark a notebook by only what its handout shows: the visible tests and the self-checks' examples.

No hidden input enters any of these children, so all that they say can be shown before the due date.
"""

import ast
import functools
from dataclasses import replace

from qcourse import source
from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.model import AutoMark, Master
from qcourse.grading.submission import Submission
from qcourse.grading.trial import trial_of, try_solution
from qcourse.grading.variants import variant_for
from qcourse.names import free_names, needed_for, steps_of
from qcourse.source import Test

ON_THE_EXAMPLES = """
checked = {marks}
with checked.part(1, "the examples"):
    checked.agrees(checked.exercise.shown)
"""


def _visible_part(master: Master, test: Test, handed_out: str) -> Test:
    steps = [step for step in steps_of(test.source) if not source.is_self_check(step[0])]
    calls = (part for node, _, _ in steps for part in ast.walk(node) if isinstance(part, ast.Call))
    declared = [call for call in calls if ast.unparse(call.func) == "Marks"]
    if not (declared and master.set_up):
        return replace(test, source=handed_out, needs_kernel=True)
    options = needed_for(free_names(declared[0]), steps)[0]
    code = ast.unparse(ast.Module(options, [])) + ON_THE_EXAMPLES.format(
        marks=ast.unparse(declared[0])
    )
    checks = (
        ast.unparse(node) for node, _, _ in steps_of(handed_out) if source.is_self_check(node)
    )
    return replace(test, source="\n".join([*checks, code]), needs_kernel=False)


@functools.lru_cache(maxsize=16)
def _without_secrets(master: Master) -> tuple[Master, list[Test]]:
    """Also returns those of its tests that check something, and that the solution passes."""
    handout = {source.name_of(cell): cell["source"] for cell in master.notebook["cells"]}
    tests = [_visible_part(master, test, handout[test.id]) for test in master.tests]
    visible = trial_of(replace(master, tests=tests))[0]
    failed = try_solution(visible).short()
    checking = ("assert", "==", "Marks(")
    return visible, [
        t for t in tests if t not in failed and any(sign in t.source for sign in checking)
    ]


def self_checks(master: Master, submission: Submission) -> list[tuple[str, AutoMark]]:
    """Each visible test's exercise, and how it went."""
    visible, tests = _without_secrets(master)
    own = variant_for(visible, submission.cells)
    marks = NotebookMarks(own, submission.cells, submission.beside, tests, explains=True).marks
    return [(test.function, marks[test.id]) for test in tests]
