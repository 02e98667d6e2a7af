"""The commands that say who is in the course, and whose work is whose."""

import fnmatch
from pathlib import Path

import click

from qcourse.cli.common import FILE, report_and_say, say, working_on
from qcourse.errors import CourseError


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
    from qcourse.records.gradebook import changing_roster
    from qcourse.records.matching import add_rows
    from qcourse.records.term import students_in
    from qcourse.reports.summary import named

    if replace and not file:
        raise click.UsageError("--replace needs a FILE.")
    course, (rows, left_out) = Course.here(), read_class_list(file) if file else ([], [])
    with course.lock():
        with changing_roster(course) as known:
            before = set(known.people)
            in_file = set(add_rows(known.people, [person for person, _ in rows]))
            for person in before - in_file if replace else ():
                person.listed_as = ""
            if len(pair := list(dict.fromkeys(map(known.person_called, same or ())))) == 2:
                pair[0].absorb(pair[1])
                known.people.remove(pair[1])
        students = students_in(*pipeline.refresh_term(course, bool(file or same))[1:])
    say([student.described for student in students])
    new = (
        f" {file.name} lists {len(rows)}, of whom {len(in_file - before)} are new." if file else ""
    )
    say([f"People in the course: {sum(not s.is_unplaced for s in students)}.{new}"])
    say(named({"Rows that are no student's": left_out}))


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

    if bool(student) == nobody:
        raise click.UsageError("Give either a STUDENT or --nobody.")
    with working_on(assignment) as (course, master):
        with pipeline.recording(course, master) as book:
            strays = [
                file
                for line, file in book.decisions.stray_files.items()
                if line.startswith(f"{work}: ") or fnmatch.fnmatchcase(line, f"{work}: *")
            ]
            if work not in course.students(assignment, "submitted") and (student or not strays):
                raise CourseError(
                    f"{work} was not loaded. Take it out of the download, and run `qcourse grade "
                    f"{assignment} FILE --student {student}`."
                    if strays
                    else f"No submission of {assignment}, and no file, is called {work!r}."
                )
            for file in strays:
                file.is_settled |= nobody
            book.decisions.dismissed.add(work)
            if student:
                book.decisions.dismissed.remove(work)
                owner = book.roster.person_called(student)
                label = book.store(work).attempts.person.label(work, assignment)
                for person in book.roster.people:  # in case it was given to somebody else before
                    person.placed = [one for one in person.placed if one not in label.ids]
                owner.placed += label.ids
        report_and_say(book)
