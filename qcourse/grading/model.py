"""What grading takes and what it gives, as plain data."""

import ast
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from qcourse.errors import CourseError
from qcourse.runtime.checks import missing_library
from qcourse.runtime.diagnosis import Diagnosis
from qcourse.sandbox.lessons import Lessons
from qcourse.sandbox.policy import Handout, Policy
from qcourse.source import JSON, VALUE, Definition, Test, code_cells, name_of, role

GRADED, GRADER_ERROR = "graded", "grader-error"
WAITS = "waits for a person"  # in place of a mistake's name
ADOPTED_AS = "notebook"  # the setting that holds an adopted notebook's title, which a copy lacks
FORMAT = 2  # of result.json; in 1, a diagnosis had three fields

Files = dict[str, bytes | None]  # by name; None stands for a file that is past the size limit


@functools.cache
def code_digest(*parts: str) -> str:
    """Identifies these parts of the package by their code."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(p for part in parts for p in [package / part, *(package / part).rglob("*")]):
        digest.update(path.read_bytes() if path.suffix in (".py", ".html") else b"")
    return digest.hexdigest()


def engine_digest() -> str:
    """Of the code that can change a mark."""
    return code_digest(
        "grading", "marking", "runtime", "sandbox", "lexing.py", "names.py", "source.py"
    )


@functools.lru_cache(maxsize=256)
def _meaning(code: str) -> str:
    """The same for code that differs only in its comments and layout."""
    try:
        return ast.unparse(ast.parse(code))
    except SyntaxError:
        return code


@dataclass(frozen=True)
class Question:
    """A cell that is marked by hand."""

    id: str
    points: float
    index: int  # among the master's cells
    is_task: bool  # nbgrader's task cells have no answer of their own
    source: str = ""  # the cell as its author wrote it, with the model answer and the rubric

    @property
    def for_variant(self) -> str:
        """The lines of its model answer that hold a `{{value: ...}}`."""
        return "\n".join(filter(VALUE.search, self.source.split("\n")))


class Verdict(NamedTuple):
    """How a test cell went beside an answer."""

    error: str = ""  # the name of a built-in exception, unless it ran to its end
    line: int = 0  # of the test, where that was raised
    own_line: str = ""  # of the notebook's other code, if it came from there
    lacked: bool = False  # whether it came from something that the grader lacks
    complained: bool = False  # whether the test wrote to standard error
    value: float | bool | None = None  # of the cell's last expression
    parts: tuple[tuple[str, float, bool, int], ...] = ()  # label, weight, passed, failing line
    detail: str = ""  # the error's own text, which is kept only of the solution


@dataclass(frozen=True)
class Trial:
    """What running the solution has shown. See `grading.trial`."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)  # of the tests that need a kernel
    # Those of them that the judge can repeat, each with the labels of any parts that it cannot.
    guarded: dict[str, list[str]] = field(default_factory=dict)
    needed: tuple[str, ...] = ()  # the demonstrations that the solution depends on
    is_ready: bool = False  # whether the tests need the cells under `if ready(...)`
    handed_out: tuple[str, ...] = ()  # the side files that students need
    for_answers: tuple[str, ...] = ()  # and those too that `Marks` hands to their functions
    for_solution: tuple[str, ...] = ()  # those that only the solution needs
    for_tests: tuple[str, ...] = ()  # all of these, and those that only the hidden tests need


