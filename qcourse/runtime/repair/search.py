"""A best-first search for the fewest and likeliest edits that make an answer pass."""

import ast
import heapq
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from qcourse.runtime.diagnosis import ENDLESS, NamedMistake
from qcourse.runtime.probes import Case
from qcourse.runtime.readings import MISSING, Reading, difference, first_difference
from qcourse.runtime.repair.edits import Edit, edits_of
from qcourse.runtime.repair.runner import Run
from qcourse.runtime.repair.source import names_within

MOST_EDITS = 3
MOST_COST_OF_A_GUESS = 3.2  # of an edit that follows one which did not help
BATCH_WORK = 10_000  # that one request to the runner is meant to take
QUICK = 1000  # the work of a case, below which all count as equally quick
EDIT_WORK = 25  # of making one edit

Runner = Callable[..., list[Run]]  # `runner.run_all`, without its first three arguments


def closeness(run: Run, expected: Reading) -> float:
    """1 for a pass. Otherwise it rises with each right fact and item, or with how far it got."""
    reading = run.reading
    if "error" in reading and "error" not in expected:
        is_basic = reading["error"] in ("NameError", ENDLESS)
        return 0.04 * (not is_basic) + min(len(run.lines), 50) / 1000
    right = [_share(reading.get(fact, MISSING), want) for fact, want in expected.items()]
    return 1.0 if all(share == 1 for share in right) else 0.1 + 0.3 * sum(right) / len(right)


def _share(got: object, want: object) -> float:
    if not difference(got, want):
        return 1
    if isinstance(got, list) and isinstance(want, list):
        same = sum(a == b for a, b in zip(got, want, strict=False))
        return 0.3 + 0.5 * same / max(len(got), len(want))
    return 0.3 * (type(got) is type(want))


def _idle_variables(code: str) -> set[str]:
    """Those that are set, and never read."""
    tree = ast.parse(code)
    return set(names_within(tree, ast.Store)).difference(names_within(tree, ast.Load))


class Version(NamedTuple):
    """The student's definitions after some edits."""

    code: str
    edits: tuple[Edit, ...]
    runs: list[Run]  # by case
    scores: list[float]
    has_helped: bool = True  # whether its last edit raised a score


