"""Test cells in an ordinary kernel: the instructor's own, or that of stock nbgrader."""

import ast
import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qcourse import source
from qcourse.errors import Stopped
from qcourse.marking.bench import Answer, Bench
from qcourse.names import needed_for, steps_of
from qcourse.runtime.checks import message
from qcourse.runtime.diagnosis import NO_MEMORY, NOT_WRITTEN, TOO_SLOW, Diagnosis, traits_of
from qcourse.runtime.patience import OutOfPatience, patience
from qcourse.runtime.probes import Case, Function, Namespace, observe, silence, with_mistake
from qcourse.runtime.readings import Reading


@functools.cache
def find_course() -> Path | None:
    """The kernel's folder, if it lies in a course. That course's `lessons` become importable."""
    here = Path.cwd()
    root = next((path for path in here.parents if (path / "nbgrader_config.py").exists()), None)
    if root is None or "IPython" not in sys.modules:
        return None
    sys.path.append(str(root))
    return here


def _source_notebook(here: Path) -> Path:
    """nbgrader names the last folder for the assignment, in every step."""
    found = (path / "source" / here.name / f"{here.name}.ipynb" for path in here.parents)
    return next((path for path in found if path.exists()), here / f"{here.name}.ipynb")


@functools.cache
def _solution(path: Path, name: str) -> Namespace:
    cells = source.code_cells(source.read_source(path))
    code = [cell["source"] for cell in cells if not source.is_test(cell)]
    steps = [step for text in code for step in steps_of(text) if "ready" not in step[2]]
    needed, _ = needed_for([name, "np"], steps)
    namespace = {"__name__": "__main__"}
    exec(compile(ast.Module(needed, []), path, "exec"), namespace)
    return namespace


class InKernel(Answer):
    def __init__(self, name: str, given: Any, namespace: Namespace) -> None:
        self.name, self.namespace = name, namespace
        self.value = namespace.get(name) if given is None else given
        self.traits = traits_of(self.value)
        self.stopped = NOT_WRITTEN if given is None and name not in namespace else None

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        if self.stopped:
            raise Stopped(self.stopped)
        return observe(probe, self.value, cases, self.namespace)


class KernelBench(Bench):
    def __init__(self, name: str, namespace: Namespace) -> None:
        self.namespace, self.seed, self.memory = namespace, 0, {}
        self.path = _source_notebook(here := find_course() or Path.cwd())
        self.is_source = self.path.parent == here  # so what was typed last is the solution
        notebook = source.read_source(self.path) if self.path.exists() else {"cells": []}
        self.definitions = source.definitions(notebook)
        own = [test for test in source.tests(notebook) if test.function == name]
        running = "".join(namespace.get("In", [])[-1:]).strip()
        own = [test for test in own if test.source.strip() == running] or own
        self.points = own[0].points if own else None
        self.visible = source.visible_assertions(own[0].source) if own else []

    def answer(self, name: str, given: Any) -> Answer:
        return InKernel(name, given, self.namespace)

    def observe_solution(
        self, name: str, probe: Function, cases: list[Case], mistake: str = ""
    ) -> list[Reading]:
        own = self.namespace if self.is_source else _solution(self.path, name)
        scope = with_mistake(own, name, mistake) if mistake else own
        return observe(probe, scope[name], cases, scope)

    @contextlib.contextmanager
    def guard(self, answer: Answer) -> Iterator[None]:
        """nbgrader gives 0 for any stderr, so none gets out."""
        try:
            with patience(30), silence():
                yield
        except (OutOfPatience, MemoryError) as error:
            answer.stopped = NO_MEMORY if isinstance(error, MemoryError) else TOO_SLOW
            raise Stopped(answer.stopped) from None

    def tell(self, answer: Answer, diagnosis: Diagnosis) -> None:
        """The solution then stands in, so that this mistake costs nothing in later cells."""
        print(message(name := answer.name, diagnosis))
        is_function = name in self.definitions and self.definitions[name].kind == source.FUNCTION
        if is_function and os.environ.get("NBGRADER_EXECUTION") == "autograde":
            self.namespace[name] = _solution(self.path, name)[name]
