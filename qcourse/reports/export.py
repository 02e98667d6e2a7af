"""`nbgrader export`, with the stock columns, but safe to open in a spreadsheet."""

import csv
from pathlib import Path
from typing import Any

from nbgrader.plugins import ExportPlugin

from qcourse.reports.pages import as_text

COLUMNS = (
    "assignment duedate timestamp student_id last_name first_name email "
    "raw_score late_submission_penalty score max_score"
)


class QuotedCsv(ExportPlugin):
    """The stock export quotes nothing, and gives 0 to work that was not graded."""

    def export(self, gradebook: Any) -> None:
        names, ids = ({*map(str, wanted)} for wanted in (self.assignment, self.student))
        with Path(self.to or "grades.csv").open("w", encoding="utf-8", newline="") as out:
            sheet = csv.writer(out)
            sheet.writerow(COLUMNS.split())
            for assignment in (a for a in gradebook.assignments if a.name in (names or [a.name])):
                handed_in = {work.student_id: work for work in assignment.submissions}
                for student in (s for s in gradebook.students if s.id in (ids or [s.id])):
                    work = handed_in.get(student.id)
                    who = student.id, student.last_name, student.first_name, student.email
                    about = [assignment.name, assignment.duedate, work and work.timestamp]
                    texts = [as_text(text or "") for text in who]
                    sheet.writerow([*about, *texts, *_marks(work), assignment.max_score])


def _marks(work: Any) -> list[float | None]:
    grades = [grade for notebook in work.notebooks for grade in notebook.grades] if work else []
    if all(grade.auto_score is None for grade in grades):
        return [None] * 3
    penalty = work.late_submission_penalty
    return [work.score, penalty, max(0.0, work.score - penalty)]
