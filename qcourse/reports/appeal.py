"""What an instructor reads for an appeal."""

from collections.abc import Iterator

from qcourse.grading.model import Master
from qcourse.marking.bench import Failing
from qcourse.records.hand_marks import number
from qcourse.records.scorecard import Mark, Scorecard
from qcourse.reports.summary import moves_of
from qcourse.runtime.diagnosis import NOT_WRITTEN


def _of_a_test(mark: Mark, failing: list[Failing], in_full: bool) -> Iterator[str]:
    failed = {part["label"]: part for part in mark.parts if not part["passed"]}
    for label in dict.fromkeys([*failed, *(one.part for one in failing)]):
        own = [one for one in failing if one.part == label]
        worth = f" ({number(failed[label]['points'])} marks)" if label in failed else ""
        yield f"  ✗ {label or 'the hidden tests'}{worth}"
        for one in own or [Failing(label, failed[label]["note"])]:
            yield from (f"      {line}" for line in one.what.split("\n"))
            if in_full and "…" in one.what and one.given:
                yield f"        in full: {one.given}"


def account_of(
    master: Master, card: Scorecard, failing: dict[str, list[Failing]], in_full: bool
) -> Iterator[str]:
    if card.score is None:
        return
    moved = (
        f"These marks moved: {moves}." if (moves := moves_of(master, card)) else "No mark moved."
    )
    yield f"Graded again with the seed {card.result.seed}. {moved}"
    short = [
        (t, card.cells[t.id], why) for t in master.tests if (why := card.cells[t.id].diagnosis)
    ]
    if not short:
        yield "Every function passes on every input."
    for test, mark, found in short:
        by_hand = f", and {number(mark.earned)} by hand" if mark.by_hand else ""
        points = f"{number(mark.automatic) or 'none'} of {number(mark.points)}{by_hand}"
        yield from ("", f"{test.function}: {points}: {found.mistake}")
        said = f"{found.why}\n{found.marked or found.line}".split("\n")
        yield from (f"  {line}" for line in said if line)
        if mark.automatic is None or not (mark.parts or failing.get(test.id)):
            yield f"  {found.example}"
        elif found != NOT_WRITTEN:
            yield from _of_a_test(mark, failing.get(test.id, []), in_full)
