"""Which global names a statement sets and uses."""

import ast
import contextlib
from collections.abc import Iterator

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def running_now(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement, without the bodies of its functions, but with its magics' code."""
    waiting = [node]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef):
            waiting += [*part.decorator_list, *part.args.defaults]
        elif not isinstance(part, ast.Lambda):
            waiting += ast.iter_child_nodes(part)
        if magic := magic_in(part):
            with contextlib.suppress(SyntaxError):
                waiting.append(ast.parse(magic[-1]))


def magic_in(node: ast.AST) -> list[str]:
    """The name and the texts of a magic, if this is the call that IPython makes of one."""
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "").endswith("_magic"):
        return [str(text.value) for text in node.args if isinstance(text, ast.Constant)]
    return []


def imports(node: ast.AST) -> list[str]:
    found = []
    for part in running_now(node):
        if isinstance(part, ast.Import):
            found += [alias.name for alias in part.names]
        elif isinstance(part, ast.ImportFrom):
            found.append(part.module or "")
    return found


def sets_and_uses(node: ast.AST) -> tuple[set[str], set[str]]:
    """The names that a statement binds or stores into, and those that it reads as it runs."""
    sets, uses, local = set(), set(), set[ast.AST]()
    for part in running_now(node):
        if isinstance(part, ast.comprehension):
            local.update(ast.walk(part.target))
        elif isinstance(part, DEFINITIONS):
            sets.add(part.name)
        elif isinstance(part, ast.alias):
            sets.add(part.asname or part.name.split(".")[0])
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
            uses.add(part.id)
        elif isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name):
            uses.add(part.target.id)
        elif not isinstance(getattr(part, "ctx", ast.Load()), ast.Load) and part not in local:
            while isinstance(part, ast.Attribute | ast.Subscript):
                part = part.value
            sets.update([part.id] if isinstance(part, ast.Name) else [])
    return sets, uses
