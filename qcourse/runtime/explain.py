"""Say why an answer is wrong. The self-check, the grader and `appeal` all come in by `explain`.

It runs after the verdict, and changes no mark. Each cause is proven on the student's own code:

- a named mistake gives the very same results (`named_mistakes`);
- or a small edit of that code passes everything (`repair`);
- or it was seen, as a crash or an endless loop is (`causes`).

Without one of the first two, the student also sees what their code did, line by line.
"""

import ast
import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from qcourse.runtime import causes
from qcourse.runtime.causes import Cause
from qcourse.runtime.diagnosis import (
    ENDLESS,
    FAILED_ASSERTION,
    NO_MEMORY,
    TOO_SLOW,
    WRONG_RESULT,
    Diagnosis,
    Examples,
    failure,
)
from qcourse.runtime.named_mistakes import mistakes_made
from qcourse.runtime.probes import Case
from qcourse.runtime.readings import Reading, show
from qcourse.runtime.repair.runner import Run
from qcourse.runtime.repair.search import Runner, Search, Version, closeness
from qcourse.runtime.repair.source import Source, names_within

WORK = 1_200_000  # of a search, in lines run
WORK_IF_NAMED = 40_000  # then it looks only for the line
WORK_ON_FURTHER_CASES = 2_000  # if an example fails already
OWN_LINES = 20_000  # that one call of the answer itself may run
MOST_PROOFS = 6  # repairs that are put to the tests themselves
MOST_STEPS_SHOWN = 12
DOES_NOT_END = TOO_SLOW.mistake, NO_MEMORY.mistake
ONLY_THE_EXAMPLES = "right on the examples only"
PASSES_EXAMPLES = "It passes the self-check's examples, but not every other input."
PASSES_THEN = "With only that changed, it passes.", "With only those changed, it passes."
# An edit of such code could overwrite a file or a library's function, or could not be stopped.
UNSAFE_TO_EDIT = re.compile(
    r"\b(os|shutil|subprocess)\.|\.(write|save|dump|to_csv|unlink|rename)"
    rf"|{causes.REPLACED}|(?s:while.*except *(BaseException *)?:)"
)


class Answer(NamedTuple):
    """A wrong answer, and the means to try it and edits of it."""

    name: str
    code: str  # its definitions, with those of the student's helpers; empty for a variable
    run: Runner
    passes: Callable[[str], bool] = bool  # whether edited definitions pass the tests themselves


