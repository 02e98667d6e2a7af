"""Find answers by name: a function, and just the statements that it depends on."""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from qcourse.grading.document import Cell
from qcourse.grading.statements import Statement, parses, statements

NOT_PYTHON = re.compile(r"\s*%%(?!time\b|capture\b|prun\b)")
LOOKS_LIKE_CODE = re.compile(r"^[ \t]*+(def \w+\(|import \w|from \S+ import |\w+ = )", re.M)
UNUSABLE = ("blank", "broken")


def _rejoined(cells: list[Cell]) -> list[tuple[int, bool, str]]:
    """(index, whether Run All runs it, source), with a function that was split made whole again."""
    found: list[tuple[int, bool, str]] = []
    for index, cell in enumerate(cells):
        source = cell.source
        if cell.kind != "code" or NOT_PYTHON.match(source):
            if LOOKS_LIKE_CODE.search(source):
                found.append((index, False, re.sub(r"(?m)^[ \t]*+```.*$", "", source)))
            continue
        if found and re.match(r"\n*+[ \t]++(?!def |class |import |from |@)\S", source):
            place, runs, before = found[-1]
            last = re.findall(r"(?m)^def (\w+)", before)[-1:] if len(before) < 10_000 else []
            if last and f"{last[0]}(" not in source and parses(f"{before}\n{source}"):
                found[-1] = place, runs, f"{before}\n{source}"
                continue
        found.append((index, True, source))
    return found


class Program:
    """A notebook's statements in Run All order, after those of the given code."""

    def __init__(self, cells: list[Cell], given: Iterable[str] = ()) -> None:
        own = [(i, runs, s) for i, runs, source in _rejoined(cells) for s in statements(source)]
        run = {n for _, runs, s in own if runs and s.kind not in UNUSABLE for n in s.binds}
        run |= set(dir(builtins))  # a note such as "max = 8" is not code
        own = [(i, runs, s) for i, runs, s in own if runs or not s.binds <= run]
        self.given = [s for source in given for s in statements(source)]
        self.order = self.given + [s for _, _, s in own]
        self.cell_of = {s: index for index, _, s in own}
        self.defined = {n for _, _, s in own if s.kind != "import" for n in s.binds}

        self._binders: dict[str, list[int]] = defaultdict(list)
        for place, statement in enumerate(self.order):
            for name in statement.binds:
                self._binders[name].append(place)
        self._changers: dict[str, list[int]] = defaultdict(list)
        for place, statement in enumerate(self.order):
            for name in statement.changes:
                if all(self.order[i].kind != "import" for i in self._binders.get(name, ())):
                    self._changers[name].append(place)
            for called in statement.calls:
                for binder in self._binders.get(called, [])[-1:]:
                    for name in self.order[binder].sets:
                        self._changers[name].append(place)

    def definition(self, name: str) -> Statement | None:
        """The last real definition; failing that, any other binding, a broken one or a blank."""
        binders = [self.order[place] for place in self._binders.get(name, [])]
        ranked = sorted(binders, key=lambda s: {"blank": 0, "broken": 1, "other": 2}.get(s.kind, 3))
        return ranked[-1] if ranked else None

    def needed_by(
        self, names: Iterable[str], graded: Collection[str], provided: Collection[str] = ()
    ) -> list[Statement]:
        """What must run, in order, for these names to be as Run All would leave them.

        Statements that call a graded function are experiments, and are left out. So is whatever
        binds a name that the caller provides.
        """
        waiting, seen, places = ["*", *names], set(provided), set()
        written = max((p for name in waiting[1:] for p in self._binders.get(name, [])), default=0)
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            binders = self._binders.get(name, [])
            # A helper or a built-in survives a later variable of the same name, as in `max = 3`.
            earlier = [self.order[place].kind for place in binders if place <= written]
            is_code = earlier[-1] in ("def", "import") if earlier else hasattr(builtins, name)
            for place in binders + self._changers.get(name, []):
                statement = self.order[place]
                if statement.kind == "broken" or (
                    statement.kind == "blank" and self._has_better(name)
                ):
                    continue
                if statement.kind == "other" and (
                    (is_code and place > written and name in statement.binds)
                    or self._is_experiment(statement, graded)
                ):
                    continue
                places.add(place)
                waiting += statement.reads
        return [self.order[place] for place in sorted(places)]

    def _has_better(self, name: str) -> bool:
        return any(self.order[place].kind not in UNUSABLE for place in self._binders[name])

    def _is_experiment(self, statement: Statement, graded: Collection[str]) -> bool:
        if re.search(r"(?m)^ +def ", statement.code):  # it holds a definition as well
            return False
        waiting, seen = list(statement.calls), set()
        while waiting:
            if (name := waiting.pop()) in graded:
                return True
            if name not in seen:
                seen.add(name)
                for binder in (self.order[place] for place in self._binders.get(name, [])):
                    waiting += binder.reads if binder.kind == "def" else ()
        return False
