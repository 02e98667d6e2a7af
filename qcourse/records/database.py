"""The connection to nbgrader's gradebook, and the one table that qcourse adds to it.

That table holds JSON documents by name. One transaction covers them and nbgrader's own rows.
"""

import contextlib
import secrets
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from nbgrader import api
from sqlalchemy import Column, MetaData, String, Table, Text, select
from sqlalchemy.exc import DatabaseError

from qcourse.course import Course
from qcourse.errors import CourseError

Document = TypeVar("Document")
DOCUMENTS = Table(
    "qcourse_documents",
    MetaData(),
    Column("name", String(256), primary_key=True),
    Column("json", Text),
)


@contextlib.contextmanager
def opened(course: Course) -> Iterator[Any]:
    """nbgrader's Gradebook. Nothing is stored unless the caller commits."""
    directory = course.directory
    try:
        with api.Gradebook(directory.db_url, directory.course_id or "default_course") as gradebook:
            DOCUMENTS.create(gradebook.engine, checkfirst=True)
            yield gradebook
    except DatabaseError as error:
        raise CourseError(f"The gradebook cannot be used: {error.orig}. No mark changed.") from None


def read_document(session: Any, name: str, kind: type[Document]) -> Document | None:
    text = session.scalar(select(DOCUMENTS.c.json).where(DOCUMENTS.c.name == name))
    return msgspec.json.decode(text, type=kind) if text else None


def write_document(session: Any, name: str, document: object) -> None:
    session.execute(DOCUMENTS.delete().where(DOCUMENTS.c.name == name))
    session.execute(
        DOCUMENTS.insert().values(name=name, json=msgspec.json.encode(document).decode())
    )


class Rows:
    """Some rows of one of nbgrader's tables, which are read and written in bulk.

    A class of 2,000 has 50,000 grades and comments. As the session's objects, they would take
    seconds to load and to flush, and nbgrader's own methods commit once for each.
    """

    def __init__(self, session: Any, model: Any, keys: tuple[str, ...], *where: Any) -> None:
        self.session, self.model, self.keys = session, model, keys
        found = session.execute(select(model.__table__).where(*where))
        columns = list(found.keys())
        rows = (dict(zip(columns, row, strict=True)) for row in found.all())
        self.rows = {tuple(map(row.get, keys)): row for row in rows}
        self.new: list[dict[str, Any]] = []
        self.changed: list[dict[str, Any]] = []

    def get(self, *key: str | None) -> dict[str, Any]:
        """Empty if there is no such row."""
        return self.rows.get(key, {})

    def put(self, *key: str, **values: Any) -> str:
        """Adds or changes a row, at most once, and returns its id."""
        if not (row := self.get(*key)):
            row = {"id": secrets.token_hex(16)} | dict(zip(self.keys, key, strict=True)) | values
            self.new.append(row)
        elif changes := {column: new for column, new in values.items() if row[column] != new}:
            self.changed.append(changes | {"id": row["id"]})
        return row["id"]

    def write(self) -> None:
        self.session.bulk_insert_mappings(self.model, self.new, render_nulls=True)
        self.session.bulk_update_mappings(self.model, sorted(self.changed, key=list))
