"""Edits of whole statements: dropped, moved, added, or of another kind."""

import ast
import textwrap
from collections.abc import Iterator
from typing import Any

from qcourse.runtime.repair.expressions import BLOCKS, EMPTY, LOOPS, Edit, Editor

JUMPS = ast.Return, ast.Break, ast.Continue


def statement_edits(editor: Editor) -> Iterator[Edit]:
    text, function = editor.text, editor.function
    sizes = [f"len({name})" for name in editor.parameters]
    results = [*editor.variables[::-1], *sizes, *EMPTY]
    for node in text.walk(function):
        if isinstance(node, ast.stmt) and node is not function and text.starts_a_line(node):
            for cost, slip, hint, code in _of_statement(editor, node, results):
                yield Edit(cost, node.lineno, slip, hint, code)

            if isinstance(node, LOOPS) and not node.orelse and "break" in text.of(node):
                hint = "nothing deals with the case that this loop ends without finding anything"
                for result in results:
                    code = text.after(node, f"else: return {result}")
                    yield Edit(2, node.lineno, "a missing case", hint, code, 2)

    last = function.body[-1]
    first = next((node for node in function.body if text.is_editable(node)), last)
    if not (text.starts_a_line(first) and text.starts_a_line(last)):
        return
    if not isinstance(last, ast.Return):
        hint = "the function can end after this without returning anything"
        for result in [*results, *(f"{name} + 1" for name in editor.variables)]:
            yield Edit(
                1, last.end_lineno or 0, "no return", hint, text.after(last, f"return {result}")
            )
    for name in (name for name in editor.variables if name not in editor.parameters):
        hint = f"`{name}` may be used before it has a value"
        for value in [*EMPTY, *sizes]:
            yield Edit(
                2, first.lineno, "no starting value", hint, text.before(first, f"{name} = {value}")
            )
    for name in editor.parameters:
        hint = f"nothing before this deals with an empty `{name}`"
        for result in EMPTY:
            guard = f"if len({name}) == 0: return {result}"
            yield Edit(2, first.lineno, "empty input", hint, text.before(first, guard), 2)
        hint = (
            f"from here on it works on the caller's own `{name}`, not on a copy of the right kind"
        )
        for copy in [f"list({name})", *[f"np.array({name}, dtype=float)"] * ("np" in editor.known)]:
            yield Edit(2, first.lineno, "no copy", hint, text.before(first, f"{name} = {copy}"))


