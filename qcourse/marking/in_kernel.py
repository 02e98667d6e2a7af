"""Test cells in the same process as the answer: in a kernel, or in the grader's throwaway child."""

import ast
import contextlib
import functools
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qcourse import source
from qcourse.errors import Stopped
from qcourse.marking.bench import Answer, Bench
from qcourse.names import needed_for, steps_of
from qcourse.runtime.checks import explain_here, message
from qcourse.runtime.diagnosis import NO_MEMORY, NOT_WRITTEN, TOO_SLOW, Diagnosis, Examples
from qcourse.runtime.probes import Case, Function, Namespace, observe, silence, with_mistake
from qcourse.runtime.readings import Reading
from qcourse.runtime.timeout import OutOfTime, timeout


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


@functools.lru_cache(maxsize=256)
def code_behind(solution: tuple[str, ...], *names: str) -> tuple[str, set[str]]:
    """The statements of the solution's cells that these names need, and all that those read."""
    steps = [step for cell in solution for step in steps_of(cell) if "ready" not in step[2]]
    needed, reads = needed_for(names, steps)
    return ast.unparse(ast.Module(needed, [])), reads


@functools.cache
def _solution(solution: tuple[str, ...], name: str) -> Namespace:
    code, namespace = code_behind(solution, name, "np")[0], {"__name__": "__main__"}
    file = f"<solution of {name}>"
    linecache.cache[file] = 0, None, code.splitlines(True), file
    exec(compile(code, file, "exec"), namespace)
    return namespace


class InKernel(Answer):
    def __init__(self, name: str, given: Any, namespace: Namespace) -> None:
        self.name, self.namespace = name, namespace
        self.value = namespace.get(name) if given is None else given
        self.stopped = NOT_WRITTEN if given is None and name not in namespace else None

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        if self.stopped:
            raise Stopped(self.stopped)
        return observe(probe, self.value, cases, self.namespace)


def bench_of_running_cell(name: str, namespace: Namespace) -> "KernelBench":
    """In a real kernel, the test cell and the solution are looked up in the source notebook."""
    path = _source_notebook(here := find_course() or Path.cwd())
    notebook = source.read_source(path) if path.exists() else {"cells": []}
    own = [test for test in source.tests(notebook) if test.function == name]
    running = "".join(namespace.get("In", [])[-1:]).strip()
    test = next((test for test in own if test.source.strip() == running), next(iter(own), None))
    solution = (cell["source"] for cell in source.code_cells(notebook) if not source.is_test(cell))
    is_source = path.parent == here  # so what was typed last is the solution
    definitions = source.definitions(notebook)
    return KernelBench(namespace, definitions, test, () if is_source else tuple(solution), seed=0)


class KernelBench(Bench):
    """Without the cells of a `solution`, the namespace itself holds it."""

    def __init__(
        self,
        namespace: Namespace,
        definitions: dict[str, source.Definition],
        test: source.Test | None,
        solution: tuple[str, ...],
        seed: int,
    ) -> None:
        self.namespace, self.definitions, self.solution = namespace, definitions, solution
        self.seed, self.memory, self.made = seed, {}, []
        self.points = test.points if test else None
        self.visible = source.visible_assertions(test.source) if test else []

    def answer(self, name: str, given: Any) -> Answer:
        return InKernel(name, given, self.namespace)

    def observe_solution(
        self, name: str, probe: Function, cases: list[Case], mistake: str = ""
    ) -> list[Reading]:
        own = _solution(self.solution, name) if self.solution else self.namespace
        scope = with_mistake(own, name, mistake) if mistake else own
        return observe(probe, scope[name], cases, scope)

    @contextlib.contextmanager
    def guard(self, answer: Answer) -> Iterator[None]:
        """nbgrader gives 0 for any stderr, so none gets out."""
        try:
            with timeout(30), silence():
                yield
        except (OutOfTime, MemoryError) as error:
            answer.stopped = NO_MEMORY if isinstance(error, MemoryError) else TOO_SLOW
            raise Stopped(answer.stopped) from None

    def tell(self, name: str, examples: Callable[[], Examples], seen: Diagnosis) -> None:
        """The solution then stands in, so that this mistake costs nothing in later cells."""
        if name in self.namespace:
            seen = explain_here(seen, name, self.namespace, self.definitions, examples())
        print(message(name, seen))
        is_function = name in self.definitions and self.definitions[name].kind == source.FUNCTION
        if is_function and os.environ.get("NBGRADER_EXECUTION") == "autograde":
            self.namespace[name] = _solution(self.solution, name)[name]
