"""Make a stub that was left in harmless, in the student's kernel and in the grader alike."""

import ast
from collections.abc import Collection
from typing import Any


def is_stub(node: ast.stmt) -> bool:
    """Whether this is `raise NotImplementedError`."""
    error = node.exc if isinstance(node, ast.Raise) else None
    name = error.func if isinstance(error, ast.Call) else error
    return isinstance(name, ast.Name) and name.id == "NotImplementedError"


def is_blank(function: ast.FunctionDef) -> bool:
    return all(
        is_stub(node)
        or isinstance(node, ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in function.body
    )


class StubRemover:
    """An IPython AST transformer. It touches the definitions of the exercises only."""

    def __init__(self, exercises: Collection[str], namespace: dict[str, Any]) -> None:
        self.exercises, self.namespace = exercises, namespace
        self.skipped: list[str] = []  # blank definitions that would have replaced work
        self.latest: dict[str, str] = {}  # each exercise's definition, with any stub still in it

    def visit(self, cell: ast.Module) -> ast.Module:
        defined, body = set(self.namespace), []
        for node in cell.body:
            name, text = (
                getattr(node, "name", ""),
                ast.unparse(node) if hasattr(node, "name") else "",
            )
            if isinstance(node, ast.FunctionDef) and node.name in self.exercises:
                if not is_blank(node):
                    node.body = [line for line in node.body if not is_stub(line)]
                elif node.name in defined:
                    self.skipped.append(node.name)
                    continue
                defined.add(node.name)
            elif isinstance(node, ast.ClassDef) and node.name in self.exercises:
                for method in node.body:
                    if isinstance(method, ast.FunctionDef) and not is_blank(method):
                        method.body = [line for line in method.body if not is_stub(line)]
                node.body = [line for line in node.body if not is_stub(line)] or node.body
            self.latest[name] = text
            if not is_stub(node):
                body.append(node)
        cell.body = body
        return cell


def without_stubs(code: str) -> ast.Module:
    """For code whose every definition is the student's work."""
    tree = ast.parse(code)
    return StubRemover([getattr(node, "name", "") for node in tree.body], {}).visit(tree)
