"""Small edits of the expressions in a function: each undoes a usual slip, or makes it."""

import ast
import difflib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from qcourse.runtime.repair.text import Text


class Edit(NamedTuple):
    cost: int  # 1 for the commonest and smallest kinds, up to 3
    line: int
    slip: str  # its kind, in a few words
    hint: str  # what is wrong there, without the cure
    code: str  # the whole text, with the edit
    size: int = 1  # in lines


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
LIKE_FUNCTIONS = """max,min,argmax,argmin,sum,mean; max,maximum; min,minimum; amax,argmax,amin;
    len,sum; mean,median,std; sum,prod,cumsum; abs,square; any,all; sort,argsort; floor,ceil,round;
    append,extend,remove,add; pop,remove; index,count; keys,values,items; zip,product;
    list,tuple,set,sorted; sorted,reversed; sort,reverse; int,float,round; range,enumerate;
    array,asarray; copy,deepcopy; zeros,ones; where,flatnonzero,nonzero,argwhere;
    random,normal,uniform,randn; integers,randint,choice,randrange; detach,item; xlabel,ylabel;
    set_xlabel,set_ylabel; axhline,axvline; squeeze,unsqueeze"""
REDUCTIONS = {"max", "min", "argmax", "argmin", "sum", "mean", "amax", "ptp", "std", "diff"}
FIXED = "`IT` is fixed, but should depend on the inputs"
EMPTY = ["[]", "0", "None"]
LOOPS, BLOCKS = (ast.For, ast.While), (ast.For, ast.While, ast.If, ast.With)


@functools.cache
def _alike(word: str, groups: str) -> list[str]:
    found = (own for group in groups.split(";") if word in (own := group.strip().split(",")))
    return [other for other in dict.fromkeys(itertools.chain(*found)) if other != word]


