"""Name a mistake by matching a function's readings with stored ones."""

from collections.abc import Collection
from typing import Any, NamedTuple

from qcourse.kit.probes import Case, Reading
from qcourse.kit.readings import difference, show


class Finding(NamedTuple):
    mistake: str  # a short name, by which the class report counts
    example: str = ""  # what happened
    why: str = ""  # what a teacher would say


NOT_WRITTEN = Finding("not written", "it is not written yet")


def fault(case: Case, reading: Reading, expected: Reading) -> str | None:
    """What is wrong with one reading, in words, or None."""
    if "error" in reading:
        problem: str | None = raised(reading)
    elif not (problem := difference(reading, expected)):
        return None
    given = (f"{k} = {show(v)}" for k, v in case.items() if k not in ("draws", "seed"))
    return f"with {', '.join(given)}: {problem}"


def raised(reading: Reading) -> str:
    place = f" at `{reading['line']}`" if reading.get("line") else ""
    return f"it raised {reading['error']}{place}: {reading.get('detail')}".rstrip(": ")


def diagnose(
    stored: dict[str, Any], readings: list[Reading], names: Collection[str]
) -> Finding | None:
    """Judges readings of the stored examples. `names` are the names that the code mentions."""
    right = stored["right"]
    faults = list(map(fault, stored["cases"], readings, right))
    wrong = [index for index, found in enumerate(faults) if found]
    if not wrong:
        return None
    first = readings[wrong[0]]
    if first.get("error") == "NotImplementedError":
        return NOT_WRITTEN
    example = str(faults[wrong[0]])
    for title, (name, why) in stored["signs"].items():
        if name in names:
            return Finding(title, example, why)

    best, fewest_misses = None, len(right)
    for title, (why, differing) in stored["mistakes"].items():
        matches = [
            not difference(got, differing.get(i, right[i])) for i, got in enumerate(readings)
        ]
        if matches[wrong[0]] and differing.get(wrong[0]) and matches.count(False) < fewest_misses:
            fewest_misses = matches.count(False)
            best = Finding(title, example, why if all(matches) else f"A likely cause: {why}")
    if best:
        return best
    if "error" in first:
        return Finding(f"raises {first['error']}", example, "Call it with these values yourself.")
    if first.get("the result", "") is None:
        return Finding("returns nothing", example, "Does every path end in a return statement?")
    return Finding("another mistake", example, stored["advice"])
