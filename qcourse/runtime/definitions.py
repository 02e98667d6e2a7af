"""Find the code behind an answer in a running notebook. The self-check and `Marks` use this."""

import ast
import contextlib
import linecache
from collections.abc import Collection
from types import FunctionType

from qcourse.runtime.probes import Namespace, names_in


def _functions_of(name: str, namespace: Namespace) -> list[FunctionType]:
    """The notebook's own function of this name, or the methods of its class."""
    value = namespace.get(name)
    members = vars(value).values() if isinstance(value, type) else [value]
    return [one for one in members if type(one) is FunctionType and one.__globals__ is namespace]


def names_reached(name: str, namespace: Namespace, but: Collection[str] = ()) -> list[str]:
    """The name, then every name that its code mentions, directly or through other functions."""
    names = [name]
    for reached in names:
        for function in _functions_of(reached, namespace):
            names += sorted(names_in(function).difference(names, but))
    return names


def definitions_behind(name: str, namespace: Namespace, exercises: Collection[str]) -> str:
    """The text of a function or a class, after that of the student's helpers which it calls."""
    texts = []
    for reached in names_reached(name, namespace, but=exercises):
        for function in _functions_of(reached, namespace)[:1]:
            with contextlib.suppress(SyntaxError):
                cell = "".join(linecache.getlines(function.__code__.co_filename))
                texts.append(definitions_in(cell, [reached]))
    return "\n\n".join(filter(None, texts[::-1]))


def definitions_in(code: str, names: Collection[str] | None = None) -> str:
    """The last function or class of each of these names. Without names, all, and the imports."""
    lines, texts = code.split("\n"), {}
    for node in ast.parse(code).body:
        name = getattr(node, "name", ast.unparse(node) if hasattr(node, "names") else "")
        if name and (names is None or name in names):
            start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            texts[name] = "\n".join(lines[start - 1 : node.end_lineno])
    return "\n\n".join(texts.values())
