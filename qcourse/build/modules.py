"""Find the Python modules that some code imports, among the course's and the self-checks'."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from importlib.util import decode_source, resolve_name
from pathlib import Path

from qcourse import runtime
from qcourse.errors import CourseError
from qcourse.names import parsed
from qcourse.sandbox.lessons import PACKAGE, Lessons

RUNTIME = runtime.__name__


def within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


def imported_by(code: ast.AST, package: str = "") -> Iterator[str]:
    """Each module that the code may import. `from a import b` may mean the module a.b."""
    nodes = [code]
    for node in nodes:
        nodes += (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr))
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            yield (origin := resolve_name("." * node.level + (node.module or ""), package))
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def gather(names: Iterable[str], root: Path, wanted: tuple[str, ...]) -> dict[str, str]:
    """The source of these modules and all that they import from the `wanted` packages.

    Each comes after those that it imports.
    """
    found: dict[str, str] = {}
    seen = set()

    def visit(name: str) -> None:
        if name in seen or not any(within(name, package) for package in wanted):
            return
        seen.add(name)
        visit(parent := name.rpartition(".")[0])
        top = Path(runtime.__file__).parents[2] if within(name, RUNTIME) else root
        place = top.joinpath(*name.split("."))
        path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        if place.is_dir() or path.is_file():
            try:
                text = decode_source(path.read_bytes()) if path.is_file() else ""
                inner = list(imported_by(parsed(text), name if place.is_dir() else parent))
            except (SyntaxError, ValueError, ImportError) as error:
                raise CourseError(f"{path.relative_to(top)} is not Python: {error}.") from None
            for other in inner:
                visit(other)
            found[name] = text

    for name in names:
        visit(name)
    return found


def lessons_for(code: Iterable[ast.AST], root: Path) -> Lessons:
    modules = gather((name for part in code for name in imported_by(part)), root, (PACKAGE,))
    digest = hashlib.sha256(repr(modules).encode()).hexdigest()[:12]
    return Lessons(f"{PACKAGE}_{digest}", tuple(modules.items()))
