"""Work out each exercise's self-check from its solution, and prove each of its named mistakes."""

import ast
import contextlib
import functools
import hashlib
import math
import random
import re
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from qcourse import source
from qcourse.build.modules import within
from qcourse.build.set_up import STORED_CHECK
from qcourse.errors import GraderFault
from qcourse.grading.model import Master
from qcourse.grading.trial import try_solution
from qcourse.marking.exercise import Exercise
from qcourse.names import DEFINITIONS, steps_of
from qcourse.runtime.diagnosis import WRONG_RESULT, Examples, NamedMistake, failure
from qcourse.runtime.named_mistakes import mistakes_made
from qcourse.runtime.probes import AFTERWARDS, RESULT
from qcourse.runtime.readings import is_table
from qcourse.sandbox.lessons import HELPERS, PACKAGE

NOT_SHOWN = "earns full marks on the examples. Add one that shows it."


def literal(value: Any, exact: bool = True) -> str:
    """Python source for stored data. A result's last digits, which vary by machine, are cut."""

    def inner(item: Any) -> str:
        return literal(item, exact)

    if isinstance(value, Examples | NamedMistake):
        fields = (literal(field, exact=field is getattr(value, "cases", None)) for field in value)
        return f"{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, FunctionType | BuiltinFunctionType | type):
        module = re.sub(rf"^{PACKAGE}_\w+", PACKAGE, value.__module__)
        if within(module, PACKAGE) and not within(module, HELPERS):
            raise GraderFault(f"students need {value.__name__}, so define it in lessons/helpers/")
        return f"find({module!r}, {value.__name__!r})"
    if isinstance(value, np.ndarray):
        made = f"np.array({inner(value.tolist())}, {value.dtype.str[1:]!r})"
        return made if value.size else f"{made}.reshape({value.shape})"
    if is_table(value):
        return _table_literal(value)
    if isinstance(value, np.random.Generator):
        bits = f"np.random.{type(value.bit_generator).__name__}()"
        state = f"setattr(bits, 'state', {inner(value.bit_generator.state)})"
        return f"(lambda bits: {state} or np.random.Generator(bits))({bits})"
    if isinstance(value, random.Random):
        made = "find('random', 'Random')()"
        return f"(lambda rng: rng.setstate({value.getstate()}) or rng)({made})"
    if isinstance(value, SimpleNamespace):
        return f"{inner(type(value))}(**{inner(vars(value))})"
    if type(value) is dict:
        return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    if type(value) in (set, frozenset):
        return f"{type(value).__name__}([{', '.join(sorted(map(inner, value)))}])"
    if type(value) in (list, tuple):
        items = "".join(f"{inner(item)}, " for item in value).rstrip()
        return f"[{items.rstrip(',')}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, np.generic) and exact:
        return f"{inner(np.array(value))}[()]"
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        text = repr(value if exact else float(f"{value:.12g}"))
        return text if math.isfinite(value) else f"float({text!r})"
    if value is None or type(value) in (bool, int, str, bytes, complex, range):
        return repr(value)
    raise GraderFault(
        f"a self-check cannot hold a {type(value).__name__}: write the example as code"
    )


def _table_literal(table: Any) -> str:
    """Its dates, periods and categories are stored as text, which their dtype turns back."""

    def column(kind: str, values: Any) -> str:
        is_plain = values.dtype.kind in "biuf" or values.dtype.name in ("object", "str", "category")
        items = [
            None if is_missing else item if is_plain else str(item)
            for item, is_missing in zip(values.tolist(), values.isna(), strict=True)
        ]
        dtype = None if values.dtype.name in ("object", "str") else values.dtype.name
        options = f"dtype={dtype!r}, name={literal(values.name)}"
        return f"find('pandas', {kind!r})({literal(items)}, {options})"

    index = (
        f"find('pandas', 'Index')({literal(table.index.tolist())})"
        if table.index.nlevels > 1
        else column("Index", table.index)
    )
    if table.ndim == 1:
        return f"{column('Series', table)}.set_axis({index})"
    columns = ", ".join(f"{literal(name)}: {column('Series', table[name])}" for name in table)
    return f"find('pandas', 'DataFrame')({{{columns}}}).set_axis({index})"