def explain(
    seen: Diagnosis,
    answer: Answer,
    examples: Examples,
    further: Sequence[tuple[Case, Reading]] = (),
    seconds: float = math.inf,
    repairs: dict[Any, list[Version]] | None = None,
) -> Diagnosis:
    """`seen` is how the answer failed, and it stands unless more can be shown.

    `further` are other cases that it must pass. The search takes at most these `seconds`. It adds
    to `repairs` what it finds, so that equal code which fails equally is searched only once.
    """
    cases = [*zip(examples.cases, examples.expected, strict=True), *further]
    runs = _runs(answer, cases, len(examples.cases), seen)
    failures = {
        index: words
        for index, (run, (case, expected)) in enumerate(zip(runs, cases, strict=False))
        if (words := failure(case, run.reading, expected))
    }
    endless = [index for index in failures if runs[index].reading.get("error") == ENDLESS]
    is_unwritten = any(run.reading.get("error") == "NotImplementedError" for run in runs)
    if is_unwritten or not (endless if seen.mistake in DOES_NOT_END else failures):
        return seen

    source = Source(answer.code)
    unused = _unused_parameters(source, answer.name)
    readings = [run.reading for run in runs[: len(examples.cases)]]
    named = [] if endless else mistakes_made(examples, readings, ast.unparse(source.tree), unused)
    telling = endless or [i for i in failures if named and i in named[0].readings] or failures
    index = min(telling, key=lambda i: _rank(*cases[i], runs[i].reading, failures[i], seen))
    case, expected = cases[index]

    def traced(code: str) -> Run:
        return answer.run([(code, case)], 1, OWN_LINES, True)[0]

    search = Search(
        answer.run, answer.code, cases[: len(runs)], runs, examples.mistakes * (not named)
    )
    work = WORK_IF_NAMED if named else WORK
    may_edit = seconds and not (examples.is_secret or UNSAFE_TO_EDIT.search(answer.code))
    repair = _proven_repair(search, answer, work, seconds, repairs) if may_edit else None
    shown, of_edits = (
        traced(answer.code),
        causes.of_edits(repair.edits if repair else (), source, traced),
    )

    found = causes.of_a_replaced_function(source)
    if named:
        found += [
            Cause(m.title, m.why, *causes.place_of(m.at or m.mentions, source)) for m in named
        ]
        titled, sentences = found, [cause.why for cause in found]
    else:
        ignored = [unused[place] for place in examples.needs if place in unused]
        stops = [*causes.of_a_stop(shown, expected, source)]
        found += stops or causes.of_the_results(runs, shown, expected, ignored)
        titled = found if stops or not of_edits else of_edits
        closing = PASSES_THEN[len(of_edits) > 1] if of_edits else examples.advice
        sentences = [*(cause.why for cause in found + of_edits), closing]
    is_hidden = examples.cases and min(failures) >= len(examples.cases) and expected
    opening = (
        [seen.why] if seen.mistake == FAILED_ASSERTION else [PASSES_EXAMPLES] * bool(is_hidden)
    )
    title = " and ".join(dict.fromkeys(cause.title for cause in titled))
    line, marked = causes.lines_at_fault(source, of_edits or found)
    return Diagnosis(
        title or (ONLY_THE_EXAMPLES if is_hidden else WRONG_RESULT),
        (expected and failure(case, shown.reading, expected)) or seen.example,
        " ".join(dict.fromkeys(filter(None, opening + sentences))),
        line,
        repair.code if repair else "",
        bool(named),
        marked,
        "" if named or of_edits or examples.is_secret else _shortened(shown.steps),
    )


def _rank(case: Case, expected: Reading, reading: Reading, words: str, seen: Diagnosis) -> Any:
    """Which failure is shown: the call at which an assertion failed, a crash, or the shortest."""
    call = f"({', '.join(map(show, case.values()))})" if isinstance(case, dict) else case
    return not expected, call not in seen.example, "error" not in reading, len(words) // 60


def _runs(
    answer: Answer, cases: list[tuple[Case, Reading]], examples: int, seen: Diagnosis
) -> list[Run]:
    """Of the examples, and then of further cases: only a few, if an example fails already.

    An answer that ends, but takes too many lines to be followed, is followed up to that case.
    """
    jobs = [(answer.code, case) for case, _ in cases]
    runs = answer.run(jobs[:examples], 10 * WORK, OWN_LINES) if examples else []
    fails = any(closeness(run, want) < 1 for run, (_, want) in zip(runs, cases, strict=False))
    if len(runs) == examples < len(cases):
        runs += answer.run(jobs[examples:], WORK_ON_FURTHER_CASES if fails else WORK, OWN_LINES)
    ends = seen.mistake not in DOES_NOT_END
    return [*itertools.takewhile(lambda r: not ends or r.reading.get("error") != ENDLESS, runs)]


def _proven_repair(
    search: Search, answer: Answer, work: int, seconds: float, repairs: dict[Any, Any] | None
) -> Version | None:
    """One from `repairs` is proven again too, since it was found in another student's notebook."""
    repairs, key = {} if repairs is None else repairs, (answer.code, *search.original.scores)
    versions = repairs.get(key, itertools.islice(search.repairs(work, seconds), MOST_PROOFS))
    repairs[key] = [*itertools.islice((v for v in versions if answer.passes(v.code)), 1)]
    return next(iter(repairs[key]), None)


def _unused_parameters(source: Source, name: str) -> dict[int, str]:
    """By their places."""
    functions = (n for n in source.tree.body if isinstance(n, ast.FunctionDef) and n.name == name)
    return {
        place: parameter.arg
        for function in functions
        for place, parameter in enumerate(function.args.args)
        if parameter.arg not in names_within(function, ast.Load)
    }


def _shortened(steps: list[str]) -> str:
    start, end = steps[: MOST_STEPS_SHOWN - 4], steps[-3:]
    return "\n".join(steps if len(steps) <= MOST_STEPS_SHOWN else [*start, "…", *end])
