"""Say what is wrong with an answer. Nothing here guesses: each sentence follows from evidence."""

import dis
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from qcourse.runtime.crashes import CLOSE, in_plain_words
from qcourse.runtime.probes import RESULT, Case, Function, names_in
from qcourse.runtime.readings import Reading, first_difference, show


class Diagnosis(NamedTuple):
    mistake: str  # a short name, by which the class report counts
    example: str = ""  # what happened
    why: str = ""  # what a teacher would say
    line: str = ""  # the student's own, or several
    repair: str = ""  # their definitions with the smallest change found, which they never see
    is_named: bool = False  # whether `why` is the teacher's own sentence


class Examples(NamedTuple):
    """All that a self-check knows of an exercise: inputs and outputs, never a solution."""

    probe: Function
    cases: list[Case]
    expected: list[Reading]
    mistakes: list[tuple[str, str, Any]]  # a title, why, and its readings or a telltale name
    needs: list[int]  # the places of the arguments that the result depends on
    advice: str
    praise: str
    is_secret: bool


class Traits(NamedTuple):
    """What an answer's code says about it."""

    mentions: set[str]
    unused: dict[int, str]  # its parameters, by place
    outside: list[str]  # the global variables that it reads


NOT_WRITTEN = Diagnosis("not written", "it is not written yet")
TOO_SLOW = Diagnosis("does not finish", "it did not finish", "Look for a loop that never ends.")
NO_MEMORY = Diagnosis(
    "runs out of memory", "it ran out of memory", "Look for a list that only grows."
)
WRONG_RESULT = "wrong result"


def traits_of(answer: Any) -> Traits:
    if type(answer) is not FunctionType:
        return Traits(names_in(answer), {}, [])
    code = answer.__code__
    steps, read = list(dis.get_instructions(code)), set(code.co_cellvars)
    for step in (step for step in steps if "LOAD_FAST" in step.opname):
        read.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    parameters = code.co_varnames[: code.co_argcount]
    values = {
        s.argval: answer.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"
    }
    return Traits(
        names_in(answer),
        {place: name for place, name in enumerate(parameters) if name not in read},
        [
            n
            for n, v in values.items()
            if not (v is None or callable(v) or isinstance(v, ModuleType))
        ],
    )


def failure(case: Case, reading: Reading, expected: Reading) -> str | None:
    """What is wrong with one reading, in words, or None."""
    if "error" in reading and "error" not in expected:
        problem: str | None = raised(reading)
    elif not (problem := first_difference(reading, expected)):
        return None
    elif "error" in expected:
        what = raised(reading) if "error" in reading else "it raised nothing"
        problem = f"{what}, but should raise {expected['error']}"
    if isinstance(case, str):
        return f"with `{case.strip()}`: {problem}"
    given = ", ".join(f"{k} = {show(v)}" for k, v in case.items() if not k.startswith("_"))
    return f"with {given}: {problem}" if given else problem


def raised(reading: Reading) -> str:
    detail = reading.get("detail", "").split(CLOSE)[0]
    return f"it raised {reading['error']}: {detail}".rstrip(":. ")


def of_a_crash(error: Reading, example: str) -> Diagnosis:
    if error["error"] == "NotImplementedError":
        return NOT_WRITTEN
    name, meaning = in_plain_words(error)
    return Diagnosis(name, example, meaning, error.get("line", ""))


def _shape(value: Any) -> tuple[int, ...]:
    return (len(value), *_shape(value[0] if value else None)) if isinstance(value, list) else ()


def of_a_failure(
    reading: Reading, expected: Reading, example: str, examples: Examples, traits: Traits
) -> Diagnosis:
    """What can be said with no named mistake and no edit."""
    if "error" in reading and "error" not in expected:
        return of_a_crash(reading, example)
    if ignored := [f"`{traits.unused[at]}`" for at in examples.needs if at in traits.unused]:
        why = f"Your function never uses {' or '.join(ignored)}, and the result depends on it."
        if traits.outside:
            why += f" It does read `{traits.outside[0]}`, a variable from outside the function."
        return Diagnosis(f"ignores {' and '.join(ignored)}".replace("`", ""), example, why)
    got, want = (_shape(own.get(RESULT)) for own in (reading, expected))
    if (
        len(got) != len(want)
        and 0 not in got + want
        and not isinstance(expected.get(RESULT, {}), dict)
    ):
        kinds = [f"has the shape {shape}" if shape else "is one value" for shape in (got, want)]
        return Diagnosis(
            "wrong shape", example, "Your result {}, but the right one {}.".format(*kinds)
        )
    return Diagnosis(WRONG_RESULT, example, examples.advice)


def diagnose(examples: Examples, readings: list[Reading], traits: Traits) -> Diagnosis | None:
    """Judges the readings of the examples. A named mistake must fit every one of them."""
    failures = list(map(failure, examples.cases, readings, examples.expected))
    wrong = [index for index, found in enumerate(failures) if found]
    if not wrong:
        return None
    first = min(wrong, key=lambda i: ("error" not in readings[i], len(failures[i] or "") // 60, i))
    example = failures[first] or ""
    plain = of_a_failure(readings[first], examples.expected[first], example, examples, traits)
    if RESULT in examples.expected[first] and all(r.get(RESULT, "") is None for r in readings):
        why = "Your function always gives None, as it does when no `return` hands a result back."
        plain = Diagnosis("returns nothing", example, why)
    for title, why, sign in examples.mistakes if plain is not NOT_WRITTEN else ():
        if isinstance(sign, str):
            fits, shown = sign in traits.mentions, plain.example
        else:
            pattern = [sign.get(index, right) for index, right in enumerate(examples.expected)]
            fits = not any(map(first_difference, readings, pattern))
            shown = next((failures[i] or "" for i in [first, *wrong] if sign.get(i)), plain.example)
        if fits:
            return Diagnosis(title, shown, why, plain.line, is_named=True)
    return plain


def with_repair(found: Diagnosis, code: str, slips: Sequence[Sequence[str]]) -> Diagnosis:
    """Adds what the search found. Each slip is a line, its kind, and a hint."""
    lines = "\n".join(dict.fromkeys(line for line, _, _ in slips))
    is_telling = found.line or found.mistake.startswith(("ignores", TOO_SLOW.mistake))
    is_rewritten = lines.count("\n") + 1 < len(slips)  # then no one edit says what was wrong
    if found.is_named or (is_rewritten and is_telling) or CLOSE in found.why:
        return found._replace(line=lines, repair=code)
    if is_rewritten:
        why = "More than one small change is needed here."
        return Diagnosis("several slips in one line", found.example, why, lines, code)
    hints = "; and ".join(dict.fromkeys(hint for _, _, hint in slips))
    size = "One small change" if len(slips) == 1 else "A few small changes"
    why = f"{hints[0].upper()}{hints[1:]}. {size} there would make it pass."
    mistake = " and ".join(dict.fromkeys(kind for _, kind, _ in slips))
    why += f" {found.why}" if found.line or found.mistake == TOO_SLOW.mistake else ""
    return Diagnosis(mistake, found.example, why.strip(), lines, code)
