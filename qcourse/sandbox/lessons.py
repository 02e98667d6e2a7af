"""Import a course's `lessons` from their text, in a process that need not see the course folder."""

import builtins
import functools
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

PACKAGE, HELPERS = "lessons", "lessons.helpers"


class Lessons(NamedTuple):
    alias: str  # for the package, so that two courses can share a process
    modules: tuple[tuple[str, str], ...]  # each name, and its source

    def helpers_only(self) -> "Lessons":
        """What may enter a process that runs students' code."""
        released = tuple(m for m in self.modules if f"{m[0]}.".startswith(f"{HELPERS}."))
        return Lessons(self.alias, ((PACKAGE, ""), *released))


class Importer(MetaPathFinder, Loader):
    """Code that has `builtins` as its `__builtins__` imports these modules by their own names."""

    def __init__(self, lessons: Lessons) -> None:
        self.alias = lessons.alias
        self.sources = {self._aliased(name): source for name, source in lessons.modules}
        self.builtins = vars(builtins) | {"__import__": self.import_module}

    def _aliased(self, name: str) -> str:
        is_ours = name.partition(".")[0] == PACKAGE
        return self.alias + name.removeprefix(PACKAGE) if is_ours else name

    def import_module(self, name: str, *rest: Any) -> ModuleType:
        return __import__(self._aliased(name), *rest)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        return ModuleSpec(name, self, is_package=is_package) if name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace(self.alias, PACKAGE).replace(".", "/") + ".py"
        vars(module)["__builtins__"] = self.builtins
        exec(compile(self.sources[module.__name__], path, "exec", optimize=0), vars(module))


@functools.cache
def importer(lessons: Lessons) -> Importer:
    sys.meta_path.insert(0, made := Importer(lessons))
    return made
