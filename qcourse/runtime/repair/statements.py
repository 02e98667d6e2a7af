"""Edits of whole statements: dropped, moved, or of another kind."""

import ast
import textwrap
from collections.abc import Iterator

from qcourse.runtime.repair.additions import results_of
from qcourse.runtime.repair.edit import BLOCKS, LOOPS, Changes, Edit, Subject

JUMPS = ast.Return, ast.Break, ast.Continue


def statement_edits(subject: Subject) -> Iterator[Edit]:
    text = subject.text
    for node in subject.nodes:
        if isinstance(node, ast.stmt) and text.starts_a_line(node) and text.is_editable(node):
            for cost, slip, hint, *codes in _moves(subject, node):
                yield from (Edit(cost, node.lineno, slip, hint, code) for code in codes)
            for cost, slip, hint, *forms in _in_its_stead(subject, node):
                for new in forms:
                    yield Edit(cost, node.lineno, slip, hint, text.instead(node, new))


def _moves(subject: Subject, node: ast.stmt) -> Changes:
    text, parent, block = subject.text, subject.text.parents[node], subject.text.block_of(node)
    place = block.index(node)
    above = block[place - 1] if place and text.is_editable(block[place - 1]) else None
    yield 1, "a line too many", "this line should not be there", text.without(node)
    if isinstance(parent, BLOCKS) and node is block[-1]:
        for outer in text.enclosing(node)[:3]:
            where = "loop" if isinstance(outer, LOOPS) else "block"
            hint = f"this is inside the {where}, and should not be: look at its indentation"
            yield 1, "wrong indentation", hint, text.moved(node, outer)
    if isinstance(above, BLOCKS):
        hint = "this is outside the block above, and should not be: look at its indentation"
        yield 1, "wrong indentation", hint, text.moved(node, above.body[-1])
    if isinstance(node, ast.Assign):
        if node is block[0] and isinstance(parent, LOOPS):
            hint = "this starts afresh in every round of the loop"
            yield 1, "set inside the loop", hint, text.moved(node, parent, before=True)
        for loop in (later for later in block[place:] if isinstance(later, LOOPS)):
            hint = "this is set once, and should start afresh in every round of the loop"
            yield 2, "set outside the loop", hint, text.moved(node, loop.body[0], before=True)
    if above:
        hint = "this and the step before it are in the wrong order"
        yield 2, "wrong order", hint, text.moved(node, above, before=True)
        if isinstance(parent, LOOPS):
            hint = "this comes too late in the loop"
            yield 2, "wrong order", hint, text.moved(node, block[0], before=True)
    both = [text.of(one.target) for one in (above, node) if isinstance(one, ast.AugAssign)]
    if above and isinstance(node, ast.AugAssign) and both[1:] == both[:1]:
        name, step = both[0], text.lines_of(above)
        hint = f"this reads `{name}` after the line above has changed it"
        steps = (
            f"step = {text.of(node.value)}\n{step}\n{text.with_parts(node, {node.value: 'step'})}"
        )
        yield 2, "changed too early", hint, text.instead(node, steps, above)


def _in_its_stead(subject: Subject, node: ast.stmt) -> Changes:
    text, parent, it = subject.text, subject.text.parents[node], subject.text.lines_of(node)
    block, results = text.block_of(node), results_of(subject)
    is_in_loop = any(isinstance(outer, LOOPS) for outer in text.enclosing(node))
    if isinstance(node, ast.Return):
        for result in results:
            cost = 2 if result in subject.variables or node.value is None else 3
            hint = "this returns the wrong thing"
            yield cost, "returns the wrong thing", hint, f"return {result}"
    if isinstance(node, JUMPS) and is_in_loop:
        hint = "the loop should go on, or end, in another way"
        yield 2, "leaves the loop wrongly", hint, "break", "continue"
    elif is_in_loop and node is block[-1] and isinstance(parent, ast.If):
        yield 2, "the loop goes on", "the loop should stop after this", f"{it}\nbreak"
    if isinstance(node, ast.Break | ast.Continue):
        yield 2, "no return", "the function should return here", *(f"return {r}" for r in results)
    if isinstance(node, ast.If | ast.While):
        head, _, rest = it.partition(" ")
        forms = [f"{'while' if head == 'if' else 'if'} {rest}"]
        if head == "if" and isinstance([None, *block][block.index(node)], ast.If):
            forms += [f"elif {rest}", "else:\n" + it.partition("\n")[2]]
        if head == "elif" and not node.orelse:
            hint = "this tests again, where it should take all that is left"
            yield 1, "a test too many", hint, "else:\n" + it.partition("\n")[2]
        yield 2, f"wrong use of `{head}`", f"`{head}` is not the right word", *forms
    if isinstance(node, ast.If | ast.With) and all(map(text.starts_a_line, node.body)):
        hint = "this special case should not be there"
        if isinstance(node, ast.With):
            hint = "this block should not enclose all that it does"
        branches = filter(None, (node.body, getattr(node, "orelse", [])))
        yield 0, "a needless case", hint, *("\n".join(map(text.lines_of, b)) for b in branches)
    if isinstance(node, ast.Assign | ast.AugAssign):
        yield from _of_assignment(subject, node)
    if isinstance(node, ast.Expr):
        hint = "this works something out, and then throws the result away"
        for name in subject.variables:
            yield 1 + (name not in it), "a result is thrown away", hint, f"{name} = {it}"
        if isinstance(node.value, ast.Compare):
            yield 1, "`==` for `=`", "this compares, and stores nothing", it.replace("==", "=", 1)
        if it.startswith("print("):
            hint = "this prints the result, which does not return it"
            yield 0, "prints for returns", hint, f"return {it[5:]}"
        yield 1, "no return", "the result of this is not returned", f"return {it}"


def _of_assignment(subject: Subject, node: ast.Assign | ast.AugAssign) -> Changes:
    text = subject.text
    target = node.target if isinstance(node, ast.AugAssign) else node.targets[0]
    name, value = text.of(target), textwrap.dedent(text.of(node.value))
    sign = text.between(target, node.value).strip(" ()")
    forms = (f"{name} {other} {value}" for other in ("=", "+=", "-=", "*=") if other != sign)
    yield 1, "wrong kind of assignment", f"`{sign}` is not the right way to store this", *forms
    if isinstance(node, ast.AugAssign):
        new = f"{name} = {name} {sign[:-1]} {text.atom(node.value)}"
        yield 2, "changes its input", f"`{sign}` changes the caller's own data", new
    if isinstance(target, ast.Attribute):
        hint = f"this replaces `{name}`, and does not call it"
        yield 0, "a method is not called", hint, f"{name}({value})"
    elif isinstance(node.value, ast.Call):
        hint = f"that call changes things in place, so `{name}` does not get what you expect"
        yield 2, "stores None", hint, value
