"""Edits of a value that depend on what it is used for."""

import ast
import re

from qcourse.runtime.repair.edit import Changes, Subject, names_within

LOOKED_UP = ast.Call | ast.Subscript | ast.BinOp | ast.List | ast.Attribute


def in_its_place(subject: Subject, node: ast.expr, it: str) -> Changes:
    parent = subject.text.parents[node]
    is_test = getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp)
    if is_test or isinstance(parent, ast.UnaryOp):
        yield from _as_a_test(subject, node, it)
    if isinstance(node, ast.Compare) and isinstance(node.comparators[0], ast.List | ast.Tuple):
        sign = "==" if isinstance(node.ops[0], ast.Eq | ast.Is) else "!="
        hint = "`IT` does not hold for every kind of empty sequence"
        yield 1, "wrong test for emptiness", hint, f"len({subject.text.of(node.left)}) {sign} 0"
    is_global = isinstance(node, ast.Name) and it in subject.known and it not in subject.variables
    if is_test or is_global or isinstance(parent, ast.Expr):
        return
    if isinstance(node, ast.Compare | ast.BoolOp | ast.Constant):
        return
    if isinstance(parent, ast.For | ast.comprehension):
        news = [subject.text.atom(node) + end for end in ("[:]", "[1:]", "[::-1]", ".items()")]
        news += [f"range({it})", f"range(len({it}))", f"enumerate({it})"]
        yield 2, "loops over the wrong thing", "the loop should not run over `IT`", *news
        return
    if it in subject.handed_on and not isinstance(parent, ast.Return):
        return  # the same edits are made where it is set
    yield from _as_a_value(subject, node, it)
    if isinstance(node, ast.Name):
        yield from _as_a_variable(subject, node, it)
    if isinstance(parent, ast.Return | ast.Assign | ast.AugAssign | ast.Call):
        yield from _as_a_whole(subject, node, it)
    if isinstance(parent, ast.Return):
        yield from _as_the_result(subject, node, it)


def _as_a_test(subject: Subject, node: ast.expr, it: str) -> Changes:
    text, atom = subject.text, subject.text.atom(node)
    if isinstance(node, ast.Name | ast.Subscript):
        vague = "wrong test", "`IT` is not a plain true or false there"
        yield 0, *vague, f"len({it})", f"{atom} is not None"
        hint = "`IT` is tested on its own, and not compared with anything"
        yield 2, "no comparison", hint, *(f"{name} == {it}" for name in subject.variables)
    if not isinstance(text.parents[node], ast.UnaryOp):
        yield 1, "condition reversed", "the condition `IT` is the wrong way round", f"not {atom}"
    for loop in text.enclosing(node)[1:2]:
        if isinstance(loop, ast.For):
            target, items = text.of(loop.target), f"list({text.of(loop.iter)})"
            is_counted = items.startswith(("list(enumerate(", "list(range("))
            at = names_within(loop.target, ast.Store)[:1] * is_counted
            start = at[0] if at else f"{items}.index(({target}))"
            hint = "`IT` is tested for this item only, and must hold for all that follow too"
            yield 2, "one item for the rest", hint, f"all({it} for {target} in {items}[{start}:])"


def _as_a_value(subject: Subject, node: ast.expr, it: str) -> Changes:
    atom, parent = subject.text.atom(node), subject.text.parents[node]
    if not isinstance(node, ast.Tuple | ast.List | ast.ListComp):
        yield 1, "off by one", "`IT` is off by one", f"{it} + 1", f"{it} - 1"
        for name in subject.unused:
            forms = f"{name} * {atom}", f"{it} + {name}", f"{it} - {name}", f"{atom}[{name}]"
            hint = f"`{name}` is never used, and `IT` lacks it"
            yield 1, "a missing term", hint, *forms
            yield 2, "a missing term", hint, f"(1 - {name}) * {atom}", f"{atom} / {name}"
    targets = map(subject.text.of, getattr(parent, "targets", []))
    if isinstance(parent, ast.BinOp) or not subject.handed_on.isdisjoint(targets):
        if not isinstance(node, ast.Name):
            squeezed = subject.needing("np", f"{atom}.squeeze()")
            yield 2, "shapes do not meet", "`IT` has an axis too many", *squeezed
        yield 2, "a missing term", "`IT` lacks a term", *(f"{it} - {c}" for c in subject.text.cells)
        if isinstance(getattr(parent, "op", ast.Add()), ast.Add):
            yield 2, "an item for a list", "`IT` is one item, where a list is needed", f"[{it}]"
    if isinstance(node, LOOKED_UP):
        hint = "`IT` is not the value that is needed there"
        values = (name for name in subject.variables if f"{name}(" not in subject.text.code)
        yield 3, "wrong value", hint, *values, *subject.text.cells
    for name in subject.parameters if "np" in subject.known and isinstance(node, LOOKED_UP) else ():
        one = rf"\b{name}\[(?:0|-1)\]"
        aliases = re.findall(rf"(?m)(\w+) = {one}$", subject.text.code)
        if (each := re.sub("|".join([one, *(rf"\b{a}\b" for a in aliases)]), "each", it)) != it:
            hint = f"`IT` uses one item of `{name}`, and ignores the others"
            yield 2, "one item for all", hint, f"np.mean([{each} for each in {name}], axis=0)"


