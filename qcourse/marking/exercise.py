"""What is expected of an exercise, worked out from its solution, its inputs and its mistakes."""

import ast
import copy
import functools
import hashlib
import pickle
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qcourse import source
from qcourse.errors import GraderFault
from qcourse.lexing import defined_in
from qcourse.marking.bench import Bench
from qcourse.names import parsed
from qcourse.runtime import figures, readings
from qcourse.runtime.diagnosis import Examples, NamedMistake, failure
from qcourse.runtime.named_mistakes import fact_of
from qcourse.runtime.probes import AFTERWARDS, KIND, PRINTED, RESULT, Case, Function, call
from qcourse.runtime.readings import MISSING, Reading, as_data, difference

NOT_DATA = re.compile(r"""["']<a (\w+)>["']""")


class Mistake(NamedTuple):
    why: str  # what a teacher would say
    code: str | list[str]  # a body or a whole definition; several, if it comes in several forms
    facts: Collection[str] = ()  # if given, only these facts of a reading tell it
    mentions: str = ""  # a name that the answer must hold; without `facts`, that alone tells it
    at: str = ""  # a regular expression for the words to mark, if the answer has them just once


@dataclass
class Exercise:
    """Its fields after the first two are the options of `Marks`."""

    name: str
    bench: Bench
    examples: Iterable[Any] = ()
    mistakes: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    unchanged: Collection[str] = ()
    facts: Collection[str] = ()  # if given, only these are demanded
    probe: Function = call
    expect: Function | None = None
    loose: bool = False
    secret: bool = False
    advice: str = ""
    praise: str = ""

    def __post_init__(self) -> None:
        unknown = source.Definition(source.FUNCTION)
        self.definition = self.bench.definitions.get(self.name, unknown)
        self.secret = self.secret or self.definition.kind == source.VARIABLE
        self.unchanged = self.unchanged.split() if type(self.unchanged) is str else self.unchanged
        self.shown = self.bench.remembered(  # a self-check's examples share no generator
            (self.name, "shown"), lambda: list(map(copy.deepcopy, self.cases(self.examples)))
        )

    @property
    def changed_beside_result(self) -> str:
        """An argument that the solution changes though it returns a value, if `facts` is silent."""
        return self.bench.memory.get((self.name, "unclear"), "")

    def cases(self, inputs: Iterable[Any]) -> list[Case]:
        """A tuple holds arguments, a dict names them too, and a string is code."""
        found: list[Case] = []
        for given in inputs:
            if type(given) is dict and all(type(key) is str for key in given):
                found.append(given)
            elif isinstance(given, str):
                found.append(textwrap.dedent(given))
            else:
                values = given if isinstance(given, tuple) else (given,)
                head: Any = parsed(f"def f({self.definition.parameters}): pass").body[0]
                names = [argument.arg for argument in head.args.posonlyargs + head.args.args]
                names += [f"argument {n + 1}" for n in range(len(names), len(values))]
                found.append(dict(zip(names, values, strict=False)))
        return found

    def key(self, cases: list[Case]) -> bytes:
        try:
            return hashlib.sha256(pickle.dumps((self.probe, cases))).digest()
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise GraderFault(
                f"an input or the probe of {self.name} cannot be sent to a student's notebook "
                f"({error}). Write the input as code, or define it in lessons/helpers/"
            ) from None

    def expected(self, cases: list[Case], key: bytes = b"") -> list[Reading]:
        key = key or self.key(cases)
        return self.bench.remembered((self.name, key), lambda: self._expected(cases))

    def _expected(self, cases: list[Case]) -> list[Reading]:
        if self.expect or not cases:
            stated = [self.expect(self._solution, **case) for case in cases]  # type: ignore[arg-type, misc]
            found = [{fact: as_data(value) for fact, value in one.items()} for one in stated]
        else:
            both = [*cases, *self.shown]
            seen = self._of_solution(both)
            found = self._demanded(both, seen)[: len(cases)]
        if self.secret:
            facts = (
                [(fact, v) for fact, v in reading.items() if fact != KIND] for reading in found
            )
            return [{f: readings.secret(v, self.name + f) for f, v in own} for own in facts]
        return found

    def _solution(self, **case: Any) -> Reading:
        return self._of_solution([case])[0]

    def _of_solution(self, cases: list[Case]) -> list[Reading]:
        seen = self.bench.observe_solution(self.name, self.probe, cases)
        for case, reading in zip(cases, seen, strict=True):
            if "error" in reading and not reading["line"].startswith(("raise ", "assert ")):
                hint = " A string is run as code." * isinstance(case, str)
                what = failure(case, reading, {})
                raise GraderFault(f"the solution of {self.name} fails {what}.{hint}".rstrip("."))
            facts = [value for fact, value in reading.items() if not fact.startswith(AFTERWARDS)]
            if figures.IS_DRAWN in reading:
                if reading[RESULT] is None or NOT_DATA.search(repr(reading[RESULT])):
                    del reading[RESULT]  # a figure may be returned, or not
                    reading.pop(KIND, None)
                if not any(fact.startswith(figures.DATA) for fact in reading):
                    raise GraderFault(f"the solution of {self.name} draws nothing that can be read")
            elif odd := NOT_DATA.search(repr(facts)):
                raise GraderFault(
                    f"the solution of {self.name} gives a {odd[1]}, which cannot be compared. "
                    "Write the input as code that ends in plain data"
                )
        return [{"error": r["error"]} if "error" in r else r for r in seen]

    def _changed(self, cases: list[Case], seen: list[Reading]) -> list[str]:
        """The arguments that the solution changes."""
        changed = [
            name
            for case, reading in zip(cases, seen, strict=True)
            for name, value in (case.items() if isinstance(case, dict) else ())
            if AFTERWARDS + name in reading
            and difference(reading[AFTERWARDS + name], as_data(value))
        ]
        calls = [case for case in cases if isinstance(case, dict)]
        for name in self.unchanged if calls else ():
            if name in changed:
                raise GraderFault(
                    f"the solution of {self.name} changes `{name}`, which is to stay unchanged"
                )
            if not any(name in case for case in calls):
                raise GraderFault(f"{self.name} has no argument `{name}` that could stay unchanged")
        return changed

    def _demanded(self, cases: list[Case], seen: list[Reading]) -> list[Reading]:
        """An argument counts if the solution changes it, and a result unless it is always None.

        Printed text counts only if there is nothing else.
        """
        changed = self._changed(cases, seen)
        results = [r.get(RESULT) for c, r in zip(cases, seen, strict=True) if isinstance(c, dict)]
        returns = any(result is not None for result in results)
        if changed and returns and self.probe is call and not self.facts:
            self.bench.memory[self.name, "unclear"] = changed[0]
        kept = {AFTERWARDS + name for name in (*changed, *self.unchanged)}

        def counts(case: Case, reading: Reading, fact: str) -> bool:
            only_prints = PRINTED in reading and reading.get(RESULT, "") is None and not changed
            if self.facts and fact != "error":
                return fact in self.facts or fact.removeprefix(AFTERWARDS) in self.unchanged
            if fact in (RESULT, PRINTED):
                is_in_place = changed and not returns and isinstance(case, dict)
                return only_prints if fact == PRINTED else not (only_prints or is_in_place)
            if self.probe is call and (fact == KIND or fact.startswith(figures.TEXTS)):
                return not self.loose
            return fact in kept or not fact.startswith(AFTERWARDS)

        if unknown := set(self.facts).difference(*seen):
            raise GraderFault(f"{min(unknown)!r} is none of the facts {list(seen[0])}")
        demanded = [
            {fact: value for fact, value in reading.items() if counts(case, reading, fact)}
            for case, reading in zip(cases, seen, strict=True)
        ]
        for reading in demanded:  # an array may stand for either
            if KIND in reading and self.probe is call:
                reading[KIND] = readings.any_of([reading[KIND], MISSING])
        return demanded

    def wrong_definitions(self) -> Iterator[tuple[str, Mistake, str]]:
        """Each form of each mistake, as code that defines the exercise anew."""
        for title, fields in self.mistakes.items():
            mistake = Mistake(*fields)
            for form in [mistake.code] if isinstance(mistake.code, str) else mistake.code:
                code = textwrap.dedent(form).strip("\n")
                if self.name not in defined_in(code):
                    head = f"def {self.name}({self.definition.parameters}):\n"
                    code = head + textwrap.indent(code, "    ")
                try:
                    ast.parse(code)
                except SyntaxError as error:
                    raise GraderFault(f"the mistake {title!r} is not Python: {error}") from None
                yield title, mistake, code

    def readings_of_mistake(self, code: str) -> list[Reading]:
        """What a wrong definition does on the examples."""
        observe = functools.partial(self.bench.observe_solution, self.name, self.probe, self.shown)
        return self.bench.remembered((self.name, code), lambda: observe(code))

    def self_check(self) -> Examples:
        return self.bench.remembered((self.name, "self-check"), self._self_check)

    def _self_check(self) -> Examples:
        expected, named = self.expected(self.shown), []
        names = [part.partition("=")[0].strip() for part in self.definition.parameters.split(",")]
        given = {name for case in self.shown if isinstance(case, dict) for name in case}
        for title, mistake, code in self.wrong_definitions():
            differences = {}
            if mistake.facts or not mistake.mentions:
                seen = self.readings_of_mistake(code)
                found = map(_differences, seen, expected, [mistake.facts] * len(seen))
                differences = {index: facts for index, facts in enumerate(found) if facts}
            read = given & {n.id for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Name)}
            reads = [place for place, name in enumerate(names) if name in read]
            named.append(
                NamedMistake(title, mistake.why, differences, mistake.mentions, mistake.at, reads)
            )
        needs = [place for place in self.definition.needs if names[place] in given]
        words = self.advice, self.praise
        return Examples(self.probe, self.shown, expected, named, needs, *words, self.secret)


def _differences(reading: Reading, right: Reading, facts: Collection[str]) -> Reading:
    """What any answer with this mistake would give, where that is not right."""
    differences = {}
    for fact, want in right.items():
        got, kind = fact_of(reading, fact), want if isinstance(want, dict) else {}
        if (facts and fact not in facts) or not difference(got, want):
            continue
        if "$shares" in kind and isinstance(got, dict):
            got = readings.like(got)
        differences[fact] = readings.secret(got, kind["salt"]) if "$secret" in kind else got
    return differences