@dataclass(repr=False, eq=False)
class Master:
    """An assignment, as the grader needs it.

    Each of its notebooks is a Master too, and is graded alone. If there are several, the
    assignment's own fields hold all of theirs in a row, which is what the reports read.
    """

    name: str
    title: str  # of the notebook: its file's name without .ipynb
    notebook: dict[str, Any]  # without solutions, hidden tests and mark schemes
    earlier: dict[str, list[str]]  # by cell, its wording in earlier releases
    set_up: str  # the helpers as students get them, but without the self-checks' data
    set_up_imports: str  # the same, as the source imports them
    solution: list[str]  # the instructor's code cells
    tests: list[Test]
    questions: list[Question]
    exercises: dict[str, Definition]  # all that students write, graded or not
    others: dict[str, list[str]]  # the exercises of the course's other assignments
    own_lines: tuple[str, ...]  # the handout's lines that no other notebook of the course has
    libraries: dict[str, list[str]]  # by exercise: those without which it is left out
    lessons: Lessons  # the course's modules that the tests and the set-up cell import
    warm: list[str]  # the helper modules that the tests import
    files: dict[str, bytes]  # all that lies beside the notebook, secret or not
    policy: Policy
    seed: int
    engine: str = field(default_factory=engine_digest)
    members: tuple["Master", ...] = ()  # its notebooks, if it has several
    trial: Trial = field(default_factory=Trial)  # which `grading.trial.tried` fills in
    variant_of: "Master | None" = None  # if a student's id has been typed into this one

    def __repr__(self) -> str:
        return f"<Master {self.digest}>"

    @functools.cached_property
    def notebooks(self) -> list["Master"]:
        return [replace(member, policy=self.policy) for member in self.members] or [self]

    @functools.cached_property
    def _shared_names(self) -> set[str]:
        names = Counter(
            name
            for member in self.members
            for cells in [member.notebook["cells"]]
            for name in {*member.exercises, *map(name_of, cells), *(cell["id"] for cell in cells)}
        )
        return {name for name, count in names.items() if count > 1}

    def qualified(self, title: str, name: str) -> str:
        """A cell or an exercise is called `title/name` if another notebook has that name too."""
        return f"{title}/{name}" if name in self._shared_names else name

    def joined(self, notebooks: list[JSON]) -> JSON:
        """One version of each of its notebooks, as one notebook with qualified ids."""
        cells = []
        for member, notebook in zip(self.notebooks, notebooks, strict=True):
            for cell in notebook["cells"]:
                own = role(cell) | {"grade_id": self.qualified(member.title, name_of(cell))}
                renamed = {
                    "id": self.qualified(member.title, cell["id"]),
                    "metadata": {"nbgrader": own},
                }
                cells.append(cell | renamed if self.members else cell)
        return notebooks[0] | {"cells": cells}

    @property
    def is_adopted(self) -> bool:
        """Whether it was written for stock nbgrader."""
        return ADOPTED_AS in self.settings

    @property
    def has_variants(self) -> bool:
        return any(test.has_variants for test in self.tests)

    def shared_for(self, test: Test) -> "Master":
        """The master under which what is learned of this test can be remembered."""
        return self if test.has_variants else self.variant_of or self

    def some_files(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: self.files[name] for name in names}

    @property
    def solution_cells(self) -> tuple[str, ...]:
        """The solution with the imports of its set-up cell."""
        return self.set_up_imports, *self.solution

    @property
    def functions(self) -> list[str]:
        return list(dict.fromkeys(test.function for test in self.tests))

    @property
    def settings(self) -> dict[str, Any]:
        return self.notebook["metadata"].get("qcourse", {})

    @functools.cached_property
    def handout(self) -> Handout:
        if self.variant_of:  # so that all variants share a warm process
            return self.variant_of.handout
        tested = {test.id: test.function for test in self.tests}
        cells = [(c, tested.get(name_of(c), "")) for c in code_cells(self.notebook)]
        return Handout(
            tuple((cell["source"], tests) for cell, tests in cells),
            tuple(
                (old, tests) for cell, tests in cells for old in self.earlier.get(cell["id"], ())
            ),
            tuple(self.exercises),
            self.lessons.helpers_only(),
            tuple(self.warm),
            tuple(file.removesuffix(".py") for file in self.files if file.endswith(".py")),
        )

    @property
    def left_out(self) -> dict[str, str]:
        """The exercises that cannot be graded here, each with the library that it lacks."""
        lacking = {name: missing_library(needed) for name, needed in self.libraries.items()}
        return {name: library for name, library in lacking.items() if library}

    @property
    def points(self) -> dict[str, float]:
        return {t.id: t.points for t in self.tests} | {q.id: q.points for q in self.questions}

    @functools.cached_property
    def digest(self) -> str:
        """Of all of it."""
        return hashlib.sha256(
            repr([getattr(self, own.name) for own in fields(self)]).encode()
        ).hexdigest()

    @functools.cached_property
    def grader(self) -> str:
        """A digest of just what can change a result, apart from the submission."""
        content = (
            [(test.id, test.points, _meaning(test.source)) for test in self.tests],
            [(question.id, question.is_task) for question in self.questions],
            list(filter(None, map(_meaning, self.solution))),
            [question.for_variant for question in self.questions],
            self.left_out,
            [(name, _meaning(text)) for name, text in self.lessons.modules],
            self.files,
            [self.settings.get(key, []) for key in ("hand_in", "files")],
            replace(self.policy, secrets=()),
            self.seed,
            self.engine,
        )
        return hashlib.sha256(repr(content).encode()).hexdigest()


