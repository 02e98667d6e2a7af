"""Small edits of the expressions in a function: each undoes a usual slip, or makes it."""

import ast
import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from qcourse.runtime.repair.calls import TRANSPOSED, alike, of_call, of_function
from qcourse.runtime.repair.edit import EMPTY, Changes, Edit, Subject, names_within
from qcourse.runtime.repair.uses import in_its_place

OPERATORS: dict[Any, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"},
    **{ast.Pow: "**", ast.Mod: "%", ast.BitXor: "^", ast.BitAnd: "&", ast.BitOr: "|"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in", ast.MatMult: "@"},
    **{ast.And: "and", ast.Or: "or"},
}
# Within each group, one is easily typed for another.
LIKE_OPERATORS = """+,-,*,/; *,**; ^,**; /,//,%; *,@; &,|; and,or; <,<=,>,>=,==,!=; ==,is,in;
    !=,is not,not in; in,not in; is,is not"""
FIXED = "a fixed value", "`IT` is fixed, but should depend on the inputs"
BRACKETS = "wrong brackets", "`IT` is not worked out in the right order: look at its brackets"


def expression_edits(subject: Subject) -> Iterator[Edit]:
    """Each edit on its own, and then together with the others that undo the very same slip."""
    text, groups = subject.text, defaultdict[Any, dict[ast.expr, str]](dict)
    first: dict[Any, Edit] = {}
    for node in (n for n in subject.nodes if isinstance(n, ast.expr) and text.is_editable(n)):
        it = text.of(node)
        shown = f"`{it}`" if len(it) <= 40 and "\n" not in it else "an expression here"
        is_common = it in subject.variables or it in subject.known or it.isdigit()
        for cost, slip, hint, *forms in _of_expression(subject, node, it):
            hint = hint.replace("`IT`", shown)
            for place, new in enumerate(forms):
                line = node.lineno + (_line_of_change(it, new) if "\n" in it else 0)
                imports = "import itertools\n" * ("itertools." in new)
                code = imports + text.replacing({node: new})
                yield (edit := Edit(cost, line, slip, hint, code, 1 + bool(imports)))
                if cost < (1 if is_common else 3):
                    groups[key := (slip, cost and hint, place)][node] = new
                    first.setdefault(key, edit)
    for key, parts in groups.items():
        spans = sorted(map(text.span, parts))
        if 1 < len(parts) < 5 and all(a[1] <= b[0] for a, b in itertools.pairwise(spans)):
            size = len({node.lineno for node in parts})
            hint = f"{first[key].hint} (and the same slip comes again)"
            yield first[key]._replace(hint=hint, code=text.replacing(parts), size=size)


def _line_of_change(old: str, new: str) -> int:
    """Within an expression of several lines, the first that is not kept as it was."""
    *lines, kept = (re.sub(r"#.*|[\s,]", "", text) for text in [*old.split("\n"), new])
    starts = enumerate(itertools.accumulate(lines))
    return next((number for number, start in starts if not kept.startswith(start)), 0)


def _of_expression(subject: Subject, node: ast.expr, it: str) -> Changes:
    of, parent = subject.text.of, subject.text.parents[node]
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    if isinstance(parent, ast.Call) and node is parent.func:
        yield from of_function(subject, node, it)
        return
    if isinstance(node, ast.Name):
        yield from _of_name(subject, node, it)
    elif isinstance(node, ast.Constant):
        yield from _of_constant(subject, node.value, it)
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare):
        yield from _of_operation(subject, node)
    elif isinstance(node, ast.Call):
        yield from of_call(subject, node, it)
    elif isinstance(node, ast.Subscript):
        yield from _of_subscript(subject, node)
    elif isinstance(node, ast.IfExp):
        hint = "the special case here should not be there"
        yield 0, "a needless case", hint, of(node.body), of(node.orelse)
    elif isinstance(node, ast.UnaryOp):
        if it == "-1" and isinstance(parent, ast.Assign | ast.Return):
            yield 2, "wrong value", "`IT` is not the right value", "None", "float('-inf')"
        yield 1, "a sign or a `not` too many", "`IT` is the wrong way round", of(node.operand)
    elif isinstance(node, ast.Attribute) and is_read:
        yield from _of_attribute(subject, node, it)
    elif isinstance(node, ast.Tuple | ast.List) and is_read:
        yield from _of_sequence(subject, node)
    elif isinstance(node, ast.ListComp):
        yield 2, "repeats are kept", "`IT` can hold the same value several times", f"{{{it[1:-1]}}}"
        if isinstance(node.elt, ast.ListComp):
            outer, inner = node.generators[0], node.elt.generators[0]
            pairs = [(outer.target, inner.target), (outer.iter, inner.iter)]
            parts = {a: of(b) for pair in pairs for a, b in (pair, pair[::-1])}
            yield 0, *TRANSPOSED, subject.text.with_parts(node, parts)
    if is_read and not isinstance(node, ast.Slice):
        yield from in_its_place(subject, node, it)


