"""What is said about a wrong answer, and the plain facts of one failure. `explain` finds causes."""

from typing import NamedTuple

from qcourse.runtime.crashes import CLOSE, in_plain_words
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading, first_difference, show


class Diagnosis(NamedTuple):
    mistake: str  # a short name, by which the class report counts
    example: str = ""  # what happened
    why: str = ""  # what a teacher would say
    line: str = ""  # the student's own, or several
    repair: str = ""  # their definitions with the smallest change found, which they never see
    is_named: bool = False  # whether `why` is the teacher's own sentence
    marked: str = ""  # `line`, with a row of carets under each faulty part
    trace: str = ""  # what their code did on the example, line by line


class NamedMistake(NamedTuple):
    """A mistake for which the teacher wrote a sentence, as a release holds it."""

    title: str
    why: str
    readings: dict[int, Reading]  # by example, the facts in which it differs from the solution
    mentions: str  # a regular expression for a name that the answer must hold
    at: str  # one for the words that are marked
    reads: list[int]  # the places of the parameters that its code reads


class Examples(NamedTuple):
    """All that a self-check knows of an exercise: inputs and outputs, never a solution."""

    probe: Function
    cases: list[Case]
    expected: list[Reading]
    mistakes: list[NamedMistake]
    needs: list[int]  # the places of the parameters that the solution reads
    advice: str
    praise: str
    is_secret: bool


NOT_WRITTEN = Diagnosis("not written", "it is not written yet")
TOO_SLOW = Diagnosis("does not finish", "it did not finish", "Look for a loop that never ends.")
NO_MEMORY = Diagnosis(
    "runs out of memory", "it ran out of memory", "Look for a list that only grows."
)
WRONG_RESULT = "wrong result"
FAILED_ASSERTION = "fails a test"  # whose `why` is the message that the teacher gave it
ENDLESS = "no end"  # in a reading, in place of the name of an error


def failure(case: Case, reading: Reading, expected: Reading) -> str | None:
    """What is wrong with one reading, in words, or None."""
    if "error" in reading and "error" not in expected:
        problem: str | None = TOO_SLOW.example if reading["error"] == ENDLESS else raised(reading)
    elif not (problem := first_difference(reading, expected)):
        return None
    elif "error" in expected:
        what = raised(reading) if "error" in reading else "it raised nothing"
        problem = f"{what}, but should raise {expected['error']}"
    return f"{call_of(case)}{problem}"


def call_of(case: Case) -> str:
    """The words that introduce what happened on a case."""
    if isinstance(case, str):
        return f"with `{case.strip()}`: "
    given = ", ".join(f"{k} = {show(v)}" for k, v in case.items() if not k.startswith("_"))
    return given and f"with {given}: "


def raised(reading: Reading) -> str:
    detail = reading.get("detail", "").split(CLOSE)[0]
    return f"it raised {reading['error']}: {detail}".rstrip(":. ")


def of_a_crash(error: Reading, example: str) -> Diagnosis:
    if error["error"] == "NotImplementedError":
        return NOT_WRITTEN
    name, meaning = in_plain_words(error)
    return Diagnosis(name, example, meaning, error.get("line", ""))


def of_a_failure(case: Case, reading: Reading, expected: Reading) -> Diagnosis | None:
    """What one reading shows, with no search for its cause. None if it is right."""
    example = failure(case, reading, expected)
    if example and "error" in reading and "error" not in expected:
        return of_a_crash(reading, example)
    return Diagnosis(WRONG_RESULT, example) if example else None