def assignment_of(members: list[Master]) -> Master:
    """The Master of an assignment with these notebooks."""
    if len(members) == 1:
        return members[0]
    whole = replace(members[0], members=tuple(members))
    tests, questions, start = [], [], 0
    exercises, libraries = dict[str, Definition](), dict[str, list[str]]()
    for member in members:
        qualified = functools.partial(whole.qualified, member.title)
        tests += [
            replace(t, id=qualified(t.id), function=qualified(t.function)) for t in member.tests
        ]
        questions += [
            replace(q, id=qualified(q.id), index=start + q.index) for q in member.questions
        ]
        exercises |= {qualified(name): one for name, one in member.exercises.items()}
        libraries |= {qualified(name): own for name, own in member.libraries.items()}
        start += len(member.notebook["cells"])
    return replace(
        whole,
        notebook=whole.joined([member.notebook for member in members]),
        solution=[cell for member in members for cell in member.solution],
        tests=tests,
        questions=questions,
        exercises=exercises,
        libraries=libraries,
    )


@dataclass
class AutoMark:
    """The automatic mark of one test cell. `points` is None if the grader cannot know it."""

    points: float | None
    diagnosis: Diagnosis | None = None
    parts: list[dict[str, Any]] = field(default_factory=list)
    failing: list[Any] = field(default_factory=list, repr=False)  # only for an appeal; not stored

    @property
    def is_left_out(self) -> bool:
        """Whether it could be graded for nobody, for lack of a library that the course uses."""
        return self.points is None and bool(self.diagnosis and self.diagnosis.mistake != WAITS)


@dataclass
class Autograded:
    """What grading made of one submission."""

    status: str
    notes: list[str] = field(default_factory=list)  # for work that was not graded, the cause
    auto_marks: dict[str, AutoMark] = field(default_factory=dict)  # by test
    code: dict[str, str] = field(default_factory=dict)  # by function, with its helpers
    written: dict[str, str] = field(default_factory=dict)  # by question, unless plainly left blank
    unplaced: list[str] = field(default_factory=list)  # text that belongs to no question
    missing: list[str] = field(default_factory=list)  # files that were asked for
    from_source: str = ""  # what it holds that only the source notebook should
    student_id: str = ""  # as it was typed, if the assignment has variants
    for_variant: dict[str, str] = field(default_factory=dict)  # by question, the right numbers
    seed: int = 0
    own_work: dict[str, str] = field(default_factory=dict)  # see `grading.own_work`
    outputs: dict[str, str] = field(default_factory=dict)  # by cell: saved output, as markdown
    submission: str = ""  # a digest of the files
    grader: str = ""  # a digest of all else that the marks depend on

    def to_json(self) -> bytes:
        stored = {"format": FORMAT} | vars(self)
        stored["verdicts"] = {
            test: {"points": auto.points, "finding": auto.diagnosis, "parts": auto.parts}
            for test, auto in self.auto_marks.items()
        }
        del stored["auto_marks"]
        return json.dumps(stored).encode()

    @classmethod
    def from_json(cls, data: bytes) -> "Autograded":
        stored = json.loads(data)
        if stored.pop("format") > FORMAT:
            raise CourseError("This course was graded by a newer qcourse. Upgrade this one.")
        stored["auto_marks"] = {
            test: AutoMark(v["points"], v["finding"] and Diagnosis(*v["finding"]), v["parts"])
            for test, v in stored.pop("verdicts").items()
        }
        return cls(**stored)