def _of_name(subject: Subject, node: ast.Name, it: str) -> Changes:
    variables, is_read = subject.variables, isinstance(node.ctx, ast.Load)
    if re.search(rf"\b(class|def) {it}\b", subject.text.code):
        yield 1, "a method is not called", "`IT` is named here, but not called", f"{it}()"
    elif it not in variables and it not in subject.known:
        close = difflib.get_close_matches(it, [*variables, *subject.known], 2)
        yield 0, "a misspelt name", "nothing is called `IT`", *close
        yield 2, "text without quotes", "without quotes, `IT` is the name of a variable", repr(it)
    elif it not in variables and isinstance(subject.text.parents[node], ast.Attribute):
        return
    for other in (name for name in variables if name != it):
        cost = 1 if is_read else 2
        if other in subject.unused and is_read:
            cost = 0
        elif it in subject.parameters and subject.reads[it] == 1:  # which would then be ignored
            cost = 3
        is_alike = (
            it[:-1] == other[:-1] != "" or it.endswith(f"_{other}") or other.endswith(f"_{it}")
        )
        slip = "a look-alike variable" if is_alike else "wrong variable"
        yield cost, slip, "`IT` is not the variable that is needed there", other
    if is_read and isinstance(subject.text.parents[node], ast.Subscript | ast.Tuple):
        yield 2, "wrong index", "`IT` is not the index that is needed there", *subject.text.cells


def _of_constant(subject: Subject, value: Any, it: str) -> Changes:
    hint = "`IT` is not the right value"
    if isinstance(value, bool):
        yield 1, "wrong value", hint, repr(not value)
    if type(value) in (int, float):
        near = [value - 1, value + 1, 0, 1, -value, 0.5] if type(value) is int else [0, 1, 0.5]
        yield 1, "wrong number", hint, *(repr(number) for number in near if number != value)
        yield 3, "wrong number", hint, "2", "8", "10", "100"
        others = dict.fromkeys(re.findall(r"\b\d{2,3}\b", subject.text.code) if value > 9 else ())
        yield 2, "numbers do not match", "`IT` does not match the other numbers", *others
    is_usual = value in (0, 1, -1, None)
    if is_usual and type(value) is not bool and value != 1:
        yield 2, "wrong starting value", hint, "float('-inf')", "float('inf')"
        yield 2, "wrong value", hint, *EMPTY
    if type(value) is not str:
        ignored = [name for name in subject.unused if name in subject.parameters]
        yield 0, *FIXED, *ignored
        yield 1 + is_usual, *FIXED, *subject.variables, *subject.sizes
    elif value in subject.variables:
        yield 0, "a name in quotes", "in quotes, `IT` is a word, and not the variable", value
    elif re.fullmatch("[a-e_]{1,8}", value):
        places = range(len(value))
        choices = (value[:at] + other + value[at + 1 :] for at in places for other in "abcde")
        yield 0, "wrong choice", hint, *map(repr, choices)


def _of_attribute(subject: Subject, node: ast.Attribute, it: str) -> Changes:
    owner = subject.text.of(node.value)
    yield 1, "a method is not called", "`IT` names a function, but does not call it", f"{it}()"
    yield 2, "a part too many", f"`.{node.attr}` does not belong there", owner
    others = [*subject.fields, *alike(node.attr)] if owner not in subject.known else []
    forms = [f"{owner}.{other}" for other in others]
    yield 2, "wrong attribute", "`IT` is not the part that is needed", *forms
    if node.attr in subject.fields:
        hint = f"`{owner}` is a sequence, and only its items have a `{node.attr}`"
        forms = [f"[each.{node.attr} for each in {owner}]", f"{owner}[0].{node.attr}"]
        yield 2, "a sequence for its items", hint, *forms


def _of_sequence(subject: Subject, node: ast.Tuple | ast.List) -> Changes:
    text = subject.text
    items = [text.of(item) for item in node.elts]
    if not isinstance(text.parents[node], ast.Subscript):
        listed = "".join(f"{item}, " for item in items)
        other = f"[{', '.join(items)}]" if isinstance(node, ast.Tuple) else f"({listed})"
        yield 1, "wrong kind of sequence", "`IT` is the wrong kind of sequence", other
    elif ":" in items:
        hint = "the colon in `IT` takes every row for each index, not one row for each"
        rows = subject.needing("np", *(f"np.arange(len({i}))" for i in items if i != ":"))
        first = node.elts[items.index(":")]
        yield 2, "a colon for the rows", hint, *(text.with_parts(node, {first: r}) for r in rows)
    for a, b in itertools.combinations(node.elts if len(items) < 4 else [], 2):
        swapped = text.with_parts(node, {a: text.of(b), b: text.of(a)})
        yield len(items) - 1, "wrong order", "the parts of `IT` are in the wrong order", swapped
    if items[1:] and all(item.isdigit() for item in items):
        yield 1, *FIXED, *(f"range({size})" for size in subject.sizes)
    if not items:
        firsts = [f"[{form}]" for p in subject.parameters for form in (p, f"{p}[0]")]
        yield 2, "a missing first item", "this should not start empty", *firsts
    yield 2, "a part too many", "`IT` holds more than is wanted", *items[:3]