class Editor:
    """Makes every edit of one definition within a text. `known` are the global names.

    `fields` are the attributes that its inputs have.
    """

    def __init__(
        self, text: Text, function: ast.FunctionDef, known: Collection[str], fields: list[str]
    ) -> None:
        self.text, self.function, self.known = text, function, known
        self.fields = fields
        self.parameters = [a.arg for a in function.args.args if a.arg != "self"]
        names = [node for node in text.walk(function) if isinstance(node, ast.Name)]
        stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        # As a size or a count, a large number could keep one call busy for minutes.
        large = re.findall(r"(\w+) = [\d_]{6,}", text.code)
        self.variables = [v for v in dict.fromkeys([*self.parameters, *stored]) if v not in large]
        self.loops = [node for node in text.walk(function) if isinstance(node, ast.For)]
        self.reads = read = Counter(name.id for name in names if isinstance(name.ctx, ast.Load))
        self.unused = [name for name in self.variables if name not in read and name != "_"]

    def edits(self) -> Iterator[Edit]:
        text = self.text
        nodes = [
            n for n in text.walk(self.function) if isinstance(n, ast.expr) and text.is_editable(n)
        ]
        for node in nodes:
            seen = text.of(node)
            shown = f"`{seen}`" if len(seen) <= 40 and "\n" not in seen else "an expression here"
            is_common = (
                seen in self.variables or isinstance(node, ast.Constant) or seen in self.known
            )
            twins = [] if is_common else [other for other in nodes if text.of(other) == seen]
            for cost, slip, hint, new in self._of_expression(node, seen):
                hint = hint.replace("`IT`", shown)
                yield Edit(cost, node.lineno, slip, hint, text.replacing([node], new))
                if twins[1:] and node is twins[0] and cost < 2:  # one slip, in several places
                    size = len({twin.lineno for twin in twins})
                    yield Edit(cost, node.lineno, slip, hint, text.replacing(twins, new), size)

    def _of_expression(self, node: ast.expr, it: str) -> Iterator[tuple[int, str, str, str]]:
        of, parent = self.text.of, self.text.parents[node]
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if isinstance(parent, ast.Call) and node is parent.func:
            yield from self._of_function(node, it)
            return
        if isinstance(node, ast.Name):
            yield from self._of_name(node, it)
        elif isinstance(node, ast.Constant):
            yield from self._of_constant(node.value, it)
        elif isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare):
            yield from self._of_operation(node)
        elif isinstance(node, ast.Call):
            yield from self._of_call(node, it)
        elif isinstance(node, ast.Subscript):
            yield from self._of_subscript(node, it)
        elif isinstance(node, ast.IfExp):
            for kept in node.body, node.orelse:
                yield 0, "a needless case", "the special case here should not be there", of(kept)
        elif isinstance(node, ast.UnaryOp):
            yield 1, "a sign or a `not` too many", "`IT` is the wrong way round", of(node.operand)
        elif isinstance(node, ast.Attribute) and is_read:
            yield (
                1,
                "a method is not called",
                "`IT` names a function, but does not call it",
                f"{it}()",
            )
            yield 2, "a part too many", f"`.{node.attr}` does not belong there", of(node.value)
        elif isinstance(node, ast.Tuple | ast.List) and is_read:
            items = [of(item) for item in node.elts]
            if not isinstance(parent, ast.Subscript):
                other = (
                    f"[{', '.join(items)}]"
                    if isinstance(node, ast.Tuple)
                    else f"({''.join(i + ', ' for i in items)})"
                )
                yield 1, "wrong kind of sequence", "`IT` is the wrong kind of sequence", other
            if len(items) == 2:
                pair = self.text.with_parts(node, dict(zip(node.elts, items[::-1], strict=True)))
                yield 1, "wrong order", "the two parts of `IT` are in the wrong order", pair
            if items[1:] and all(item.isdigit() for item in items):
                for size in self._sizes():
                    yield 1, "a fixed value", FIXED, f"range({size})"
            for item in items[:3]:
                yield 2, "a part too many", "`IT` holds more than is wanted", item
        if is_read and not isinstance(node, ast.Slice):
            yield from self._in_its_place(node, parent, it)

    def _of_name(self, node: ast.Name, it: str) -> Iterator[tuple[int, str, str, str]]:
        is_known = it in self.variables or it in self.known
        if not is_known:
            for other in difflib.get_close_matches(it, [*self.variables, *self.known], 2):
                yield 0, "a misspelt name", "nothing is called `IT`", other
        if (
            it in self.variables
            or not isinstance(self.text.parents[node], ast.Attribute)
            or not is_known
        ):
            for other in (name for name in self.variables if name != it):
                cost = 1 if isinstance(node.ctx, ast.Load) else 2
                if other in self.unused and cost == 1:
                    cost = 0
                elif it in self.parameters and self.reads[it] == 1:  # which would then be ignored
                    cost = 3
                yield cost, "wrong variable", "`IT` is not the variable that is needed there", other

    def _sizes(self) -> list[str]:
        rows = [f"len({name}[0])" for name in self.parameters[:2]]
        return [*(f"len({name})" for name in self.variables[:6]), *rows]

    def _of_constant(self, value: Any, it: str) -> Iterator[tuple[int, str, str, str]]:
        hint = "`IT` is not the right value"
        if isinstance(value, bool):
            yield 1, "wrong value", hint, repr(not value)
        if type(value) in (int, float):
            near = [value - 1, value + 1, 0, 1, -value, 0.5] if type(value) is int else [0, 1, 0.5]
            for number in dict.fromkeys(number for number in near if number != value):
                yield 1, "wrong number", hint, repr(number)
        if value in (0, -1, None) and type(value) is not bool:
            yield 2, "wrong starting value", hint, "float('-inf')"
            yield from ((2, "wrong value", hint, other) for other in EMPTY if other != it)
        if type(value) is not str:
            for other in [*self.variables, *self._sizes()]:
                yield 2 if value in (0, 1, -1, None) else 1, "a fixed value", FIXED, other

    def _of_operation(self, node: Any) -> Iterator[tuple[int, str, str, str]]:
        of, kinds = self.text.of, getattr(node, "ops", None) or [node.op]
        if isinstance(node, ast.BinOp):
            parts = [node.left, node.right]
        else:
            parts = node.values if isinstance(node, ast.BoolOp) else [node.left, *node.comparators]
        slip = "wrong comparison" if isinstance(node, ast.Compare) else "wrong operator"
        for left, right, kind in zip(parts, parts[1:], kinds, strict=False):
            if sign := OPERATORS.get(type(kind)):
                for other in _alike(sign, LIKE_OPERATORS):
                    new = self.text.with_operator(node, left, right, sign, other)
                    yield 1, slip, f"the `{sign}` in `IT` is not the right one", new
        for kept in parts if not isinstance(node, ast.Compare) else ():
            yield 1, "a part too many", "`IT` has a part that does not belong", of(kept)
        if isinstance(node, ast.BinOp):
            (left, right), sign = parts, OPERATORS.get(type(node.op), "")
            if sign in ("-", "/", "**", "+"):
                swapped = f"{self.text.atom(right)} {sign} {self.text.atom(left)}"
                yield (
                    1,
                    "wrong order",
                    f"the two sides of `{sign}` are the wrong way round",
                    swapped,
                )
            hint, atom = (
                "`IT` is not worked out in the right order: look at its brackets",
                self.text.atom,
            )
            if isinstance(left, ast.BinOp) and (inner := OPERATORS.get(type(left.op))):
                a, b, c = map(atom, (left.left, left.right, right))
                yield 1, "wrong brackets", hint, f"{a} {inner} ({b} {sign} {c})"
            if isinstance(right, ast.BinOp) and (inner := OPERATORS.get(type(right.op))):
                a, b, c = map(atom, (left, right.left, right.right))
                yield 1, "wrong brackets", hint, f"({a} {sign} {b}) {inner} {c}"
            for part in (part for part in parts if isinstance(part, ast.BinOp)):
                flat = [of(p) if p is part else atom(p) for p in parts]
                yield 1, "wrong brackets", hint, f" {sign} ".join(flat)
            for call in (part for part in parts if isinstance(part, ast.Call) and part.args):
                inside = f" {sign} ".join(atom(call.args[0] if p is call else p) for p in parts)
                yield 2, "wrong brackets", hint, self.text.with_parts(call, {call.args[0]: inside})

    def _of_function(self, node: ast.expr, it: str) -> Iterator[tuple[int, str, str, str]]:
        owner, dot, name = it.rpartition(".")
        others = [f"{owner}{dot}{other}" for other in _alike(name, LIKE_FUNCTIONS)]
        if "np" in self.known and not owner:
            others += [f"np.{other}" for other in [name, *_alike(name, LIKE_FUNCTIONS)]]
        if owner == "np":
            others += [
                other for other in [name, *_alike(name, LIKE_FUNCTIONS)] if other in self.known
            ]
        if isinstance(node, ast.Name) and it not in self.known:
            others += difflib.get_close_matches(it, list(self.known), 2)
        for other in others:
            yield 1, "wrong function", "`IT` is not the function that is needed there", other

    def _of_call(self, node: ast.Call, it: str) -> Iterator[tuple[int, str, str, str]]:
        of, called = self.text.of, self.text.of(node.func)
        given = [*map(of, node.args), *map(of, node.keywords)]
        name, count = called.rpartition(".")[2], len(node.args)

        def call(*arguments: str) -> str:
            return f"{called}({', '.join(arguments)})"

        inner = [
            *node.args[:2],
            *([node.func.value] if isinstance(node.func, ast.Attribute) else []),
        ]
        for kept in (part for part in inner if of(part) != "np"):
            yield 1, "a call too many", f"`{name}` should not be applied there", of(kept)
        for index in range(len(given)):
            rest = given[:index] + given[index + 1 :]
            yield (
                2,
                "an argument too many",
                f"`{given[index][:40]}` does not belong in that call",
                call(*rest),
            )
        for a, b in itertools.combinations(range(count), 2):
            swapped = list(given)
            swapped[a], swapped[b] = given[b], given[a]
            yield (
                1,
                "wrong order",
                f"the arguments of `{name}` are in the wrong order",
                call(*swapped),
            )
        if called in self.variables:
            hint = f"`{called}` is no function, so round brackets do not look into it"
            yield 0, "round brackets for an index", hint, f"{called}[{', '.join(given)}]"
        if name in REDUCTIONS and "axis" not in it:
            for axis in 0, 1:
                hint = "`IT` runs over the whole array, not along one axis"
                yield 1, "no axis", hint, call(*given, f"axis={axis}")
            yield 2, "no axis", hint, f"{call(*given, 'dim=1')}.values"
        if name in ("array", "asarray", "copy", "zeros_like") and "dtype" not in it:
            source = given[0] if given else called.rpartition(".")[0]
            hint = "`IT` is not a new array that can hold decimals"
            yield 1, "no copy of floats", hint, f"np.array({source}, dtype=float)"
        extra = {
            "range": ["-1"],
            "round": ["1", "2"],
            "sorted": ["reverse=True"],
            "sort": ["reverse=True"],
        }
        for new in [*extra.get(name, []), *self.unused]:
            yield 2, "a missing argument", f"`{name}` needs one more argument", call(*given, new)
        if name == "argmax" and "axis" not in it and "rng" in self.parameters:
            row, hint = self.text.atom(inner[0]), "`IT` always takes the first of several best"
            best = f"np.flatnonzero(np.equal({row}, np.max({row})))"
            yield 0, "ties are not broken", hint, f"rng.choice({best})"
        if name == "set" and count == 1:
            hint = "a set does not keep the order of its items"
            yield 1, "order lost", hint, f"list(dict.fromkeys({given[0]}))"
        if name == "range" and count == 1:
            yield 1, "off by one", "`IT` starts in the wrong place", call("1", *given)
        if name in ("max", "min") and count == 1:
            for key in f"{given[0].partition('.')[0]}.get", "lambda pair: pair[1]":
                yield (
                    2,
                    "compares the wrong thing",
                    "`IT` compares the wrong thing",
                    call(*given, f"key={key}"),
                )
        if count and isinstance(first := node.args[0], ast.Call) and len(first.args) == 1:
            turned = self.text.with_parts(
                first, {first.args[0]: call(of(first.args[0]), *given[1:])}
            )
            yield 1, "wrong order", "the two steps of `IT` are in the wrong order", turned

    def _of_subscript(self, node: ast.Subscript, it: str) -> Iterator[tuple[int, str, str, str]]:
        of, index = self.text.of, node.slice
        whole = self.text.atom(node.value)
        yield 1, "an index too many", "`IT` picks a part, where the whole is needed", whole
        if isinstance(index, ast.Slice):
            ends = [of(end) if end else "" for end in (index.lower, index.upper)]
            forms = [f"{ends[0]}:", f":{ends[1]}", f"{ends[1]}:{ends[0]}", *filter(None, ends)]
            for form in [*forms, f"{ends[0] or 1}:{ends[1]}", f"{ends[0]}:{ends[1] or -1}"]:
                yield 1, "wrong slice", "`IT` takes the wrong stretch", f"{whole}[{form}]"
            for end in filter(None, ends):
                yield 2, "wrong slice", "`IT` takes the wrong stretch", f"{whole}[-{end}:]"
            return
        yield (
            2,
            "an index too many",
            "`IT` looks something up, where the index itself is needed",
            of(index),
        )
        if isinstance(index, ast.Tuple) and len(index.elts) == 2:
            first, second = map(of, index.elts)
            hint = "`IT` works on an array only, and this may be a list"
            yield 1, "a list is indexed like an array", hint, f"{whole}[{first}][{second}]"
            if "np" in self.known:
                yield (
                    3,
                    "wrong cell",
                    "`IT` is one cell, where its row's best is needed",
                    f"np.max({whole}[{first}])",
                )
        else:
            yield 2, "wrong slice", "`IT` takes one item, not a stretch", f"{whole}[{of(index)}:]"

    def _in_its_place(
        self, node: ast.expr, parent: ast.AST, it: str
    ) -> Iterator[tuple[int, str, str, str]]:
        """Edits that depend on what the value is used for."""
        atom = self.text.atom(node)
        if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp | ast.UnaryOp):
            if isinstance(node, ast.Name | ast.Subscript):
                hint = "`IT` is not a plain true or false there"
                yield from (
                    (0, "wrong test", hint, f) for f in (f"len({it})", f"{atom} is not None")
                )
            if not isinstance(parent, ast.UnaryOp):
                yield (
                    1,
                    "condition reversed",
                    "the condition `IT` is the wrong way round",
                    f"not {atom}",
                )
        if isinstance(node, ast.Compare) and isinstance(node.comparators[0], ast.List | ast.Tuple):
            sign = "==" if isinstance(node.ops[0], ast.Eq | ast.Is) else "!="
            hint = "`IT` does not hold for every kind of empty sequence"
            yield 1, "wrong test for emptiness", hint, f"len({self.text.of(node.left)}) {sign} 0"
        is_test = getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp)
        if is_test or isinstance(node, ast.Compare | ast.BoolOp) or isinstance(parent, ast.Expr):
            return
        is_plain = isinstance(node, ast.Name) and (it in self.variables or it not in self.known)
        if isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and not is_plain):
            return
        if isinstance(parent, ast.For | ast.comprehension):
            for form in (
                "{}[:]",
                "{}[1:]",
                "{}[::-1]",
                "range({})",
                "range(len({}))",
                "enumerate({})",
                "{}.items()",
            ):
                yield (
                    2,
                    "loops over the wrong thing",
                    "the loop should not run over `IT`",
                    form.format(atom),
                )
            return
        is_whole = isinstance(parent, ast.Return | ast.Assign | ast.AugAssign | ast.Call)
        if not isinstance(node, ast.Tuple | ast.List | ast.ListComp):
            for form in f"{it} + 1", f"{it} - 1":
                yield 1, "off by one", "`IT` is off by one", form
            for name in self.unused:
                hint = f"`{name}` is never used, and `IT` lacks it"
                for form in (
                    f"{name} * {atom}",
                    f"{it} + {name}",
                    f"{it} - {name}",
                    f"{atom}[{name}]",
                ):
                    yield 1, "a missing term", hint, form
                if is_whole:
                    yield from (
                        (2, "a missing limit", hint, f"{f}({it}, {name})") for f in ("max", "min")
                    )
        if isinstance(parent, ast.BinOp) and "np" in self.known and not is_plain:
            yield 2, "shapes do not meet", "`IT` has an axis too many", f"{atom}.squeeze()"
        if isinstance(parent, ast.BinOp):
            for cell in self.text.cells:
                yield 2, "a missing term", "`IT` lacks a term", f"{it} - {cell}"
        if isinstance(parent, ast.Return):
            hint = "`IT` is a position, where what stands at that position is needed"
            items = [f"{p}[0].{field}" for p in self.parameters[:1] for field in self.fields]
            for whole in [*self.variables, *items]:
                yield 2, "a position for an item", hint, f"{whole}[{it}]"
            for size in self._sizes() if is_plain else ():
                hint = "`IT` is returned even where there is no answer"
                yield 3, "a missing case", hint, f"{it} if {it} < {size} else None"
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add):
            yield 2, "an item for a list", "`IT` is one item, where a list is needed", f"[{it}]"
        for loop in self.loops if is_plain else ():
            if self.text.of(loop.target) == it:
                hint = "`IT` is an item, where its position is needed"
                yield (
                    2,
                    "an item for its position",
                    hint,
                    f"{self.text.atom(loop.iter)}.index({it})",
                )
        if is_plain:
            for index in [*self.variables[-5:], "0", "-1"]:
                yield (
                    2,
                    "a missing index",
                    "one item of `IT` is needed, not all of it",
                    f"{it}[{index}]",
                )
            yield 2, "a missing length", "the length of `IT` is needed there", f"len({it})"
            for name in self.fields:
                yield (
                    2,
                    "a missing attribute",
                    "a part of `IT` is needed, not all of it",
                    f"{it}.{name}",
                )
        if is_whole:
            steps = [
                "list({})",
                "[{}]",
                "abs({})",
                "-{}",
                "{}[0]",
                "{}[::-1]",
                "sorted({})",
                "int({})",
            ]
            steps += ["{}.copy()", "max({})", "sum({})", "round({}, 1)", "tuple({})"]
            steps += ["np.max({})", "np.mean({})", "np.round({}, 1)", "{}.T", "{}.squeeze()"] * (
                "np" in self.known
            )
            for form in [*steps, *["{}.detach()"] * ("nn" in self.known)]:
                new = form.format(it if "({}" in form else atom)
                yield 2, "a missing step", "`IT` needs one more step before it is used", new
            for name in self.variables if not isinstance(parent, ast.Call) else ():
                hint = "`IT` is not yet the whole of what is needed"
                yield from ((3, "a missing term", hint, f"{it} {s} {name}") for s in "+-")
                yield 3, "a missing term", hint, f"{atom} * {name}"
        if isinstance(node, ast.Call | ast.Subscript | ast.BinOp | ast.List):
            for other in [*self.variables, *self.text.cells]:
                yield 3, "wrong value", "`IT` is not the value that is needed there", other
