"""The gradebook's hand marks and rubrics, as the marking pages know them.

A mark's value is a dict: `ticks` has the ticked items with their points, `extra` any points beside
them, and `comment` the comment. With no ticks and None for `extra`, it has no score.
"""

from typing import Any

from qcourse.handmarks.rubric import Guide
from qcourse.handmarks.versions import Lineage, digest
from qcourse.records.facts import Basis
from qcourse.records.gradebook import Book
from qcourse.records.tables import Row

Value = dict[str, Any]
NO_MARK: Value = {"ticks": {}, "extra": None, "comment": ""}


def alias(assignment: str, student: str) -> str:
    """What stands for a student in pages and files."""
    return digest(assignment, student)


class Ledger:
    def __init__(self, book: Book, guides: dict[str, Guide]) -> None:
        self.book, self.maximum = book, book.master.points
        self.guides = {cell: guide for cell, guide in guides.items() if cell in book.graded}
        self.repriced: set[str] = set()  # the cells with an item whose points are new
        self.points = {
            cell: {text: self.item(cell, text).current.value for text in guide.items}
            for cell, guide in self.guides.items()
        }

    def _item_row(self, cell: str, text: str) -> tuple[str, float | None]:
        return digest(self.book.graded[cell], text), self.guides[cell].items[text]

    def item(self, cell: str, text: str) -> Lineage:
        """Points from a page hold until those in the source notebook change."""
        key, in_source = self._item_row(cell, text)
        row = self.book.marking.get(key)
        points = row["score"] if row["value"] == {"in_source": in_source} else in_source
        return Lineage.read(row["lineage"], points, "the source notebook")

    def put_item(self, cell: str, text: str, lineage: Lineage) -> None:
        key, in_source = self._item_row(cell, text)
        self.points[cell][text] = points = lineage.current.value
        if points != self.book.marking.get(key)["score"]:
            self.repriced.add(cell)
        self._put(key, cell, points, {"in_source": in_source}, lineage)

    def _put(self, key: str, cell: str, score: Any, value: Any, lineage: Lineage) -> None:
        self.book.marking.put(
            key, cell_id=self.book.graded[cell], score=score, value=value, lineage=lineage.stored()
        )

    def start(self, cell: str) -> float:
        """A rubric of deductions alone starts from full marks."""
        return self.maximum[cell] * (max(self.guides[cell].items.values(), default=0) < 0)

    def priced(self, cell: str, value: Value | None) -> Value | None:
        """With today's points. An item that has left the rubric keeps those that it had."""
        if not value:
            return None
        ticks = {text: self.points[cell].get(text, own) for text, own in value["ticks"].items()}
        return value | {"ticks": ticks}

    def score(self, cell: str, value: Value | None) -> float | None:
        if not value or (not value["ticks"] and value["extra"] is None):
            return None
        ticked = self.start(cell) + sum(value["ticks"].values()) if value["ticks"] else 0
        return round(max(0.0, min(ticked + (value["extra"] or 0), self.maximum[cell])), 6)

    def grade(self, student: str, cell: str) -> Row:
        return self.book.grade(student, cell)

    def _comment_row(self, grade: Row, cell: str) -> Row:
        home = self.book.commented.get(self.guides[cell].commented)
        return self.book.comments.get(grade["notebook_id"], home)

    def value(self, grade: Row, cell: str) -> Value | None:
        """As it was taken in, but with whatever Formgrader has changed since."""
        row, label = self.book.marking.get(grade["id"]), self.guides[cell].label
        value = row["value"] or NO_MARK
        comment = (self._comment_row(grade, cell)["manual_comment"] or "").strip()
        if label:
            comment = value["comment"] if label + value["comment"] in comment else ""
        if row["score"] != grade["manual_score"]:
            value = NO_MARK | {"extra": grade["manual_score"]}
        value = value | {"comment": comment}
        return None if value == NO_MARK else value

    def mark(self, grade: Row, cell: str) -> Lineage:
        """Its values are all priced, so that they can be compared."""
        stored = self.book.marking.get(grade["id"])["lineage"]
        lineage = Lineage.read(stored, self.value(grade, cell), "Formgrader")
        lineage.current, *lineage.disputed = (
            version._replace(value=self.priced(cell, version.value))
            for version in (lineage.current, *lineage.disputed)
        )
        return lineage

    def put_mark(self, grade: Row, cell: str, lineage: Lineage, given_for: Basis | None) -> None:
        value, label = lineage.current.value, self.guides[cell].label
        old, new = ((one or NO_MARK)["comment"] for one in (self.value(grade, cell), value))
        if old != new and (row := self._comment_row(grade, cell))["id"]:
            if label:
                others = (row["manual_comment"] or "").replace(old and label + old, "").strip()
                new = f"{others}\n\n{new and label + new}".strip()
            self.book.comments.put(row["notebook_id"], row["cell_id"], manual_comment=new or None)
        self.book.put_hand_mark(grade, self.score(cell, value), given_for)
        self.put_lineage(grade, cell, lineage)

    def put_lineage(self, grade: Row, cell: str, lineage: Lineage) -> None:
        self._put(grade["id"], cell, grade["manual_score"], lineage.current.value, lineage)