def _of_operation(subject: Subject, node: Any) -> Changes:
    text, kinds = subject.text, getattr(node, "ops", None) or [node.op]
    if isinstance(node, ast.BinOp):
        parts = [node.left, node.right]
    else:
        parts = node.values if isinstance(node, ast.BoolOp) else [node.left, *node.comparators]
    slip = "wrong comparison" if isinstance(node, ast.Compare) else "wrong operator"
    for left, right, kind in zip(parts, parts[1:], kinds, strict=False):
        if sign := OPERATORS.get(type(kind)):
            others = alike(sign, LIKE_OPERATORS)
            forms = (text.with_operator(node, left, right, sign, other) for other in others)
            yield 1, slip, f"the `{sign}` in `IT` is not the right one", *forms
    if not isinstance(node, ast.Compare):
        yield 1, "a part too many", "`IT` has a part that does not belong", *map(text.of, parts)
    if isinstance(node, ast.BinOp):
        yield from _of_arithmetic(subject, node)
    if not isinstance(text.parents[node], ast.BinOp):
        names = [n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id in subject.variables]
        for a, b in itertools.combinations(names_within(node)[:6], 2):
            both = {name: a if name.id == b else b for name in names if name.id in (a, b)}
            if len(set(both.values())) == 2:
                hint = f"`{a}` and `{b}` stand in each other's places"
                yield 2, "two variables swapped", hint, text.with_parts(node, both)


def _of_arithmetic(subject: Subject, node: ast.BinOp) -> Changes:
    text, atom, sign = subject.text, subject.text.atom, OPERATORS.get(type(node.op), "")
    parts = left, right = node.left, node.right
    if sign in ("-", "/", "**", "+"):
        hint = f"the two sides of `{sign}` are the wrong way round"
        yield 1, "wrong order", hint, f"{atom(right)} {sign} {atom(left)}"
    if sign == "*" and isinstance(left, ast.List) and text.of(left).startswith("[["):
        hint = "`IT` holds one and the same row several times"
        rows = f"[{text.of(left.elts[0])} for _ in range({text.of(right)})]"
        yield 0, "one row, repeated", hint, rows
    if isinstance(left, ast.BinOp) and (inner := OPERATORS.get(type(left.op))):
        a, b, c = map(atom, (left.left, left.right, right))
        yield 1, *BRACKETS, f"{a} {inner} ({b} {sign} {c})"
        yield 2, *BRACKETS, f"({a} {sign} {c}) {inner} {b}"
    if isinstance(right, ast.BinOp) and (inner := OPERATORS.get(type(right.op))):
        a, b, c = map(atom, (left, right.left, right.right))
        yield 1, *BRACKETS, f"({a} {sign} {b}) {inner} {c}"
        yield 2, *BRACKETS, f"{b} {inner} ({a} {sign} {c})"
    for part in parts:
        if isinstance(part, ast.BinOp):
            flat = [text.of(p) if p is part else atom(p) for p in parts]
            yield 1, *BRACKETS, f" {sign} ".join(flat)
        elif isinstance(part, ast.Call) and part.args:
            inside = f" {sign} ".join(atom(part.args[0] if p is part else p) for p in parts)
            yield 2, *BRACKETS, text.with_parts(part, {part.args[0]: inside})


def _of_subscript(subject: Subject, node: ast.Subscript) -> Changes:
    of, index, whole = subject.text.of, node.slice, subject.text.atom(node.value)
    yield 1, "an index too many", "`IT` picks a part, where the whole is needed", whole
    if isinstance(index, ast.Slice):
        low, high = ends = [of(end) if end else "" for end in (index.lower, index.upper)]
        forms = [
            f"{low}:",
            f":{high}",
            f"{high}:{low}",
            f"{low or 1}:{high}",
            f"{low}:{high or -1}",
        ]
        stretch = "wrong slice", "`IT` takes the wrong stretch"
        yield 1, *stretch, *(f"{whole}[{form}]" for form in [*forms, *filter(None, ends)])
        yield 2, *stretch, *(f"{whole}[-{end}:]" for end in ends if end)
        return
    hint = "`IT` looks something up, where the index itself is needed"
    yield 2, "an index too many", hint, of(index)
    if isinstance(index, ast.Tuple) and len(index.elts) == 2:
        first, second = map(of, index.elts)
        hint = "`IT` works on an array only, and this may be a list"
        yield 1, "a list is indexed like an array", hint, f"{whole}[{first}][{second}]"
        hint = "`IT` is one cell, where its row's best is needed"
        yield 3, "wrong cell", hint, *subject.needing("np", f"np.max({whole}[{first}])")
    else:
        yield 2, "wrong slice", "`IT` takes one item, not a stretch", f"{whole}[{of(index)}:]"
        for name in subject.unused:
            cells = (f"{table}[{of(index)}, {name}]" for table in subject.parameters[:2])
            yield 2, "wrong cell", f"`IT` does not depend on `{name}`, but should", *cells
    if isinstance(node.value, ast.Call):
        hint = f"`{whole[:40]}` is no list, so it cannot be indexed"
        yield 2, "not a list", hint, f"list({whole})[{of(index)}]"
