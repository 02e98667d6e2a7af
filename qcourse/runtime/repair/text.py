"""Some definitions as the student typed them, so that an edit leaves all else as it was."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

LOOSE = ast.BinOp, ast.BoolOp, ast.Compare, ast.UnaryOp, ast.IfExp, ast.Lambda
TIGHT = re.compile(r"(?:[\w.]|\([^()]*\)|\[[^][]*\])+")


class Text:
    def __init__(self, code: str) -> None:
        self.code, self.tree = code, ast.parse(code)
        self.lines = code.split("\n")
        self.starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        self.spans: dict[ast.AST, tuple[int, int]] = {}
        nodes = list(ast.walk(self.tree))
        self.parents = {part: node for node in nodes for part in ast.iter_child_nodes(node)}
        looked_up = (self.of(node) for node in nodes if isinstance(node, ast.Subscript))
        self.cells = list(dict.fromkeys(looked_up))[:6]

    def walk(self, function: ast.FunctionDef) -> Iterator[ast.AST]:
        """In reading order, without decorators, defaults and formatted strings."""
        waiting: list[ast.AST] = [*function.body[::-1]]
        while waiting:
            yield (node := waiting.pop())
            if self.is_editable(node) and not isinstance(node, ast.Assert):
                waiting += list(ast.iter_child_nodes(node))[::-1]

    def is_editable(self, node: Any) -> bool:
        """False for a docstring, a stub and the like."""
        is_idle = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return not (is_idle or isinstance(node, ast.JoinedStr | ast.Raise | ast.Pass | ast.Starred))

    def _offset(self, line: int, column: int) -> int:
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def span(self, node: Any) -> tuple[int, int]:
        if node not in self.spans:
            start = self._offset(node.lineno, node.col_offset)
            self.spans[node] = start, self._offset(node.end_lineno, node.end_col_offset)
        return self.spans[node]

    def of(self, node: ast.AST) -> str:
        return self.code[slice(*self.span(node))]

    def atom(self, node: ast.AST) -> str:
        """In brackets, if it needs them beside an operator."""
        return f"({self.of(node)})" if isinstance(node, LOOSE) else self.of(node)

    def between(self, left: ast.AST, right: ast.AST) -> str:
        return self.code[self.span(left)[1] : self.span(right)[0]]

    def with_parts(self, node: ast.AST | None, parts: dict[Any, str]) -> str:
        """The text of a node, or all of it, with these parts replaced."""
        start, text = (self.span(node)[0], self.of(node)) if node else (0, self.code)
        for part in sorted(parts, key=self.span, reverse=True):
            low, high = self.span(part)
            text = text[: low - start] + parts[part] + text[high - start :]
        return text

    def with_operator(self, node: Any, left: Any, right: Any, old: str, new: str) -> str:
        (start, end), gap = self.span(node), self.between(left, right)
        changed = re.sub(rf" *{re.escape(old)} *", f" {new} ", gap, count=1)
        return (
            self.code[start : self.span(left)[1]] + changed + self.code[self.span(right)[0] : end]
        )

    def replacing(self, parts: dict[ast.expr, str]) -> str:
        return self.with_parts(None, {node: self._fitted(node, new) for node, new in parts.items()})

    def _fitted(self, node: ast.expr, new: str) -> str:
        """In brackets, where it could otherwise bind to its neighbours."""
        (start, end), parent = self.span(node), self.parents[node]
        is_operand = isinstance(parent, ast.BinOp | ast.UnaryOp | ast.Attribute) or (
            isinstance(parent, ast.Subscript) and parent.value is node
        )
        is_enclosed = self.code[start - 1] == "(" and self.code[end : end + 1] == ")"
        return f"({new})" if is_operand and not is_enclosed and not TIGHT.fullmatch(new) else new

    def starts_a_line(self, node: ast.stmt) -> bool:
        return not self.lines[node.lineno - 1].encode()[: node.col_offset].strip()

    def block_of(self, node: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self.parents[node]))
        return next(value for value in fields if isinstance(value, list) and node in value)

    def enclosing(self, node: Any) -> list[Any]:
        """The statements around it, innermost first, within its function."""
        found = []
        while not isinstance(node := self.parents[node], ast.FunctionDef | ast.Module):
            if isinstance(node, ast.stmt) and not self.of(node).startswith("elif"):
                found.append(node)
        return found

    def _margin(self, node: ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def lines_of(self, node: ast.stmt) -> str:
        """A statement's lines, moved to the margin."""
        own = self.lines[node.lineno - 1 : node.end_lineno]
        return "\n".join(line.removeprefix(self._margin(node)) for line in own)

    def _changed(self, *changes: tuple[int, Any, ast.stmt, str]) -> str:
        """Each change replaces some lines with a text, at the margin of a statement."""
        lines = list(self.lines)
        for start, end, beside, new in sorted(changes, key=lambda c: c[:2], reverse=True):
            lines[start:end] = [self._margin(beside) + line for line in new.split("\n") if new]
        return "\n".join(lines)

    def _removal(self, node: ast.stmt) -> tuple[int, Any, ast.stmt, str]:
        start, parent = node.lineno - 1, self.parents[node]
        if (
            self.of(node).startswith("elif")
            or self.block_of(node)[1:]
            or self.block_of(node)[0] is not node
        ):
            return start, node.end_lineno, node, ""
        if getattr(parent, "orelse", None) == [node] and self.lines[start - 1].strip() == "else:":
            return start - 1, node.end_lineno, node, ""
        return start, node.end_lineno, node, "pass"

    def instead(self, node: ast.stmt, new: str, first: ast.stmt | None = None) -> str:
        """With `first`, in place of all statements from that one to this."""
        return self._changed(((first or node).lineno - 1, node.end_lineno, node, new))

    def before(self, node: ast.stmt, new: str) -> str:
        return self._changed((node.lineno - 1, node.lineno - 1, node, new))

    def after(self, node: Any, new: str) -> str:
        return self._changed((node.end_lineno, node.end_lineno, node, new))

    def without(self, node: ast.stmt) -> str:
        return self._changed(self._removal(node))

    def moved(self, node: ast.stmt, beside: Any, before: bool = False) -> str:
        line = beside.lineno - 1 if before else beside.end_lineno
        return self._changed(self._removal(node), (line, line, beside, self.lines_of(node)))
