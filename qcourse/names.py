"""Which global names a statement sets and uses, and so which statements depend on which."""

import ast
import contextlib
import functools
import re
import symtable
from collections.abc import Iterable, Iterator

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
    parts = list(running_now(node))
    plain = [alias.name for part in parts if isinstance(part, ast.Import) for alias in part.names]
    return plain + [part.module or "" for part in parts if isinstance(part, ast.ImportFrom)]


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
    return ({node.name} if isinstance(node, ast.ClassDef) else sets), uses


@functools.lru_cache(maxsize=512)
def parsed(code: str) -> ast.Module:
    """The instructor's code, with its magics as the calls that IPython makes of them.

    Lines keep their numbers. Nobody may change the result, since it is shared.
    """
    with contextlib.suppress(SyntaxError):
        return ast.parse(code)
    from IPython.core.inputtransformer2 import TransformerManager  # which is slow to import

    transformer = TransformerManager()
    transformer.cleanup_transforms = []  # they would drop the leading blank lines
    without_wrapper = re.sub(r"\A(\s*)%%(?:time|capture|prun)\b.*", r"\1", code)
    return ast.parse(transformer.transform_cell(without_wrapper))


def free_names(node: ast.AST) -> set[str]:
    """The globals that some code reads, also when its functions are called."""
    code = re.sub(r"\b(?:await|async) ", "", ast.unparse(node))  # which only IPython allows here
    tables, found = [symtable.symtable(code, "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        found |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return found


Step = tuple[ast.stmt, set[str], set[str]]  # a statement, what it sets, and what it reads


@functools.lru_cache(maxsize=2048)
def steps_of(code: str) -> list[Step]:
    """Empty for a cell that is not Python."""
    with contextlib.suppress(SyntaxError):
        return [(node, sets_and_uses(node)[0], free_names(node)) for node in parsed(code).body]
    return []


def inputs_of(steps: list[Step]) -> set[str]:
    """The names that these statements read before they have set them."""
    inputs, already_set = set[str](), set[str]()
    for node, sets, reads in steps:
        is_block = hasattr(node, "body")  # such as a loop, which sets its variable first
        inputs |= reads - already_set - (sets if is_block else set())
        already_set |= sets
    return inputs


def needed_for(names: Iterable[str], steps: list[Step]) -> tuple[list[ast.stmt], set[str]]:
    """The statements that these names depend on, in order, and all the names that they read."""
    reads, needed = {*names, "*"}, set[ast.stmt]()
    while more := [step for step in steps if step[0] not in needed and step[1] & reads]:
        needed.update(node for node, _, _ in more)
        reads.update(*(used for _, _, used in more))
    return [node for node, _, _ in steps if node in needed], reads
