"""The connection to nbgrader's gradebook, and the one table that qcourse adds to it.

That table holds JSON documents by name. One transaction covers them and nbgrader's own rows.
"""

import contextlib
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
