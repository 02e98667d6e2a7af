"""The commands that say who is in the course, and whose work is whose."""

import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.cli.reporting import FILE
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.records.people import Person


def _person(people: list["Person"], text: str) -> "Person":
    from qcourse.records.matching import match
    from qcourse.records.people import labelled

    owner, candidates, _ = match(people, [typed := labelled(text)])[typed]
    if not owner:
        fits = " and ".join(person.who for person in candidates) or "nobody on the roster"
        raise CourseError(f"{text!r} fits {fits}. `qcourse roster` shows everyone's ids.")
    return owner


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--replace", is_flag=True, help="Take those whom FILE lacks off the class list.")
@click.option("--same", nargs=2, metavar="ID ID", help="Say that two on the list are one person.")
def roster(file: Path | None, replace: bool, same: tuple[str, str] | None) -> None:
    """Take in a class list, and show who is in the course, under which ids.

    FILE is a .csv or .xlsx file with a column of ids, logins, emails or names. Lists add up.
    """
    from qcourse import pipeline
    from qcourse.course import Course
    from qcourse.intake.class_list import read_class_list
    from qcourse.records.decisions import deciding
    from qcourse.records.matching import add_rows
    from qcourse.records.nbgrader_students import take_nbgraders_students
    from qcourse.records.term import students_in
    from qcourse.reports.summary import named

    if replace and not file:
        raise click.UsageError("--replace needs a FILE.")
    course, (rows, left_out) = Course.here(), read_class_list(file) if file else ([], [])
    with course.lock():
        with deciding(course) as decided:
            take_nbgraders_students(decided)
            before = len(people := decided.people)
            in_file = set(add_rows(people, [person for person, _ in rows]))
            for person in people:
                person.is_on_class_list = person in in_file or (person.is_on_class_list > replace)
            if len(pair := list({_person(people, text): None for text in same or ()})) == 2:
                pair[0].absorb(pair[1])
                people.remove(pair[1])
        students = students_in(*pipeline.refresh_term(course, bool(file or same))[1:])
    say([student.described for student in students])
    said = [f"People in the course: {sum(not s.is_unplaced for s in students)}."]
    if file:
        said.append(
            f"{file.name} lists {len(rows)}, of whom {max(len(people) - before, 0)} are new."
        )
    say([" ".join(said), *named({"Rows that are no student's": left_out})])


@click.command()
@click.argument("assignment")
@click.argument("work")
@click.argument("student", required=False)
@click.option("--nobody", is_flag=True, help="It is no student's work, and holds up no 0.")
def place(assignment: str, work: str, student: str | None, nobody: bool) -> None:
    """Say whose a submission is that fits nobody on the roster.

    WORK is its id in the report, or the name of a file that was not placed, or a pattern of such
    names, as in "*.docx".
    """
    from qcourse import pipeline
    from qcourse.records.decisions import deciding
    from qcourse.records.store import store_of
    from qcourse.reports.summary import summary

    if bool(student) == nobody:
        raise click.UsageError("Give either a STUDENT or --nobody.")
    with working_on(assignment) as (course, master):
        with deciding(course) as decided:
            decisions, is_filed = (
                decided[assignment],
                work in course.students(assignment, "submitted"),
            )
            files = [
                file
                for line, file in decisions.stray_files.items()
                if line.startswith(f"{work}: ") or fnmatch.fnmatchcase(line, f"{work}: *")
            ]
            if not (is_filed or files):
                raise CourseError(
                    f"No submission of {assignment}, and no file, is called {work!r}."
                )
            if student and not is_filed:
                raise CourseError(
                    f"{work} was not loaded. Take it out of the download, and run `qcourse grade "
                    f"{assignment} FILE --student {student}`."
                )
            others = [one for one in decisions.dismissed if one != work]
            decisions.dismissed = others + [work] * (nobody and is_filed)
            for file in files:
                file["settled"] |= nobody
            if student:
                owner = _person(decided.people, student)
                label = store_of(course, assignment, work).attempts.person.label(work, assignment)
                for person in decided.people:  # in case it was given to somebody else before
                    person.placed = [one for one in person.placed if one not in label.ids]
                owner.placed += label.ids
        say(summary(course, master, pipeline.report(course, master)))
