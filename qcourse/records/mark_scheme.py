"""What each cell of an assignment is marked on: its rubric, and the student's work that counts."""

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, Autograded, Master, Question
from qcourse.grading.prose import UNREAD
from qcourse.lexing import defined_in, squeezed
from qcourse.records.hand_marks import Basis, History, Rubric, short_digest
from qcourse.records.rubric import model_and_items
from qcourse.source import JSON, Test, name_of, role


def answer_cell(cells: list[JSON], test: Test) -> JSON | None:
    """The last one above a test that defines its function, or else just the last."""
    above = cells[: [name_of(cell) for cell in cells].index(test.id)]
    answers = [c for c in above[::-1] if role(c).get("solution") and c["cell_type"] == "code"]
    defining = [c for c in answers if test.function.rpartition("/")[2] in defined_in(c["source"])]
    return next(iter(defining + answers), None)


def _rests_on(notebook: Master, question: Question) -> list[str]:
    """The ids of the cells whose output is shown with a question, nearest first.

    Unless the notebook's setting `rests_on` names them, they are the cells since the last question
    that has code below it. Those above the first answer are alike for everyone, and are left out.
    """
    cells, chosen = notebook.notebook["cells"], notebook.settings.get("rests_on", {})
    ids = {name: cell["id"] for cell in cells for name in (cell["id"], name_of(cell))}
    try:
        named = {ids[name]: [ids[cell] for cell in own] for name, own in chosen.items()}
    except (AttributeError, KeyError, TypeError):
        raise CourseError(
            f"In {notebook.title}.ipynb, `rests_on` must be like "
            '{"a question": ["a cell"]}, with the ids of its own cells.'
        ) from None
    code = [i for i, cell in enumerate(cells[: question.index]) if cell["cell_type"] == "code"]
    earlier = [q.index + 1 for q in notebook.questions if q.index < max(code, default=0)]
    first = next((i for i, cell in enumerate(cells) if role(cell).get("solution")), 0)
    start = max(earlier, default=first if first < max(code, default=0) else 0)
    end = question.index + (cells[question.index]["cell_type"] == "code")
    return named.get(ids[question.id], [cell["id"] for cell in cells[start:end]][::-1])


class MarkScheme:
    """Each dict is by cell. nbgrader keeps marks at tests, and comments at the answers above."""

    def __init__(self, course: Course, master: Master, repriced: dict[str, dict[str, History]]):
        self.master, cells = master, master.notebook["cells"]
        self.rests_on = {
            master.qualified(one.title, question.id): [
                master.qualified(one.title, cell) for cell in _rests_on(one, question)
            ]
            for one in master.notebooks
            for question in one.questions
        }
        homes = {test: home for test in master.tests if (home := answer_cell(cells, test))}
        self.tests_of = {  # for the answers that have no mark of their own
            name_of(cell): [test for test, home in homes.items() if home is cell]
            for cell in cells
            if role(cell).get("solution") and name_of(cell) not in self.rests_on
        }
        items = {q.id: model_and_items(course, q)[1] for q in master.questions}
        self.rubrics = {
            cell: Rubric(points, items.get(cell, {}), repriced.setdefault(cell, {}))
            for cell, points in (master.points | dict.fromkeys(self.tests_of, 0.0)).items()
        }

    def results_for(self, question: Question, result: Autograded) -> list[str]:
        """The student's figures and output that an answer rests on."""
        return [result.outputs[c] for c in self.rests_on[question.id] if c in result.outputs]

    def bases(self, result: Autograded) -> dict[str, Basis]:
        """What a marker has before them, at each cell that takes a mark or a comment."""
        submission, found = result.submission[:16], {}

        def basis(cell: str, texts: list[str], automatic: float | None = None) -> Basis:
            answer = squeezed(" ".join(texts)) if result.status == GRADED else result.submission
            return Basis(
                short_digest(answer), automatic, self.rubrics[cell].maximum, "", "", submission
            )

        for test in self.master.tests:
            auto, code = result.auto_marks.get(test.id), result.code.get(test.function, "")
            found[test.id] = basis(test.id, [code], auto.points if auto else None)
        for cell, tests in self.tests_of.items():
            found[cell] = basis(cell, [found[test.id].answer for test in tests] or [submission])
        for question in self.master.questions:
            answer = result.written.get(question.id)
            texts = [answer] if answer else result.unplaced
            beside = [*self.results_for(question, result), *result.unplaced]
            beside += filter(None, [result.for_variant.get(question.id)])
            beside += [] if answer else result.written.values()
            if question.is_task:
                texts = [*result.code.values(), *result.written.values(), *result.unplaced]
            # A task may be about anything, and so may a document that no page can show.
            if question.is_task or any(text.endswith(UNREAD) for text in result.unplaced):
                beside = [submission]
            found[question.id] = basis(question.id, texts)._replace(
                context=short_digest("\0".join(beside)), rubric=self.rubrics[question.id].digest
            )
        return found
