"""Search for the smallest edit that makes an answer pass. The search is bounded by counts."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from qcourse.runtime.readings import MISSING, Reading, difference

WORK = 1_200_000  # in lines run, with each version's cost
LESS_WORK = 250_000  # where the cause is known, and only the line is sought
MOST_LINES = 3  # that a repair changes, unless no such repair is found
MOST_ALIKE = 4  # versions that behave the same, and are edited further
SLOW_CASE = 20_000
FEWEST_TRIES = 12  # with work for fewer, no search is begun
BATCH = 32
FIRST_CASES = 12  # further ones are tried only on a version that passes these


def closeness(reading: Reading, expected: Reading) -> float:
    """1 for a pass. Otherwise it rises with each fact and item that is right."""
    if "error" in reading and "error" not in expected:
        return 0.0 if reading["error"] in ("NameError", "no end") else 0.03
    right = [_share(reading.get(fact, MISSING), want) for fact, want in expected.items()]
    return 1.0 if all(share == 1 for share in right) else 0.1 + 0.3 * sum(right) / len(right)


def _share(got: Any, want: Any) -> float:
    if not difference(got, want):
        return 1
    if isinstance(got, list) and isinstance(want, list):
        same = sum(a == b for a, b in zip(got, want, strict=False))
        return 0.3 + 0.5 * same / max(len(got), len(want))
    return 0.3 * (type(got) is type(want))


class Lead(NamedTuple):
    """A version whose edits of one cost are yet to be tried."""

    rank: float
    number: int
    cost: int
    size: int  # of its edits so far, in lines
    scores: dict[int, float]  # by case


class Search:
    """`workshop` is a Workshop, or a stand-in for one in another process."""

    def __init__(self, workshop: Any, expected: list[Reading], work: int = WORK) -> None:
        self.workshop, self.expected, self.work = workshop, expected, work
        self.effort: dict[int, int] = {}  # that each case took, when it was first run alone
        self.failing: list[int] = []  # cases on which the answer itself fails
        self.edits: dict[int, list[tuple[int, int, int]]] = {}

    def scores(self, numbers: list[int], cases: list[int]) -> list[dict[int, float]]:
        """For as many of these versions as the work that is left allows."""
        readings, work = self.workshop.run(numbers, cases, self.work)
        self.work -= max(work, len(numbers))
        return [
            {
                case: closeness(one, self.expected[case])
                for case, one in zip(cases, own, strict=True)
            }
            for own in readings
        ]

    def _on_all(self, number: int, known: dict[int, float]) -> dict[int, float]:
        """Adds further cases, up to the first two that fail."""
        rest = [case for case in range(len(self.expected)) if case not in known]
        if number and max(self.effort.values()) > SLOW_CASE:  # the caller proves a repair anyway
            return known
        for start in range(0, len(rest) if min(known.values()) == 1 else 0, FIRST_CASES):
            (found,) = self.scores([number], rest[start : start + FIRST_CASES])
            if failing := [(case, score) for case, score in found.items() if score < 1]:
                return known | dict(failing[:2])
        return known

    def _first_scores(self) -> dict[int, float]:
        scores: dict[int, float] = {}
        for case in range(min(len(self.expected), FIRST_CASES)):
            before = self.work
            scores |= self.scores([0], [case])[0]
            self.effort[case] = before - self.work
        return self._on_all(0, scores)

    def _telling(self, scores: dict[int, float]) -> list[int]:
        """One or two quick cases that fail. An edit that helps with neither is dropped."""
        wrong = {case: self.effort.get(case, 1 << 30) for case in scores if scores[case] < 1}
        quick = [case for case in wrong if wrong[case] <= min(wrong.values()) + 1000]
        return list(dict.fromkeys([quick[0], quick[-1]]))

    def _tried(self, lead: Lead) -> Iterator[tuple[int, int, dict[int, float] | None]]:
        """Each edit that helps, with its size and scores. One that does no harm has none."""
        if lead.number not in self.edits:
            made = self.edits[lead.number] = self.workshop.edits_of(lead.number)
            made.sort(key=lambda edit: edit[1:])
            self.work -= 20 * len(made)
        sizes = {
            new: size for new, cost, size in self.edits[lead.number] if max(cost, 1) == lead.cost
        }
        own, telling = list(sizes), self._telling(lead.scores)
        step = 1 if self.effort.get(telling[0], 0) > SLOW_CASE else BATCH
        for start in range(0, len(own), step):
            if self.work <= 0:
                return
            batch = own[start : start + step]
            for number, glance in zip(batch, self.scores(batch, telling), strict=False):
                if any(glance[case] > lead.scores[case] for case in telling):
                    rest = [case for case in lead.scores if case not in glance]
                    found = lead.scores | glance | self.scores([number], rest)[0]
                    yield number, sizes[number], self._on_all(number, found)
                elif all(glance[case] == lead.scores[case] for case in telling):
                    yield number, sizes[number], None

    def repairs(self) -> Iterator[int]:
        """Versions that pass every case: the cheapest edits of the most promising ones first."""
        if not self.expected or min((scores := self._first_scores()).values()) == 1:
            return
        self.failing = [case for case in scores if scores[case] < 1]
        if FEWEST_TRIES * self.effort.get(self._telling(scores)[0], 0) > self.work:
            return
        queue = [Lead(-9, 0, cost, 0, scores) for cost in (1, 2, 3)]
        behaviours: Counter[Any] = Counter()
        larger = []
        while queue and self.work > 0:
            lead = heapq.heappop(queue)
            for number, size, found in self._tried(lead):
                size += lead.size
                if found is None:
                    if not lead.number and lead.cost == 1:  # two slips can hide each other
                        heapq.heappush(queue, Lead(9, number, 1, size, lead.scores))
                elif min(found.values()) == 1:
                    if size <= MOST_LINES:
                        yield number
                    else:
                        larger.append(number)
                elif size < MOST_LINES:
                    behaviours[key := tuple(found.items())] += 1
                    rank = 0.1 * (size + behaviours[key]) + 0.05 * lead.cost
                    rank -= sum(found.values()) / len(found)
                    for cost in (1, 2, 3) if behaviours[key] <= MOST_ALIKE else ():
                        heapq.heappush(queue, Lead(rank + 0.2 * cost, number, cost, size, found))
        yield from larger
