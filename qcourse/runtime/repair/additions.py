"""Edits that add a step which was forgotten."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

from qcourse.runtime.repair.edit import EMPTY, LOOPS, Edit, Subject, names_within


def results_of(subject: Subject) -> list[str]:
    """What a `return` could hand back."""
    return [*subject.variables[::-1], *(f"len({name})" for name in subject.parameters), *EMPTY]


def added_steps(subject: Subject) -> Iterator[Edit]:
    text, function = subject.text, subject.function
    for node in subject.nodes:
        if isinstance(node, LOOPS) and text.starts_a_line(node):
            yield from _in_a_loop(subject, node)
        elif isinstance(node, ast.Assign | ast.AugAssign) and text.starts_a_line(node):
            yield from _after_an_assignment(subject, node)
        elif getattr(node, "name", "") == "__init__" and "super(" not in text.code:
            start, hint = vars(node)["body"][0], "the parent class must be set up before this"
            code = text.before(start, "super().__init__()")
            yield Edit(0, start.lineno, "the parent is not set up", hint, code)

    last = function.body[-1]
    first = next((node for node in function.body if text.is_editable(node)), last)
    if text.starts_a_line(first) and text.starts_a_line(last):
        yield from _at_the_start(subject, first)
        yield from _at_the_end(subject, last)


def _in_a_loop(subject: Subject, loop: ast.For | ast.While) -> Iterator[Edit]:
    text, changed = subject.text, names_within(loop, ast.Store)
    if not loop.orelse and "break" in text.of(loop):
        hint = "nothing deals with the case that this loop ends without finding anything"
        for result in results_of(subject):
            code = text.after(loop, f"else: return {result}")
            yield Edit(2, loop.lineno, "a missing case", hint, code, 2)
    tested = names_within(loop.test) if isinstance(loop, ast.While) else []
    for name in (name for name in subject.variables[::-1] if name in tested):
        hint = f"nothing in this loop moves `{name}` on"
        for sign in "+-":
            code = text.after(loop.body[-1], f"{name} {sign}= 1")
            yield Edit(1, loop.lineno, "a loop stands still", hint, code)

    starts = (n for n in subject.nodes if isinstance(n, ast.Assign) and n.lineno < loop.lineno)
    for start in starts:
        name = text.of(start.targets[0])
        if name in changed or name not in names_within(loop):
            continue
        hint = f"`{name}` keeps its first value: nothing after this line moves it on"
        for block in [loop, *(node for node in ast.walk(loop) if isinstance(node, ast.If))]:
            sides = ast.iter_child_nodes(block.test) if isinstance(block, ast.If) else []
            compared = [text.of(side) for side in sides if isinstance(side, ast.expr)]
            for value in (compared or changed) if name in text.of(block) else ():
                code = text.after(block.body[-1], f"{name} = {value}")
                yield Edit(2, block.body[-1].lineno, "a variable stands still", hint, code)

    if isinstance(loop, ast.For) and text.starts_a_line(loop.body[0]):
        target, items = text.of(loop.target), text.of(loop.iter)
        for call in (n for n in ast.walk(loop) if isinstance(n, ast.Call)):
            if text.of(call) == f"{items}.index({target})":
                parts = {loop.target: f"place, {target}", loop.iter: f"enumerate({items})"}
                code = text.with_parts(None, {**parts, call: "place"})
                hint = "`index` finds the first of several equal items, and not always this one"
                yield Edit(2, call.lineno, "first of equal items", hint, code, 2)
        for name in (name for name in subject.unused if name in subject.parameters):
            hint = f"this is done for every item, whatever `{name}` is"
            for item in names_within(loop.target, ast.Store):
                code = text.before(loop.body[0], f"if {item} != {name}: continue")
                yield Edit(0, loop.body[0].lineno, "a missing condition", hint, code, 2)


def _after_an_assignment(subject: Subject, node: Any) -> Iterator[Edit]:
    text = subject.text
    name = text.of(node.target if isinstance(node, ast.AugAssign) else node.targets[0])
    if name not in subject.variables:
        return
    later = [n for n in subject.nodes if isinstance(n, ast.stmt) and n.lineno > node.lineno]
    if not any(name in names_within(statement) for statement in later):
        hint = f"only the local name `{name}` gets the new value, and not the caller's data"
        for cell in text.cells:
            yield Edit(2, node.lineno, "never stored", hint, text.after(node, f"{cell} = {name}"))
    user = next((n for n in later if re.search(rf"\b{name}\b(\[|\)|\.m)", text.of(n))), None)
    if user and isinstance(node.value, ast.Subscript | ast.Call | ast.ListComp | ast.List):
        hint = f"nothing before this deals with an empty `{name}`"
        firsts = [f"{p}[0].{f}[0]" for p in subject.parameters[:1] for f in subject.fields]
        for result in [*EMPTY, *firsts] if text.starts_a_line(user) else ():
            code = text.before(user, f"if len({name}) == 0: return {result}")
            yield Edit(3, user.lineno, "nothing was found", hint, code, 2)


def _at_the_start(subject: Subject, first: ast.stmt) -> Iterator[Edit]:
    def added(slip: str, hint: str, step: str, size: int = 1) -> Edit:
        return Edit(2, first.lineno, slip, hint, subject.text.before(first, step), size)

    for name in (name for name in subject.variables if name not in subject.parameters):
        hint = f"`{name}` may be used before it has a value"
        for value in [*EMPTY, *(f"len({name})" for name in subject.parameters)]:
            yield added("no starting value", hint, f"{name} = {value}")
    means = (n for n in subject.nodes if isinstance(n, ast.Call) and "axis" in subject.text.of(n))
    for mean in (call for call in means if subject.text.of(call.func).endswith(".mean")):
        many, *others = subject.parameters or ["_"]
        one = f"{subject.function.name}({', '.join(['[each]', *others])})"
        step = f"if len({many}) > 1: return np.mean([{one} for each in {many}])"
        hint = f"this averages over `{many}` first, but each of them should be measured on its own"
        yield added("averaged too early", hint, step, 2)._replace(line=mean.lineno)
    for name in subject.parameters:
        hint = f"nothing before this deals with an empty `{name}`"
        for result in EMPTY:
            yield added("empty input", hint, f"if len({name}) == 0: return {result}", 2)
        hint = f"this works on the caller's own `{name}`, not on a copy of the right kind"
        for copy in [f"list({name})", *subject.needing("np", f"np.array({name}, dtype=float)")]:
            yield added("no copy", hint, f"{name} = {copy}")


def _at_the_end(subject: Subject, last: Any) -> Iterator[Edit]:
    text = subject.text
    if not isinstance(last, ast.Return):
        hint = "the function can end after this without returning anything"
        for result in [*results_of(subject), *(f"{name} + 1" for name in subject.variables)]:
            yield Edit(1, last.end_lineno, "no return", hint, text.after(last, f"return {result}"))
    if isinstance(last, ast.Return | ast.Assign) and last.value:
        hint = "the new value is never stored in the caller's data"
        for cell in text.cells:
            code = text.before(last, f"{cell} = {text.of(last.value)}")
            yield Edit(1, last.lineno, "never stored", hint, code)

    *_, end = (
        last,
        *(n for n in subject.function.body if re.match(r"(?!plt\.show)\w+\.", text.of(n))),
    )
    if re.search(r"\b(plt|sns)\.", text.code):
        labels = [f"plt.{axis}label({axis!r})" for axis in "xy" if f"{axis}label" not in text.code]
        hint = "nothing after this labels every axis"
        yield Edit(0, end.lineno, "a missing label", hint, text.after(end, "\n".join(labels)))
        lists = re.findall(r"(\w+) = (?:sorted|np.unique)\(", text.code)[:3]
        for pair in itertools.permutations(lists if "ticks" not in text.code else [], 2):
            ticks = map("plt.{0}ticks(range(len({1})), {1})".format, "xy", pair)
            hint = "nothing after this says which values the rows and the columns stand for"
            yield Edit(0, end.lineno, "missing ticks", hint, text.after(end, "\n".join(ticks)), 2)
        for name in subject.unused:
            hint = f"nothing after this draws `{name}`"
            code = text.after(end, f"plt.axhline({name})")
            yield Edit(0, end.lineno, "a missing line", hint, code)
