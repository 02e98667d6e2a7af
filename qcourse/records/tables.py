"""Change many rows of a table at once. nbgrader's own methods commit once for each cell."""

import secrets
from collections import defaultdict
from typing import Any

from sqlalchemy import Table, bindparam, insert, select, update

Row = dict[str, Any]


class Rows:
    """A table's rows by key. Changes are collected, and only real ones are written."""

    def __init__(self, session: Any, table: Table, keys: tuple[str, ...], *where: Any) -> None:
        self.session, self.table, self.keys = session, table, keys
        self.blank = dict.fromkeys(table.columns.keys())
        found = session.execute(select(table).where(*where)).all()
        rows = [dict(zip(self.blank, row, strict=True)) for row in found]
        self.rows = {tuple(map(row.get, keys)): row for row in rows}
        self.new: dict[str, Row] = {}
        self.changed: dict[str, Row] = defaultdict(dict)

    def get(self, *key: str | None) -> Row:
        """The row, or one of None that is never written."""
        return self.rows.get(key) or self.blank

    def put(self, *key: str, **values: Any) -> Row:
        if key not in self.rows:
            row: Row = self.blank | dict(zip(self.keys, key, strict=True)) | values
            row["id"] = row["id"] or secrets.token_hex(16)  # of the form of nbgrader's
            self.rows[key] = self.new[row["id"]] = row
            return row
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
