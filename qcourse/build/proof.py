"""All that `qcourse build` checks of one notebook, so that every problem is reported in one run."""

import ast
import copy
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from qcourse import source
from qcourse.build import audit, set_up
from qcourse.build.checks import check_named_mistakes, stored_checks, unclear_demands
from qcourse.build.claims import claims_in
from qcourse.build.kernel import errors_of_a_run
from qcourse.build.master import load_master
from qcourse.build.mutants import survivors
from qcourse.build.sources import metadata_problems, read_filled_in
from qcourse.course import Course
from qcourse.errors import CourseError, GraderFault, naming, raise_all
from qcourse.grading import variants
from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.document import read_cell
from qcourse.grading.model import Master
from qcourse.grading.trial import MEND, failed_tests, trial_of, tried
from qcourse.names import steps_of
from qcourse.source import JSON, read_source

VARIANTS_PROVEN = 20


def _set_up_in(path: Path) -> list[JSON]:
    return list(filter(source.is_set_up, read_source(path)["cells"])) if path.exists() else []


def set_up_for_students(course: Course, master: Master, with_checks: bool = True) -> str:
    """The finished set-up cell of one notebook, or nothing if it has none."""
    source_path, release = (
        course.notebook(s, master.name, master.title) for s in ("source", "release")
    )
    master = trial_of(master)[0]
    for cell in _set_up_in(source_path):
        others = [
            tried(load_master(course, name)) for name in master.settings.get("checks_from", [])
        ]
        earlier = "".join(cell["source"] for cell in _set_up_in(release))
        try:
            checks = stored_checks(master, others, earlier) if with_checks else {}
        except GraderFault as error:
            raise CourseError(f"{error}.") from None
        steps = (
            step for text, tests in master.handout.cells if not tests for step in steps_of(text)
        )
        given = {
            n for node, sets, _ in steps if not isinstance(node, ast.If | ast.For) for n in sets
        }
        parts, files = set_up.split(cell), _side_files(master, "".join(checks.values()))
        made = set_up.released(parts, course.root, checks, files, given - set(master.exercises))
        return f"{made}\n{parts.rest}".strip()
    return ""


def _side_files(master: Master, set_up_cell: str) -> dict[str, bytes]:
    """Those that students need, which includes any that a self-check's example names."""
    for_examples = (file for file in master.trial.for_answers if file in set_up_cell)
    return master.some_files(sorted({*master.trial.handed_out, *for_examples}))


def _solved(release: JSON, original: JSON, claims: list[JSON]) -> JSON:
    solved = copy.deepcopy(release)
    answers = {cell["id"]: cell["source"] for cell in source.code_cells(original)}
    for cell in source.code_cells(solved):
        if source.role(cell).get("solution"):
            cell["source"] = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", answers[cell["id"]])
    return solved | {"cells": solved["cells"] + claims}


class Proof:
    """Any of its `problems` stops the build. `findings` and `remarks` are told to the author."""

    def __init__(self, course: Course, master: Master) -> None:
        self.original = read_filled_in(course, master.name, master.title)
        self.claims = list(
            claims_in(read_source(course.notebook("source", master.name, master.title)))
        )
        self.master, failures = trial_of(master)
        self.problems = failures + failed_tests(self.master, master.tests)
        self.tests_work, self.remarks = not self.problems, list[str]()
        self.findings = [f"the solution earns all {_gradable_points(master):g} automatic marks"]
        with naming(master.name, master.title):
            if refused := list(metadata_problems(self.original)):
                raise_all(refused + self.problems)
            self.set_up = set_up_for_students(course, master, with_checks=self.tests_work)
        self.files = _side_files(self.master, self.set_up)
        self.beside = {} if master.set_up and set_up.packed(self.files) else self.files

    def check(self, release: JSON, secrets: list[audit.Secret]) -> None:
        """An adopted notebook is not run in a real kernel, since any of its cells may raise."""
        versions = [] if self.master.is_adopted else [(release, False)]
        versions += (
            [(_solved(release, self.original, self.claims), True)]
            if versions and self.tests_work
            else []
        )
        with ThreadPoolExecutor() as pool:
            runs = [
                pool.submit(errors_of_a_run, one, self.beside, solved) for one, solved in versions
            ]
            try:
                if self.tests_work:
                    self._check_tests(release)
            except GraderFault as error:
                self.problems.append(f"{error}.")
            self.problems += [problem for run in runs for problem in run.result()]
        self.findings += ["both run in a kernel"] if runs else []
        self._check_leaks(release, secrets)

    def _check_variants(self) -> None:
        tests = [test for test in self.master.tests if test.has_variants]
        values = {question.id: question.for_variant for question in self.master.questions}
        for number in range(VARIANTS_PROVEN):
            own = variants.variant(self.master, student_id := f"sample{number}")
            self.problems += [
                f"The solution fails {test.id} for the student id {student_id}. {MEND}"
                for test in variants.failed_on(own, tests)
            ]
        self.problems += [
            f"A value in the model answer of {name} cannot be worked out: {text}"
            for name, text in variants.with_values(own, values).items()
            if re.search(r"\(\w+Error: ", text)
        ]
        self.findings.append(f"it does so on {VARIANTS_PROVEN} variants")

    def _check_leaks(self, release: JSON, secrets: list[audit.Secret]) -> None:
        """What an adopted notebook's author typed into the handout is theirs to give away."""
        name, handout = self.master.name, "\n".join(cell["source"] for cell in release["cells"])
        leaks = list(audit.leaks_in_notebook(name, release, secrets))
        leaks += audit.leaks_in_files(name, self.beside, secrets, handout)
        self.findings += [] if leaks else ["and nothing leaks"]
        for leak in leaks:
            if leak.is_by_author and self.master.is_adopted:
                self.remarks.append(f"As under nbgrader, {leak.said}.")
            else:
                self.problems.append(
                    f"The release would leak: {leak.said}. Mend that, or take it out."
                )

    def _check_tests(self, release: JSON) -> None:
        master = self.master
        if master.has_variants:
            self._check_variants()
        blank = NotebookMarks(master, list(map(read_cell, release["cells"])), {}).marks
        if not (free := ", ".join(test for test, mark in blank.items() if mark.points)):
            self.findings.append("the blank earns none")
        elif master.is_adopted:
            self.remarks.append(f"As under nbgrader, the blank notebook earns marks: {free}.")
        else:
            self.problems.append(
                f"The blank notebook earns marks: {free}. Make each need an answer."
            )
        mistakes, problems = check_named_mistakes(master)
        self.problems += problems + unclear_demands(master)
        self.findings += [f"{mistakes} named mistakes are told apart"] if mistakes else []

        guarded, checks = master.trial.guarded, set_up.STORED_CHECK.findall(self.set_up)
        lists = {
            "These tests have no guard against a forged result": [
                *(test for test in master.trial.verdicts if test not in guarded),
                *(f"{test} ({', '.join(parts)})" for test, parts in guarded.items() if parts),
            ],
            "Not checked, for lack of a library": list(master.left_out),
            "The self-check has only the visible assertions for": [
                name for name, check in checks if "Examples(" not in check
            ],
        }
        self.remarks += [f"{title}: {', '.join(names)}." for title, names in lists.items() if names]
        if gaps := [] if master.is_adopted else survivors(master):
            title = (
                f"Of small edits of the solution, {len(gaps)} get through. Add inputs like theirs:"
            )
            self.remarks += [title, *(f"  {gap}" for gap in gaps)]


def _gradable_points(master: Master) -> float:
    return sum(test.points for test in master.tests if test.function not in master.left_out)
