"""Change many rows of a table at once. nbgrader's own methods commit once for each cell."""

from collections import defaultdict
from typing import Any

from nbgrader.api import new_uuid
from sqlalchemy import Table, bindparam, insert, select, update

Row = dict[str, Any]


class Rows:
    """A table's rows by key. Changes are collected, and only real ones are written."""

    def __init__(self, session: Any, table: Table, keys: tuple[str, ...], *where: Any) -> None:
        self.session, self.table, self.keys = session, table, keys
        found = session.execute(select(table).where(*where)).mappings()
        self.rows = {tuple(row[key] for key in keys): dict(row) for row in found}
        self.new: dict[str, Row] = {}
        self.changed: dict[str, Row] = defaultdict(dict)

    def get(self, *key: str | None) -> Row:
        """The row, or one of None that is never written."""
        return self.rows.get(key) or dict.fromkeys(self.table.columns.keys())

    def put(self, *key: str, **values: Any) -> Row:
        if key not in self.rows:
            row = self.get() | {"id": new_uuid()} | dict(zip(self.keys, key, strict=True))
            self.rows[key] = self.new[row["id"]] = row
        row = self.rows[key]
        for column, value in values.items():
            if row[column] != value:
                row[column] = value
                if row["id"] not in self.new:
                    self.changed[row["id"]][column] = value
        return row

    def write(self) -> None:
        if self.new:
            self.session.execute(insert(self.table), list(self.new.values()))
        alike = defaultdict(list)
        for row_id, values in self.changed.items():
            alike[frozenset(values)].append(values | {"row_id": row_id})
        for rows in alike.values():
            self.session.execute(
                update(self.table).where(self.table.c.id == bindparam("row_id")), rows
            )
