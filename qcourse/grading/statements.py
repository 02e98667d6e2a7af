"""Split a cell into its top-level statements, keeping all that are whole. Nothing is run."""

import ast
import functools
import re
import symtable
import textwrap
import warnings
from dataclasses import dataclass

from qcourse.kit.stubs import is_blank, is_stub

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
MAGIC = re.compile(r"^([ \t]*+)(?:%time +(?=\S)|((?:[\w, ]++= *+)?(?:!(?!=)|%{1,2}[a-z]).*))", re.M)
BLOCK_START = re.compile(r"^(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)", re.M)
UNFINISHED = ("never closed", "unterminated triple", "unexpected EOF")
LONGEST_BLOCK = 100  # lines at the margin, inside one string or bracket


@dataclass(frozen=True, eq=False)
class Statement:
    text: str  # as the student wrote it
    code: str  # what is run; empty for a definition with a syntax error
    binds: frozenset[str]
    reads: frozenset[str] = frozenset()  # global names, also those read later by its functions
    calls: frozenset[str] = frozenset()  # names that it calls while it runs
    changes: frozenset[str] = frozenset()  # objects that it may alter in place
    sets: frozenset[str] = frozenset()  # globals that its functions assign when they are called
    imports: frozenset[str] = frozenset()
    kind: str = "other"  # or def, blank, broken, import, alias
    error: str = ""


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError:
            return ast.parse(MAGIC.sub(lambda m: m[1] + ("pass" if m[2] else ""), text))


def parses(text: str) -> bool:
    try:
        _parse(text)
    except UNPARSABLE:
        return False
    return True


@functools.lru_cache(maxsize=512)
def statements(source: str) -> tuple[Statement, ...]:
    source = textwrap.dedent(source).lstrip()  # IPython forgives a stray indent at the top too
    try:
        return tuple(_describe_all(source))
    except UNPARSABLE:
        pass
    blocks, found, start = BLOCK_START.split(source), [], 0
    while start < len(blocks):
        for end in range(start + 1, min(start + LONGEST_BLOCK, len(blocks)) + 1):
            try:
                found += _describe_all("".join(blocks[start:end]))
                start = end - 1
                break
            except UNPARSABLE as error:
                if end == start + 1:
                    found += _broken(blocks[start], error)
                unfinished = any(sign in str(error) for sign in UNFINISHED)
                if not (unfinished or blocks[end - 1].startswith("@")):
                    break
        start += 1
    return tuple(found)


def _broken(block: str, error: BaseException) -> list[Statement]:
    if not (name := re.match(r"def\s+(\w+)", block)):
        return []
    line = (getattr(error, "text", "") or "").strip()[:200]
    message = f"{getattr(error, 'msg', 'too deeply nested')} at `{line}`"
    return [Statement(block.rstrip(), "", frozenset([name[1]]), kind="broken", error=message)]


def _describe_all(source: str) -> list[Statement]:
    lines, found = source.split("\n"), []
    for node in _parse(source).body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        found.append(_describe(node, "\n".join(lines[first - 1 : node.end_lineno])))
    return found


def _describe(node: ast.stmt, text: str) -> Statement:
    kind, calls, changes, imports = "other", set(), set(), set()
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        kind = "def"
    elif isinstance(node, ast.Import | ast.ImportFrom):
        kind = "import"
    elif isinstance(node, ast.Assign) and isinstance(
        node.value, ast.Name | ast.Lambda | ast.Attribute
    ):
        kind = "alias"
    if isinstance(node, ast.FunctionDef):
        if is_blank(node):
            kind = "blank"
        else:
            node.body = [line for line in node.body if not is_stub(line)]

    now: list[ast.AST] = [node] if kind not in ("def", "blank") else []
    while now:
        part = now.pop()
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Name):
            calls.add(part.func.id)
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            changes |= (
                _root(part.value.func) if isinstance(part.value.func, ast.Attribute) else set()
            )
        elif isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
            changes |= _root(part)
        if not isinstance(part, ast.FunctionDef | ast.Lambda):
            now += ast.iter_child_nodes(part)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Import):
            imports |= {alias.name.split(".")[0] for alias in inner.names}
        elif isinstance(inner, ast.ImportFrom):
            imports.add((inner.module or "").split(".")[0])

    code = ast.unparse(node)
    binds, reads, sets = _names(code)
    if kind == "import" and code.endswith("*"):
        binds.add("*")
    groups = map(frozenset, (binds, reads, calls, changes, sets, imports))
    return Statement(text, code, *groups, kind=kind)  # type: ignore[misc, arg-type]


def _root(node: ast.expr) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _names(code: str) -> tuple[set[str], set[str], set[str]]:
    """The globals that the code binds, reads, and assigns from inside functions."""
    top = symtable.symtable(f"from __future__ import annotations as _\n{code}", "cell", "exec")
    binds = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()} - {"_"}
    reads = {s.get_name() for s in top.get_symbols() if s.is_referenced()}
    sets, scopes = set(), top.get_children()
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global():
                reads.add(symbol.get_name())
                sets |= {symbol.get_name()} if symbol.is_assigned() else set()
    return binds, reads, sets
