"""Prove the tests: make small edits of each solution, and see which of them get through."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.explaining import is_judged_whole, run_in, tests_of
from qcourse.grading.judge import demands_of
from qcourse.grading.model import Master
from qcourse.grading.solution import Solution
from qcourse.marking.exercise import Exercise
from qcourse.runtime.definitions import definitions_in
from qcourse.runtime.diagnosis import failure
from qcourse.runtime.probes import Case, call
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.edits import edits_of

WORK = 1_000_000  # for each exercise, in lines run
MOST_COST = 2.7  # of an edit: only the usual slips are made
MOST_LINES = 5_000  # in one call
MOST_VARIED = 12  # inputs of which variations are tried


def _variations(value: Any, others: list[Any]) -> Iterator[Any]:
    """Values like this one. `others` are those that the tests give the same argument."""
    if type(value) in (int, float) and all(type(other) in (int, float) for other in others):
        nearby = (v for v in (value + 1, value - 1, 2 * value + 1) if v >= 0 or min(others) < 0)
        yield from (v for v in nearby if type(v) is int or max(others) > 1)  # a rate stays below 1
        yield from others[:3]
    elif isinstance(value, list | tuple | np.ndarray) and np.ndim(value[:1]) and len(value):
        places = list(range(len(value)))
        for order in places[:-1], [0, *places], [*places, places[-1]]:
            picked = [copy.deepcopy(value[place]) for place in order]
            if picked or any(len(other) == 0 for other in others):
                yield value[order] if isinstance(value, np.ndarray) else type(value)(picked)


def _go_together(calls: list[dict[str, Any]], one: str, other: str) -> bool:
    """Whether two arguments always have the same length, which is then likely to be demanded."""
    with contextlib.suppress(TypeError, KeyError):
        return all(len(case[one]) == len(case[other]) for case in calls)
    return False


def _varied(exercise: Exercise, cases: list[Case]) -> Iterator[tuple[Case, Reading]]:
    """Inputs that no test has, and that the solution can deal with."""
    calls = [case for case in cases if isinstance(case, dict)] if exercise.probe is call else []
    for case in calls[:: len(calls) // MOST_VARIED + 1]:
        for name, value in case.items():
            if any(_go_together(calls, name, other) for other in case if other != name):
                continue
            with contextlib.suppress(TypeError, ValueError):
                for other in _variations(value, [own[name] for own in calls if name in own]):
                    with contextlib.suppress(GraderFault, IndexError):
                        yield case | {name: other}, exercise.expected([case | {name: other}])[0]


def _shortened(text: str) -> str:
    return text if len(text) < 300 else f"{text[:200]} … {text[-80:]}"


def _survivors(master: Master, name: str, reference: Solution, own: Solution) -> Iterator[str]:
    tried = [demands_of(reference, test, own.running()) for test in tests_of(master, name)]
    exercise = next((one for one, _ in tried if one.shown), tried[0][0])
    shown = list(zip(exercise.shown, exercise.expected(exercise.shown), strict=True))
    hidden = [case for one, cases in tried if one.probe is exercise.probe for case in cases]
    if exercise.secret or not shown + hidden:
        return
    varied = list(_varied(exercise, [case for case, _ in shown + hidden]))
    (process := own.running()).begin_test()
    code, work, said = definitions_in(process.describe(name).code), WORK, set()
    given = {line.strip() for cell, _ in master.handout.cells for line in cell.split("\n")}

    def first_failure(edited: str, cases: list[tuple[Case, Reading]]) -> str | None:
        """Most edits fail at once, so the cases are tried in ever larger groups."""
        nonlocal work
        for group in filter(None, (cases[:1], cases[1:5], cases[5:])):
            jobs = [(edited, case) for case, _ in group]
            runs = run_in(process, name, exercise.probe, jobs, WORK, MOST_LINES)
            work -= sum(run.work for run in runs)
            for (case, expected), run in zip(group, runs, strict=False):
                if found := failure(case, run.reading, expected):
                    return found
        return None

    for edit in edits_of(code, repr(shown[:3])):
        line = code.split("\n")[code.count("\n", 0, edit.start)].strip()
        if edit.cost > MOST_COST or work <= 0 or line in given or first_failure(edit.code, shown):
            continue
        found = first_failure(edit.code, hidden)
        who = "the self-check passes" if found else "the tests pass"
        if (shown or not found) and (found := found or first_failure(edit.code, varied)):
            new = [text.strip() for text in edit.code.split("\n") if text not in code.split("\n")]
            version = f"`{new[0]}` for `{line}`" if new else f"a version without `{line}`"
            if (who, found) not in said:
                said.add((who, found))
                yield f"{name}: {who} {version}, though {_shortened(found)}."


def survivors(master: Master) -> list[str]:
    """A line for each changed behaviour that the tests or the self-check let through."""
    found: list[str] = []
    with (
        contextlib.closing(Solution(master, "reference")) as reference,
        contextlib.closing(Solution(master, "student")) as own,
    ):
        for name in master.functions:
            is_judged = all(is_judged_whole(master, test) for test in tests_of(master, name))
            if is_judged and name not in master.left_out and master.exercises[name].is_code:
                try:
                    found += _survivors(master, name, reference, own)
                except Stopped as stop:
                    found.append(f"{name}: not every edit was tried, because {stop}.")
    return found
