"""An edit, and what the rules that make edits know of a function."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from qcourse.runtime.repair.text import Text

LOOPS, BLOCKS = (ast.For, ast.While), (ast.For, ast.While, ast.If, ast.With)
EMPTY = ["[]", "0", "None"]

# What a rule yields: a cost, a slip, a hint in which `IT` is the part, and each new text for it.
Changes = Iterator[tuple[Any, ...]]


class Edit(NamedTuple):
    cost: int  # 0 where the code itself suggests it, 1 for the commonest kinds, up to 3
    line: int
    slip: str  # its kind, in a few words
    hint: str  # what is wrong there, without the cure
    code: str  # the whole text, with the edit
    size: int = 1  # in lines


def names_within(node: ast.AST, use: type = ast.Load) -> list[str]:
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use))
    return list(dict.fromkeys(name.id for name in names))


class Subject:
    """One definition in a text. `known` are the globals, and `fields` the inputs' attributes."""

    def __init__(
        self, text: Text, function: ast.FunctionDef, known: Mapping[str, Any], fields: list[str]
    ) -> None:
        self.text, self.function, self.known, self.fields = text, function, known, fields
        self.nodes = list(text.walk(function))
        self.parameters = [a.arg for a in function.args.args if a.arg != "self"]
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        # As a size or a count, a large number could keep one call busy for minutes.
        large = re.findall(r"(\w+) = [\d_]{6,}", text.code)
        self.variables = [v for v in dict.fromkeys([*self.parameters, *stored]) if v not in large]
        self.loops = [node for node in self.nodes if isinstance(node, ast.For)]
        self.reads = Counter(name.id for name in names if isinstance(name.ctx, ast.Load))
        self.unused = [name for name in self.variables if name not in self.reads and name != "_"]
        self.handed_on = {  # variables that are set once, and read once
            name
            for node in self.nodes
            if isinstance(node, ast.Assign) and not isinstance(node.value, ast.Constant)
            if stored.count(name := text.of(node.targets[0])) == 1 == self.reads[name]
        }.difference(self.parameters)
        self.sizes = [f"len({name})" for name in self.variables[:6]]
        self.sizes += [f"len({name}[0])" for name in self.parameters[:2]]

    def needing(self, library: str, *forms: str) -> list[str]:
        """These forms, if the notebook has imported the library under this name."""
        return list(forms) if library in self.known else []
