"""Grade each student on the variant that is drawn from the id which they typed.

A variant is the master with that id typed into it, so its tests and its solution follow by
themselves. Whether the id is the student's own is for `records` to say, which knows the class.
"""

import ast
import contextlib
import re
from dataclasses import replace

from qcourse import source
from qcourse.grading.document import Cell
from qcourse.grading.model import WAITS, AutoMark, Master
from qcourse.grading.needs_review import BY_HAND
from qcourse.grading.solution import Solution
from qcourse.grading.trial import try_solution
from qcourse.names import steps_of
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis
from qcourse.runtime.probes import RESULT, call
from qcourse.source import STUDENT_ID, Test

ID_LINE = re.compile(rf"""(?m)^{STUDENT_ID} *= *(?:"([^"\\\n]*)"|'([^'\\\n]*)'|([1-9]\d*)\b)""")
LONGEST_ID = 200
ASK = f"Have it mended and handed in again, {BY_HAND}"
NO_ID = Diagnosis(WAITS, f"no single id is typed into `{STUDENT_ID}`", ASK)
OTHER_TERM = Diagnosis(
    WAITS,
    "its data is not drawn as in this term's handout",
    f"It may be another term's notebook, or c.QCourse.term changed after it was handed out. {ASK}",
)
UNFAIR = Diagnosis(
    WAITS, "the instructor's solution fails on this variant too", f"Mend the solution, {BY_HAND}"
)


def plain_id(student_id: str) -> str:
    return "".join(student_id.casefold().split())


def typed_id(cells: list[Cell]) -> str:
    """Empty unless the notebook sets just one."""
    code = "\n".join(cell.source for cell in cells if cell.kind == "code")
    typed = {plain_id(text): text for text in map("".join, ID_LINE.findall(code)) if text.strip()}
    return typed.popitem()[1][:LONGEST_ID] if len(typed) == 1 else ""


def variant(master: Master, student_id: str) -> Master:
    def typed_in(code: str) -> str:
        return ID_LINE.sub(lambda _: f"{STUDENT_ID} = {student_id!r}", code)

    cells = [cell | {"source": typed_in(cell["source"])} for cell in master.notebook["cells"]]
    notebook, solution = master.notebook | {"cells": cells}, [*map(typed_in, master.solution)]
    return replace(master, notebook=notebook, solution=solution, variant_of=master)


def variant_for(master: Master, cells: list[Cell]) -> Master:
    """The one that a student's notebook is graded on."""
    return variant(master, typed_id(cells)) if master.has_variants else master


def _draws_as_given(master: Master, cells: list[Cell]) -> bool:
    """Whether the assignments that read the id, and so hold the term, are as they were given."""

    def bare(code: str) -> str:
        return re.sub(r"""[\s'"]""", "", code)

    own = bare("".join(cell.source for cell in cells))
    steps = (step for code, test in master.handout.cells if not test for step in steps_of(code))
    draws = (node for node, _, reads in steps if STUDENT_ID in reads and type(node) is ast.Assign)
    return all(bare(ast.unparse(node)) in own for node in draws)


def unsure_marks(own: Master, cells: list[Cell], marks: dict[str, AutoMark]) -> dict[str, AutoMark]:
    """Marks to replace those of this variant that may not be what the work deserves."""
    tests = [test for test in own.tests if test.has_variants]
    if tests and not (typed_id(cells) and _draws_as_given(own, cells)):
        return {test.id: AutoMark(None, OTHER_TERM if typed_id(cells) else NO_ID) for test in tests}
    lost = [test for test in tests if marks[test.id].diagnosis not in (None, NOT_WRITTEN)]
    return {test.id: AutoMark(None, UNFAIR) for test in failed_on(own, lost)}


def failed_on(own: Master, tests: list[Test]) -> list[Test]:
    """Those of these tests that the solution fails on this variant."""
    return try_solution(own, tests).short() if tests else []


def with_values(own: Master, texts: dict[str, str]) -> dict[str, str]:
    """The texts, with each `{{value: ...}}` as it comes out in this variant's solution."""
    with contextlib.closing(Solution(own, "reference")) as solution:

        def value(field: re.Match[str]) -> str:
            (reading,) = solution.ask("observe", "", call, [f"f'''{{{field[1]}}}'''"])
            return reading.get(RESULT, f"({reading.get('error')}: {reading.get('detail')})")

        return {name: source.VALUE.sub(value, text) for name, text in texts.items()}