def _of_statement(editor: Editor, node: ast.stmt, results: list[str]) -> Iterator[Any]:
    text, parent = editor.text, editor.text.parents[node]
    block, it = text.block_of(node), text.lines_of(node)
    place, value = block.index(node), getattr(node, "value", None)
    if not text.is_editable(node):
        return

    def instead(new: str) -> str:
        return text.instead(node, new)

    yield 1, "a line too many", "this line should not be there", text.without(node)
    if isinstance(parent, BLOCKS) and node is block[-1]:
        for outer in text.enclosing(node)[:3]:
            where = "loop" if isinstance(outer, LOOPS) else "block"
            hint = f"this is inside the {where}, and should not be: look at its indentation"
            yield 1, "wrong indentation", hint, text.moved(node, outer)
    if place and isinstance(above := block[place - 1], BLOCKS):
        hint = "this is outside the block above, and should not be: look at its indentation"
        yield 1, "wrong indentation", hint, text.moved(node, above.body[-1])
    if node is block[0] and isinstance(parent, LOOPS) and isinstance(node, ast.Assign):
        hint = "this starts afresh in every round of the loop"
        yield 1, "set inside the loop", hint, text.moved(node, parent, before=True)
    if place and text.is_editable(block[place - 1]):
        hint = "this and the step before it are in the wrong order"
        yield 2, "wrong order", hint, text.moved(node, block[place - 1], before=True)

    is_in_loop = any(isinstance(outer, LOOPS) for outer in text.enclosing(node))
    if isinstance(node, ast.Return):
        for result in results:
            cost = 2 if result in editor.variables or value is None else 3
            yield (
                cost,
                "returns the wrong thing",
                "this returns the wrong thing",
                instead(f"return {result}"),
            )
    if isinstance(node, JUMPS) and is_in_loop:
        for jump in "break", "continue":
            yield (
                2,
                "leaves the loop wrongly",
                "the loop should go on, or end, in another way",
                instead(jump),
            )
    elif is_in_loop and node is block[-1] and isinstance(parent, ast.If):
        yield 2, "the loop goes on", "the loop should stop after this", text.after(node, "break")
    if isinstance(node, ast.Break | ast.Continue):
        for result in results:
            yield 2, "no return", "the function should return here", instead(f"return {result}")
    if isinstance(node, ast.While):
        for name in (name for name in editor.variables if name in text.of(node.test)):
            hint = f"nothing in this loop moves `{name}` on"
            for sign in "+-":
                yield 1, "a loop stands still", hint, text.after(node.body[-1], f"{name} {sign}= 1")
    if isinstance(node, ast.If | ast.While):
        head, _, rest = it.partition(" ")
        other = {"if": "while", "while": "if"}.get(head, "if")
        yield (
            2,
            f"wrong use of `{head}`",
            f"`{head}` is not the right word",
            instead(f"{other} {rest}"),
        )
    if isinstance(node, ast.If | ast.With) and all(map(text.starts_a_line, node.body)):
        hint = (
            "this special case should not be there"
            if isinstance(node, ast.If)
            else "this block should not enclose all that it does"
        )
        for branch in filter(None, (node.body, getattr(node, "orelse", []))):
            kept = "\n".join(map(text.lines_of, branch))
            yield 0, "a needless case", hint, instead(kept)
    if isinstance(node, ast.Assign | ast.AugAssign):
        yield from _of_assignment(editor, node)
    if isinstance(node, ast.Expr):
        hint = "this works something out, and then throws the result away"
        for name in editor.variables:
            yield 1 + (name not in it), "a result is thrown away", hint, instead(f"{name} = {it}")
        if isinstance(value, ast.Compare):
            yield (
                1,
                "`==` for `=`",
                "this compares, and stores nothing",
                instead(it.replace("==", "=", 1)),
            )
        if it.startswith("print("):
            yield (
                1,
                "prints for returns",
                "this prints the result, which does not return it",
                instead(f"return {it[5:]}"),
            )
        yield 1, "no return", "the result of this is not returned", instead(f"return {it}")
    if isinstance(node, ast.Return | ast.Assign) and value and node is editor.function.body[-1]:
        for cell in text.cells:
            hint = "the new value is never stored in the caller's data"
            yield 1, "never stored", hint, text.before(node, f"{cell} = {text.of(value)}")


def _of_assignment(editor: Editor, node: ast.Assign | ast.AugAssign) -> Iterator[Any]:
    text = editor.text
    target = node.target if isinstance(node, ast.AugAssign) else node.targets[0]
    name, value = text.of(target), textwrap.dedent(text.of(node.value))
    sign = text.between(target, node.value).strip(" ()")
    for other in (other for other in ("=", "+=", "-=", "*=") if other != sign):
        hint = f"`{sign}` is not the right way to store this"
        yield 1, "wrong kind of assignment", hint, text.instead(node, f"{name} {other} {value}")
    if isinstance(node, ast.AugAssign):
        hint = f"`{sign}` changes the caller's own data"
        new = f"{name} = {name} {sign[:-1]} {text.atom(node.value)}"
        yield 2, "changes its input", hint, text.instead(node, new)
    if isinstance(target, ast.Attribute):
        hint = f"this replaces `{name}`, and does not call it"
        yield 0, "a method is not called", hint, text.instead(node, f"{name}({value})")
    elif isinstance(node.value, ast.Call):
        hint = f"that call changes things in place, so `{name}` does not get what you expect"
        yield 2, "stores None", hint, text.instead(node, value)
