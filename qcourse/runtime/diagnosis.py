"""Name a mistake by matching an answer's readings with stored ones."""

from collections.abc import Collection
from typing import Any, NamedTuple

from qcourse.runtime.probes import RESULT, Case, Function
from qcourse.runtime.readings import Reading, first_difference, show


class Diagnosis(NamedTuple):
    mistake: str  # a short name, by which the class report counts
    example: str = ""  # what happened
    why: str = ""  # what a teacher would say


class Examples(NamedTuple):
    """All that a self-check knows of an exercise: inputs and outputs, never a solution."""

    probe: Function
    cases: list[Case]
    expected: list[Reading]
    mistakes: list[tuple[str, str, Any]]  # a title, why, and its readings or a telltale name
    advice: str
    praise: str


NOT_WRITTEN = Diagnosis("not written", "it is not written yet")
TOO_SLOW = Diagnosis("does not finish", "it did not finish", "Look for a loop that never ends.")
NO_MEMORY = Diagnosis(
    "runs out of memory", "it ran out of memory", "Look for a list that only grows."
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
    place = f" at `{reading['line']}`" if reading.get("line") else ""
    return f"it raised {reading['error']}{place}: {reading.get('detail')}".rstrip(": ")


def diagnose(
    examples: Examples, readings: list[Reading], names: Collection[str]
) -> Diagnosis | None:
    """Judges the readings of the examples. `names` are the names that the code mentions."""
    failures = list(map(failure, examples.cases, readings, examples.expected))
    if not any(failures):
        return None
    first, example = next((r, found) for r, found in zip(readings, failures, strict=True) if found)
    if first.get("error") == "NotImplementedError":
        return NOT_WRITTEN
    for title, why, sign in sorted(examples.mistakes, key=lambda m: not isinstance(m[2], str)):
        if isinstance(sign, str):
            if sign in names:
                return Diagnosis(title, example, why)
            continue
        pattern = [sign.get(index, right) for index, right in enumerate(examples.expected)]
        if not any(map(first_difference, readings, pattern)):
            shown = next(filter(None, (failures[i] for i in sign if sign[i])), example)
            return Diagnosis(title, shown, why)
    if "error" in first:
        return Diagnosis(f"raises {first['error']}", example, "Call it with these values yourself.")
    if first.get(RESULT, "") is None and f"{RESULT} is None" in example:
        return Diagnosis("returns nothing", example, "Does every path end in a return statement?")
    return Diagnosis("another mistake", example, examples.advice)
