"""Some definitions as the student typed them, with the place of each syntax node in that text."""

import ast
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

LOOPS = ast.For, ast.While


def is_idle(node: Any) -> bool:
    """Whether this is a docstring or `pass`."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)


def names_within(node: ast.AST, use: Any = ast.AST) -> list[str]:
    """Each variable once. With a `use` of `ast.Load` or `ast.Store`, only those read or set."""
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return list(dict.fromkeys(name.id for name in names if isinstance(name.ctx, use)))


class Source:
    """Offsets count the characters of `code`."""

    def __init__(self, code: str) -> None:
        self.code, self.tree, self.lines = code, ast.parse(code), code.split("\n")
        self.line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        self.parents: dict[Any, Any] = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }

    def offset(self, line: int, column: int) -> int:
        """Python counts a line's columns in bytes."""
        return self.line_starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def span(self, node: Any) -> tuple[int, int]:
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def text(self, node: ast.AST) -> str:
        return self.code[slice(*self.span(node))]

    def margin(self, statement: ast.stmt) -> str:
        """What stands before a statement on its line."""
        return self.lines[statement.lineno - 1][: statement.col_offset]

    def block(self, statements: Sequence[ast.stmt], margin: str) -> str:
        """The lines of these statements, moved to another margin."""
        lines = self.lines[statements[0].lineno - 1 : statements[-1].end_lineno]
        return textwrap.indent(textwrap.dedent("\n".join(lines)), margin)

    def enclosing(self, node: Any) -> Iterator[Any]:
        """The nodes around this one, innermost first."""
        while node := self.parents.get(node):
            yield node

    def siblings(self, node: ast.AST) -> tuple[str, list[Any]]:
        """The field of its parent that holds a node, and all the nodes in that field."""
        fields = ast.iter_fields(self.parents[node])
        lists = ((name, value if isinstance(value, list) else [value]) for name, value in fields)
        return next((name, nodes) for name, nodes in lists if node in nodes)