class Search:
    """`runs` are those of the unedited code, on these cases. At least one of them fails.

    An edit that turns the answer into one of the named `mistakes` is a step forward.
    """

    def __init__(
        self,
        run: Runner,
        code: str,
        cases: list[tuple[Case, Reading]],
        runs: list[Run],
        mistakes: Sequence[NamedMistake] = (),
    ) -> None:
        self.runner, self.cases, self.mistakes = run, cases, mistakes
        self.original, self.inputs = self._version(code, (), runs), repr(cases[:3])
        finished = (run.work for run in runs if run.reading.get("error") != ENDLESS)
        self.most_lines = min(20_000, 2 * max(finished, default=0) + 300)
        self.tried, self.behaviours = {code}, Counter[int]()
        self.work, self.order = 0, itertools.count()

    def repairs(self, work: int, seconds: float = math.inf) -> Iterator[Version]:
        """Versions that pass every case, until this much work is done.

        One that only goes round some of the student's work comes last, and without its edits,
        since those tell nothing of the mistake.
        """
        self.work, deadline = work, time.monotonic() + seconds
        # Each entry has the cost of a version's next edit, that version's own, and its edits.
        queue: list[tuple[float, int, float, Version, list[Edit] | None]]
        queue, last_resorts = [(0, 0, 0, self.original, None)], []
        while queue and self.work > 0 and time.monotonic() < deadline:
            _, _, cost, parent, edits = heapq.heappop(queue)
            edits = self._edits_of(parent) if edits is None else edits
            count = max(1, BATCH_WORK // (2 * min(run.work for run in parent.runs)))
            batch = [edit for edit in edits[:count] if edit.cost <= edits[0].cost + 1]
            if rest := edits[len(batch) :]:
                heapq.heappush(queue, (cost + rest[0].cost, next(self.order), cost, parent, rest))
            for version in self._tried(parent, batch):
                if min(version.scores) == 1:
                    if _idle_variables(version.code) - _idle_variables(self.original.code):
                        last_resorts.append(version._replace(edits=()))
                    elif not self._switches_code_off(version):
                        yield version
                elif len(version.edits) < MOST_EDITS:
                    own = cost + self._cost_of_step(parent, version)
                    heapq.heappush(queue, (own + 1, next(self.order), own, version, None))
        yield from itertools.filterfalse(self._switches_code_off, last_resorts)

    def _version(self, code: str, edits: tuple[Edit, ...], runs: list[Run]) -> Version:
        return Version(code, edits, runs, [*itertools.starmap(self._score, enumerate(runs))])

    def _score(self, index: int, run: Run) -> float:
        score = closeness(run, self.cases[index][1])
        known = (one.readings[index] for one in self.mistakes if index in one.readings)
        is_known = 0.1 <= score < 1 and any(not first_difference(run.reading, r) for r in known)
        return score + 0.4 * is_known

    def _run(self, jobs: list[tuple[str, Case]]) -> list[Run]:
        runs = self.runner(jobs, self.work, self.most_lines) if jobs and self.work > 0 else []
        self.work -= sum(run.work for run in runs)
        return runs

    def _edits_of(self, version: Version) -> list[Edit]:
        """An edit is likelier where the code crashed, and unlikely where no failing case went."""
        failing = [
            run for run, score in zip(version.runs, version.scores, strict=True) if score < 1
        ]
        reached = {line for run in failing for line in run.lines}
        crashed = {line for run in failing if "error" in run.reading for line in run.lines[-1:]}
        most_cost = math.inf if version.has_helped else MOST_COST_OF_A_GUESS
        habits, edits = [edit.slip for edit in version.edits], []
        for edit in edits_of(version.code, self.inputs, most_cost):
            line = version.code.count("\n", 0, edit.start) + 1
            extra = 2 * (line not in reached) + 0.7 * bool(crashed and line not in crashed)
            edits.append(edit._replace(cost=edit.cost + extra - 0.5 * (edit.slip in habits)))
        self.work -= EDIT_WORK * len(edits)
        return sorted(edits, key=lambda edit: edit.cost)

    def _tried(self, parent: Version, batch: list[Edit]) -> Iterator[Version]:
        """Each edit runs on the worst of the quick cases, and on the others only if that helped."""
        edits = [*{e.code: e for e in batch[::-1] if e.code not in self.tried}.values()][::-1]
        self.tried.update(edit.code for edit in edits)
        failing = [index for index, score in enumerate(parent.scores) if score < 1]
        first = min(
            failing, key=lambda index: (parent.runs[index].work // QUICK, parent.scores[index])
        )
        glances = self._run([(edit.code, self.cases[first][0]) for edit in edits])
        for edit, run in zip(edits, glances, strict=False):
            if self._score(first, run) > parent.scores[first]:
                runs = self._run([(edit.code, case) for case, _ in self.cases])
                if len(runs) == len(self.cases):
                    yield self._version(edit.code, (*parent.edits, edit), runs)
            elif run.lines and run.reading.get("error") in (
                None,
                parent.runs[first].reading.get("error"),
            ):
                runs = [run if index == first else old for index, old in enumerate(parent.runs)]
                yield Version(edit.code, (*parent.edits, edit), runs, parent.scores, False)

    def _cost_of_step(self, parent: Version, version: Version) -> float:
        """An edit that helps is cheap to build on. Any other may still be half of a repair."""
        self.behaviours[behaviour := hash(repr([run.reading for run in version.runs]))] += 1
        gain = (sum(version.scores) - sum(parent.scores)) / (len(self.cases) - sum(parent.scores))
        cost = version.edits[-1].cost + math.log(self.behaviours[behaviour])
        return 0.5 * cost + 2 - 2 * gain if gain > 0 else cost + 2

    def _switches_code_off(self, version: Version) -> bool:
        """Whether a line that used to run is still there, but never runs. That is no repair."""

        def ran(one: Version) -> set[str]:
            lines = ["", *one.code.split("\n")]
            return {lines[number].strip() for run in one.runs for number in run.lines}

        unused = (ran(self.original) - ran(version)) & {*map(str.strip, version.code.split("\n"))}
        moves_a_bound = version.edits and version.edits[-1].part in ("<", ">", "<=", ">=")
        may_be_unused = ("pass", '"', "'", *(["raise "] if moves_a_bound else []))
        return any(not line.startswith(may_be_unused) for line in unused)
