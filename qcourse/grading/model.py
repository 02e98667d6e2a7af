"""What grading takes and what it gives, as plain data."""

import ast
import functools
import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from qcourse.errors import CourseError
from qcourse.kit.checks import missing_library
from qcourse.kit.diagnosis import Finding
from qcourse.sandbox.policy import Handout, Policy

GRADED, GRADER_ERROR = "graded", "grader-error"
WAITS = "waits for a person"  # in place of a mistake's name
FORMAT = 1  # of result.json

Files = dict[str, bytes | None]  # by name; None stands for a file that is past the size limit


@functools.cache
def code_digest(*folders: str) -> str:
    """Identifies these parts of the package by their code."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for folder in folders for path in (package / folder).rglob("*")):
        digest.update(path.read_bytes() if path.suffix in (".py", ".html") else b"")
    return digest.hexdigest()


def kit_digest() -> str:
    """Of the code that can change a mark."""
    return code_digest("catalogue", "grading", "kit", "marking", "sandbox")


def _meaning(code: str) -> str:
    """The same for code that differs only in its comments and layout."""
    try:
        return ast.unparse(ast.parse(code))
    except SyntaxError:
        return code


@dataclass(frozen=True)
class Test:
    id: str
    function: str
    points: float
    source: str


@dataclass(frozen=True)
class Question:
    """A cell that is marked by hand."""

    id: str
    points: float
    index: int  # among the master's cells
    is_task: bool  # nbgrader's task cells have no answer of their own


@dataclass(repr=False, eq=False)
class Master:
    """An assignment, as the grader needs it."""

    name: str
    notebook: dict[str, Any]  # without solutions, hidden tests and mark schemes
    solution: list[str]  # the instructor's code cells
    tests: list[Test]
    questions: list[Question]
    exercises: list[str]  # every function that students write, graded or not
    others: dict[str, list[str]]  # the graded functions of the course's other assignments
    libraries: dict[str, list[str]]  # by function: those without which it is left out
    policy: Policy
    seed: int
    kit: str = field(default_factory=kit_digest)

    @property
    def functions(self) -> list[str]:
        return list(dict.fromkeys(test.function for test in self.tests))

    @property
    def settings(self) -> dict[str, Any]:
        return self.notebook["metadata"].get("qcourse", {})

    @functools.cached_property
    def handout(self) -> Handout:
        """The code cells that students get, but for the set-up cell, which the build rewrites."""
        tested = {test.id: test.function for test in self.tests}
        cells = [
            (cell["source"], tested.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), ""))
            for cell in self.notebook["cells"]
            if cell["cell_type"] == "code" and not re.search(r"(?m)^from qcourse", cell["source"])
        ]
        return Handout(tuple(cells), tuple(self.exercises))

    @property
    def points(self) -> dict[str, float]:
        return {t.id: t.points for t in self.tests} | {q.id: q.points for q in self.questions}

    @functools.cached_property
    def digest(self) -> str:
        """Of all of it."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()

    @functools.cached_property
    def grader(self) -> str:
        """A digest of just what can change a result, apart from the submission."""
        lacking = {missing_library(libraries) for libraries in self.libraries.values()}
        content = (
            [(test.id, test.points, _meaning(test.source)) for test in self.tests],
            [(question.id, question.is_task) for question in self.questions],
            list(filter(None, map(_meaning, self.solution))),
            sorted(filter(None, lacking)),
            self.settings.get("hand_in", []),
            replace(self.policy, secrets=()),
            self.seed,
            self.kit,
        )
        return hashlib.sha256(repr(content).encode()).hexdigest()


@dataclass
class Verdict:
    """The outcome of one test cell. `points` is None if the grader cannot know it."""

    points: float | None
    finding: Finding | None = None
    parts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_left_out(self) -> bool:
        """Whether it could be graded for nobody, for lack of a library that the course uses."""
        return self.points is None and bool(self.finding and self.finding.mistake != WAITS)


@dataclass
class Result:
    status: str
    notes: list[str] = field(default_factory=list)  # for work that was not graded, the cause
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by test
    code: dict[str, str] = field(default_factory=dict)  # by function, with its helpers
    written: dict[str, str] = field(default_factory=dict)  # by question, unless plainly left blank
    unplaced: list[str] = field(default_factory=list)  # text that belongs to no question
    missing: list[str] = field(default_factory=list)  # files that were asked for
    seed: int = 0
    submission: str = ""  # a digest of the files
    grader: str = ""  # a digest of all else that the marks depend on

    def to_json(self) -> bytes:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1).encode()

    @classmethod
    def from_json(cls, data: bytes) -> "Result":
        fields = json.loads(data)
        if fields.pop("format") > FORMAT:
            raise CourseError("This course was graded by a newer qcourse. Upgrade this one.")
        fields["verdicts"] = {
            test: Verdict(v["points"], v["finding"] and Finding(*v["finding"]), v["parts"])
            for test, v in fields["verdicts"].items()
        }
        return cls(**fields)
