"""What the judge tells a sandbox: the limits, the given code, and what to run."""

from dataclasses import dataclass, field

from qcourse.sandbox.lessons import Lessons

SET_UP = "_set_up"  # stands for the long definition in the set-up cell, which is seldom needed
TEST_MARKER = "#qcourse-test "  # with a test's id, the line above the visible part of that test
OUT_OF_MEMORY = 77  # a child's exit code


@dataclass(frozen=True)
class Policy:
    """The limits on each student's code. See `qcourse.course.QCourse`."""

    call_seconds: float
    total_seconds: int
    cell_seconds: float
    idle_seconds: float
    memory_mb: int
    scratch_mb: int
    confine: bool
    secrets: tuple[str, ...]  # folders that stay closed even if they lie among the libraries
    is_disposable: bool = False  # the machine grades one submission, so litter in /tmp harms nobody


@dataclass(frozen=True)
class Handout:
    """The code that students were given."""

    cells: tuple[tuple[str, str], ...]  # each source, and the function that it tests, if any
    earlier: tuple[tuple[str, str], ...]  # the same, as earlier releases had them
    exercises: tuple[str, ...]
    helpers: Lessons  # which hold the probes
    warm: tuple[str, ...]  # those that the tests use
    modules: tuple[str, ...]  # the names of those that lie beside the notebook


@dataclass
class Plan:
    """One run of a notebook."""

    cells: list[str]
    set_up: tuple[str, str] = ("", "")  # the definition that SET_UP stands for, and its call
    files: dict[str, bytes] = field(default_factory=dict)
    forgiving: bool = False
    is_trusted: bool = False  # the solution, whose every statement gets the full time
    runs_everything: bool = False  # demonstrations too, and each statement gets the full time
    right_code: dict[str, str] = field(default_factory=dict)  # by exercise, to replace a wrong one
    slow: set[str] = field(default_factory=set)
    needed: set[str] = field(default_factory=set)  # to be run, though slow or a demonstration