def _made_from(master: Master, name: str) -> str:
    own = (step[0] for cell in master.solution for step in steps_of(cell) if name in step[1])
    tests = [test.source for test in master.tests if test.function == name]
    return hashlib.sha256(repr([*map(ast.unparse, own), *tests]).encode()).hexdigest()[:12]


@functools.lru_cache(maxsize=8)
def exercises_of(master: Master) -> dict[source.Test, list[Exercise]]:
    """What each test cell declares. Use them before any other notebook is tried."""
    made = try_solution(master, [test for test in master.tests if test.uses_marks]).tries.made
    return {test: [marks.exercise for marks in made.get(test.id, [])] for test in master.tests}


def stored_checks(master: Master, others: list[Master], earlier: str) -> dict[str, str]:
    """The source of each exercise's Check. One with no test here gets that of `others`.

    One that cannot be run for lack of a library is kept from the `earlier` set-up cell, if its
    solution and its test are as they were.
    """
    examples: dict[str, list[Examples]] = {
        name: [] for name, one in master.exercises.items() if one.kind != source.CELL
    }
    for origin in master, *others:
        wanted = {n for n in examples if origin is master or n not in master.functions}
        # What is stored would be right for the sample variant alone.
        declared = [e for t, own in exercises_of(origin).items() if not t.has_variants for e in own]
        with contextlib.ExitStack() as stack:
            for exercise in (e for e in declared if e.shown and e.name in wanted):
                stack.callback(exercise.bench.close)
                examples[exercise.name].append(exercise.self_check())
    kept, found = dict(STORED_CHECK.findall(earlier)), {}
    for name in examples:
        definition = master.exercises[name]
        libraries = tuple(master.libraries.get(name, ()))
        made_from = _made_from(master, name) if libraries else ""
        fields = definition.section, definition.kind == source.VARIABLE, libraries
        stubs = (
            node
            for cell, _ in master.handout.cells
            for node, sets, _ in steps_of(cell)
            if name in sets
        )
        blank = (
            ""
            if examples[name]
            else next((ast.unparse(n) for n in stubs if isinstance(n, DEFINITIONS)), "")
        )
        found[name] = f"Check{literal((*fields, tuple(examples[name]), made_from, blank))}"
        if libraries and not examples[name] and repr(made_from) in kept.get(name, ""):
            found[name] = kept[name]
    return found


def unclear_demands(master: Master) -> list[str]:
    """A line for each exercise of which `Marks` would demand more than its author may mean."""
    return [
        f"In {test.id}, the solution of {exercise.name} both returns a value and changes `{name}`. "
        f"Say which is demanded, with facts=[{RESULT!r}], facts=[{AFTERWARDS + name!r}] or both "
        "in its Marks."
        for test, exercises in exercises_of(master).items()
        for exercise in exercises
        if (name := exercise.changed_beside_result)
    ]


def check_named_mistakes(master: Master) -> tuple[int, list[str]]:
    """Returns how many there are, and a line for each that would not get its own sentence.

    It is enough that the examples tell one, since an answer that fails them loses marks.
    """
    exercises = [(test, one) for test, own in exercises_of(master).items() for one in own]
    problems = []
    for test, exercise in exercises:
        with contextlib.closing(exercise.bench):
            examples = exercise.self_check()
            for title, _, code in exercise.wrong_definitions():
                readings = exercise.readings_of_mistake(code)
                named = [one.title for one in mistakes_made(examples, readings, code, ())]
                if not any(map(failure, examples.cases, readings, examples.expected)):
                    problems.append(f"In {test.id}, the mistake {title!r} {NOT_SHOWN}")
                elif title not in named:
                    taken_for = " and ".join(named) or WRONG_RESULT
                    problems.append(
                        f"In {test.id}, the mistake {title!r} is diagnosed as {taken_for!r}. Mend "
                        "it, or add an example that tells it apart."
                    )
    return sum(len(exercise.mistakes) for _, exercise in exercises), problems
