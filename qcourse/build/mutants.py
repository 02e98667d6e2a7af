"""Prove the tests: make small edits of each solution, and see which of them get through."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.judge import tried_on
from qcourse.grading.mending import Inputs, RemoteWorkshop
from qcourse.grading.model import Master
from qcourse.grading.solution import Solution
from qcourse.marking.exercise import Exercise
from qcourse.runtime.diagnosis import failure
from qcourse.runtime.probes import Case, call
from qcourse.runtime.readings import Reading

WORK = 2_500_000  # for each exercise, in lines run
MOST_VARIED = 12  # inputs of which variations are tried


def _variations(value: Any, others: list[Any]) -> Iterator[Any]:
    """Values like this one. `others` are those that the tests give the same argument."""
    if type(value) in (int, float) and all(type(other) in (int, float) for other in others):
        yield from (v for v in (value + 1, value - 1, 2 * value + 1) if v >= 0 or min(others) < 0)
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


class Mutants:
    def __init__(self, workshop: RemoteWorkshop, inputs: Inputs) -> None:
        self.workshop, self.inputs, self.work = workshop, inputs, WORK

    def first_failure(self, number: int, cases: range) -> str | None:
        """Most edits fail at once, so the cases are tried in ever larger groups."""
        start, size = cases.start, 1
        while group := list(range(start, min(start + size, cases.stop))):
            (readings,), work = self.workshop.run([number], group, self.work)
            self.work, start, size = self.work - work, start + size, 3 * size
            for case, reading in zip(group, readings, strict=True):
                if found := failure(self.inputs.cases[case], reading, self.inputs.expected[case]):
                    return found
        return None


def _shortened(text: str) -> str:
    return text if len(text) < 300 else f"{text[:200]} … {text[-80:]}"


def _survivors(master: Master, name: str, reference: Solution, own: Solution) -> Iterator[str]:
    tried = [tried_on(reference, t, own.running()) for t in master.tests if t.function == name]
    exercise = next((one for one, _, _ in tried if one.shown), tried[0][0])
    if exercise.secret:
        return
    shown = list(zip(exercise.shown, exercise.expected(exercise.shown), strict=True))
    hidden = [
        pair
        for one, cases, expected in tried
        for pair in list(zip(cases, expected, strict=True))[len(one.shown) * (one is exercise) :]
        if one.probe is exercise.probe
    ]
    every = [*shown, *hidden, *_varied(exercise, [case for case, _ in shown + hidden])]
    inputs = Inputs(exercise.probe, [c for c, _ in every], [e for _, e in every])
    process = own.running()
    process.begin_test()
    workshop = RemoteWorkshop(process, name, code := process.describe(name).code, inputs)
    mutants, tested, said = Mutants(workshop, inputs), len(shown) + len(hidden), set()
    for _, number, cost, _ in workshop.edits_of(0, []) if tested else ():
        if cost > 1 or mutants.work <= 0 or mutants.first_failure(number, range(len(shown))):
            continue
        found = mutants.first_failure(number, range(len(shown), tested))
        who = "the self-check passes" if found else "the tests pass"
        if found and not shown:
            continue
        if found := found or mutants.first_failure(number, range(tested, len(every))):
            edited, ((line, kind, _),) = workshop.describe(number)
            new = [text.strip() for text in edited.split("\n") if text not in code.split("\n")]
            edit = f"`{new[0]}` for `{line}`" if new else f"a version without `{line}` ({kind})"
            if (who, found) not in said:
                said.add((who, found))
                yield f"{name}: {who} {edit}, though {_shortened(found)}."


def survivors(master: Master) -> list[str]:
    """A line for each changed behaviour that the tests or the self-check let through."""
    found: list[str] = []
    with (
        contextlib.closing(Solution(master, "reference")) as reference,
        contextlib.closing(Solution(master, "student")) as own,
    ):
        for name in master.functions:
            own_tests = (test for test in master.tests if test.function == name)
            is_judged = all(
                not t.needs_kernel or master.trial.guarded.get(t.id) == [] for t in own_tests
            )
            if is_judged and name not in master.left_out and master.exercises[name].is_code:
                try:
                    found += _survivors(master, name, reference, own)
                except Stopped as stop:
                    found.append(f"{name}: not every edit was tried, because {stop}.")
    return found