def _as_a_variable(subject: Subject, node: ast.Name, it: str) -> Changes:
    text = subject.text
    for loop in (loop for loop in subject.loops if text.of(loop.target) == it):
        hint = "`IT` is an item, where its position is needed"
        yield 2, "an item for its position", hint, f"{text.atom(loop.iter)}.index({it})"
    items = (f"{it}[{index}]" for index in [*subject.variables[-5:], "0", "-1"])
    yield 2, "a missing index", "one item of `IT` is needed, not all of it", *items
    yield 2, "a missing length", "the length of `IT` is needed there", f"len({it})"
    parts = (f"{it}.{name}" for name in subject.fields)
    yield 2, "a missing attribute", "a part of `IT` is needed, not all of it", *parts
    if isinstance(text.parents[node], ast.BinOp | ast.Compare | ast.Attribute):
        hint = "`IT` may be a list, and this needs an array"
        yield 3, "a list for an array", hint, *subject.needing("np", f"np.array({it})")


def _as_a_whole(subject: Subject, node: ast.expr, it: str) -> Changes:
    atom, parent = subject.text.atom(node), subject.text.parents[node]
    wrappers = ["list", "abs", "sorted", "int", "max", "sum", "tuple", "set"]
    wrappers += subject.needing("np", "np.max", "np.mean", "np.transpose", "np.array")
    ends = ["[0]", "[-1]", "[::-1]", ".copy()", *subject.needing("np", ".squeeze()")]
    steps = [*(f"{name}({it})" for name in wrappers), *(atom + end for end in ends)]
    steps += [
        f"[{it}]",
        f"-{atom}",
        f"round({it}, 1)",
        *subject.needing("np", f"np.round({it}, 1)"),
    ]
    yield 2, "a missing step", "`IT` needs one more step before it is used", *steps
    if isinstance(parent, ast.Call):
        return
    if isinstance(parent, ast.Assign) and parent in subject.function.body:
        extremes = "float('-inf')", "float('inf')"
        yield 3, "wrong starting value", "`IT` is not the right value to start from", *extremes
    hint = "the gradient should not flow back through `IT`"
    yield 2, "not detached", hint, *subject.needing("nn", f"{atom}.detach()")
    for name in subject.parameters:
        hint = f"nothing keeps `IT` from passing `{name}`"
        cost = 2 if name in subject.unused else 3
        yield cost, "a missing limit", hint, f"max({it}, {name})", f"min({it}, {name})"
    terms = [f"{atom} {sign} {name}" for name in subject.variables for sign in "+-*"]
    yield 3, "a missing term", "`IT` is not yet the whole of what is needed", *terms


def _as_the_result(subject: Subject, node: ast.expr, it: str) -> Changes:
    atom, parameters = subject.text.atom(node), subject.parameters
    wholes = [*subject.variables, *(f"{p}[0].{f}" for p in parameters[:1] for f in subject.fields)]
    hint = "`IT` is a position, where what stands at that position is needed"
    yield 2, "a position for an item", hint, *(f"{whole}[{it}]" for whole in wholes)
    if isinstance(node, ast.BinOp):
        hint = "`IT` works out what should be looked up"
        items = (f"{whole}[{name}]" for whole in wholes for name in names_within(node)[:2])
        yield 3, "worked out, not looked up", hint, *items
    yield 1, "not rounded", "`IT` is not rounded", *subject.needing("np", f"np.round({it}, 2)")
    means = (f"{atom} / len({name})" for name in parameters)
    yield 2, "a sum for a mean", "`IT` is a total, where a mean is needed", *means
    yield 3, "a missing factor", "`IT` lacks a factor", *(f"{atom} * {n}" for n in (2, 8, 100))

    checks = [f"{it} < {size}" for size in subject.sizes if isinstance(node, ast.Name)]
    compared = (part for part in subject.nodes if isinstance(part, ast.Compare))
    checks += subject.needing("np", *(f"np.any({subject.text.of(part)})" for part in compared))
    forms = (f"{it} if {check} else None" for check in checks)
    yield 3, "a missing case", "`IT` is returned even where there is no answer", *forms
