"""The marks of an ordinary nbgrader assignment that shares the course."""

from typing import Any

from qcourse.course import Course
from qcourse.grading.model import GRADED, Autograded, Master
from qcourse.records.facts import BookEntry
from qcourse.records.people import labelled
from qcourse.records.scorecard import FINAL, WAITING, Scorecard
from qcourse.records.store import store_of


def has_stock_marks(course: Course, master: Master) -> bool:
    """Whether an adopted assignment still has the marks that stock nbgrader gave."""
    graded = course.students(master.name, "autograded") if master.is_adopted else []
    return bool(graded) and not any(store_of(course, master.name, s).result() for s in graded)


def ordinary_cards(assignment: Any) -> list[Scorecard]:
    """Totals only, as the gradebook has them. nbgrader would give 0 to work without marks."""
    cards = []
    for work in assignment.submissions:
        grades = [grade for notebook in work.notebooks for grade in notebook.grades]
        if any((grade.auto_score, grade.manual_score) != (None, None) for grade in grades):
            student = work.student
            name = " ".join(filter(None, (student.first_name, student.last_name)))
            card = Scorecard(student.id, name, student.id, "", Autograded(GRADED), BookEntry(), [])
            card.label = labelled(student.id)
            card.penalty = min(work.late_submission_penalty, work.score)
            card.score, card.max_score = work.score - card.penalty, assignment.max_score
            card.state = WAITING if work.needs_manual_grade else FINAL
            cards.append(card)
    return cards
