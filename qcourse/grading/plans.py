"""The two ways in which a notebook is run: as a kernel would, and forgiving its untidiness."""

import re
import textwrap
from dataclasses import replace

from qcourse.grading.document import Cell
from qcourse.grading.model import Master
from qcourse.lexing import HELPERS, blocks, telling_lines
from qcourse.sandbox.policy import SET_UP, Plan

NOT_PYTHON = re.compile(r"\s*+%%(?!time\b|capture\b|prun\b)")
LOOKS_LIKE_CODE = re.compile(r"def \w+\(|class \w|@\w|import \w|from \S+ import |\w+ = ")
INDENTED = re.compile(r"\n*+[ \t]++(?!def |class |import |from |@)\S")


def without_helpers(source: str) -> str:
    return HELPERS.sub(rf"\2 = {SET_UP}()", source)


def as_a_kernel_would(cells: list[Cell], files: dict[str, bytes]) -> Plan:
    code = [cell.source for cell in cells if cell.kind == "code"]
    found = next(filter(None, map(HELPERS.search, code)), None)
    set_up = (found[1], found[3]) if found else ("", "")
    return Plan([without_helpers(source) for source in code], set_up, files)


def of_solution(master: Master, needed: set[str]) -> Plan:
    cells = [Cell("code", source) for source in (master.set_up, *master.solution)]
    plan = as_a_kernel_would(cells, master.some_files(master.trial.for_tests))
    return replace(plan, forgiving=True, is_trusted=True, needed=needed)


def forgiving(master: Master, cells: list[Cell], plain: Plan) -> Plan:
    """Deleted given code and code in markdown come first, so that the code cells overrule them."""
    kept = set(plain.cells)
    given = [cell for cell, tests in master.handout.cells if not tests and cell not in kept]
    examples = telling_lines((cell["source"] for cell in master.notebook["cells"]), 1)
    spare = [
        block
        for cell in cells
        if cell.kind != "code" or NOT_PYTHON.match(cell.source)
        for part in re.split(r"(?m)^[ \t]*+```.*$", cell.source)
        for block in blocks(textwrap.dedent(part).strip("\n"))
        if LOOKS_LIKE_CODE.match(block) and not telling_lines([block], 1) <= examples
    ]
    whole, function = [], ""
    for source in plain.cells:
        if function and INDENTED.match(source):  # a function that was split over cells
            whole.append(function := f"{function}\n{source}")
        else:
            last = blocks(source)[-1]
            function = last if last.startswith(("def ", "@")) else ""
            whole.append(source)
    if not any(plain.set_up):
        own = as_a_kernel_would([Cell("code", master.set_up)], {})
        plain, given = replace(plain, set_up=own.set_up), [*own.cells, *given]
    return replace(plain, cells=[*given, *spare, *whole], forgiving=True)
