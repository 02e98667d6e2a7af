"""Edits of a call: of the function that is called, and of its arguments."""

import ast
import contextlib
import difflib
import functools
import inspect
import itertools

from qcourse.runtime.repair.edit import Changes, Subject

# Within each group, one is easily typed for another.
LIKE_FUNCTIONS = """max,min,argmax,argmin,sum,mean; max,maximum; min,minimum; amax,argmax,amin;
    len,sum; mean,median,std; sum,prod,cumsum; abs,square; any,all; sort,argsort; floor,ceil,round;
    append,extend,remove,add; pop,remove; index,count; keys,values,items; zip,product;
    list,tuple,set,sorted; sorted,reversed; sort,reverse; int,float,round; range,enumerate;
    array,asarray; copy,deepcopy; zeros,ones; where,flatnonzero,nonzero,argwhere;
    random,normal,uniform,randn; integers,randint,choice,randrange; detach,item; shape,size;
    xlabel,ylabel; set_xlabel,set_ylabel; xlabel,set_xlabel; ylabel,set_ylabel; yscale,set_yscale;
    title,set_title; xticks,yticks; axhline,axvline,plot; squeeze,unsqueeze; mse_loss,l1_loss;
    mse_loss,smooth_l1_loss; MSELoss,L1Loss,SmoothL1Loss; values,indices"""
REDUCTIONS = {"max", "min", "argmax", "argmin", "sum", "mean", "amax", "ptp", "std", "diff"}
FURTHER_ARGUMENTS = {
    "range": ["-1"],
    "round": ["1", "2"],
    "get": ["0", "1", "-1"],
    "sorted": ["reverse=True"],
    "sort": ["reverse=True"],
    "heatmap": ["xticklabels={}", "yticklabels={}"],
}
TRANSPOSED = "rows for columns", "the rows and the columns of `IT` have changed places"
WRONG_FUNCTION = "wrong function", "`IT` is not the function that is needed there"


@functools.cache
def alike(word: str, groups: str = LIKE_FUNCTIONS) -> list[str]:
    found = (own for group in groups.split(";") if word in (own := group.strip().split(",")))
    return [other for other in dict.fromkeys(itertools.chain(*found)) if other != word]


def of_function(subject: Subject, node: ast.expr, it: str) -> Changes:
    owner, dot, name = it.rpartition(".")
    family, known = [name, *alike(name)], subject.known
    others = [f"{owner}{dot}{other}" for other in family[1:] if owner or other in known]
    if not owner:
        others += subject.needing("np", *(f"np.{other}" for other in family))
    if owner == "np":
        others += [other for other in family if other in known]
    if isinstance(node, ast.Name) and it not in known:
        others += difflib.get_close_matches(it, list(known), 2)
    yield 1, *WRONG_FUNCTION, *others
    if name in ("index", "count") and owner:
        hint = f"only a list has `{name}`, and `{owner[:40]}` may be something else"
        yield 2, "not a list", hint, f"list({owner}).{name}"
    if it == "zip":
        yield 2, *WRONG_FUNCTION, "itertools.product"


def of_call(subject: Subject, node: ast.Call, it: str) -> Changes:
    of, called = subject.text.of, subject.text.of(node.func)
    given = [*map(of, node.args), *map(of, node.keywords)]
    name, count = called.rpartition(".")[2], len(node.args)
    owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
    inner = [part for part in [*node.args[:2], *owner] if of(part) not in ("np", "plt", "nn")]

    def call(*arguments: str) -> str:
        return f"{called}({', '.join(arguments)})"

    yield 1, "a call too many", f"`{name}` should not be applied there", *map(of, inner)
    for index, argument in enumerate(given):
        hint = f"`{argument[:40]}` does not belong in that call"
        is_last = 2 <= index == count - 1
        yield 2 - is_last, "an argument too many", hint, call(*given[:index], *given[index + 1 :])
    for a, b in itertools.combinations(range(count), 2):
        swapped = list(given)
        swapped[a], swapped[b] = given[b], given[a]
        yield (
            1 + (b > 2),
            "wrong order",
            f"the arguments of `{name}` are in the wrong order",
            call(*swapped),
        )
    if count and isinstance(first := node.args[0], ast.Call) and len(first.args) == 1:
        turned = subject.text.with_parts(
            first, {first.args[0]: call(of(first.args[0]), *given[1:])}
        )
        yield 1, "wrong order", "the two steps of `IT` are in the wrong order", turned

    missing = "a missing argument", f"`{name}` needs one more argument"
    forms = (f.format(v) for f in FURTHER_ARGUMENTS.get(name, []) for v in subject.variables)
    yield 2, *missing, *(call(*given, new) for new in dict.fromkeys([*forms, *subject.unused]))
    yield 0, *missing, *(call(new, *given) for new in subject.unused if count)
    for hint, arguments in _with_keywords(subject, node):
        yield 2, "an argument in the wrong place", hint, call(*arguments)

    if count == 1 and isinstance(node.args[0], ast.Name | ast.List | ast.Tuple):
        hint = f"`{name}` takes the items one by one, and not in a list"
        yield 3, "a list for its items", hint, call(f"*{given[0]}", *given[1:])
    if called in subject.variables:
        hint = f"`{called}` is no function, so round brackets do not look into it"
        yield 0, "round brackets for an index", hint, f"{called}[{', '.join(given)}]"
    if name in REDUCTIONS and inner:
        whole = subject.text.atom(inner[0])
        if "axis" not in it:
            axis = "no axis", "`IT` is not told which axis to run along"
            yield 1, *axis, call(*given, "axis=0"), call(*given, "axis=1")
            yield 2, *axis, *subject.needing("nn", f"{call(*given, 'dim=1')}.values")
        if given and owner and name in ("max", "min"):
            hint = "`IT` gives a pair, the values and their positions"
            yield 1, "a pair for its values", hint, *subject.needing("nn", f"{it}.values")
        hint = "`IT` runs over all the items, where one of them is needed"
        yield 2, "all items for one", hint, f"{whole}[-1]", f"{whole}[0]"
        if name == "max" and isinstance(row := inner[0], ast.Subscript):
            tables = subject.needing("np", *subject.variables)
            forms = (f"{whole}[np.argmax({table}[{of(row.slice)}])]" for table in tables)
            hint = "`IT` picks the best by these very values, where others should pick"
            yield 2, "picked by the wrong values", hint, *forms
        if count > 1:
            hint = "`IT` looks at some of the items only"
            yield 2, "some items for all", hint, *map(call, subject.text.cells + subject.variables)
        if name == "argmax" and "axis" not in it and "rng" in subject.parameters:
            best = f"np.flatnonzero(np.equal({whole}, np.max({whole})))"
            hint = "`IT` always takes the first of several best"
            yield 0, "ties are not broken", hint, f"rng.choice({best})"
    if name in ("array", "asarray", "copy", "zeros_like") and "dtype" not in it and inner:
        hint = "`IT` is not a new array that can hold decimals"
        yield 1, "no copy of floats", hint, f"np.array({of(inner[0])}, dtype=float)"
    if name == "isclose" and count > 1:
        hint = "`isclose` also holds for values that differ a little"
        yield 0, "close for equal", hint, f"np.equal({given[0]}, {given[1]})"
    if name in ("xticks", "yticks", "set_xticks", "set_yticks") and count == 1:
        hint = "ticks need their positions first, and then their labels"
        yield 0, "ticks without positions", hint, call(f"range(len({given[0]}))", *given)
    if name in ("heatmap", "imshow", "matshow", "pcolormesh") and count:
        yield 1, *TRANSPOSED, call(f"np.transpose({given[0]})", *given[1:])
    if name == "set" and count == 1:
        hint = "a set does not keep the order of its items"
        yield 1, "order lost", hint, f"list(dict.fromkeys({given[0]}))"
    if name == "range" and count == 1:
        yield 1, "off by one", "`IT` starts in the wrong place", call("1", *given)
    if name in ("max", "min", "sorted") and count == 1:
        keys = f"{given[0].partition('.')[0]}.get", "lambda pair: pair[1]"
        forms = (call(*given, f"key={key}") for key in keys)
        yield 2, "compares the wrong thing", "`IT` compares the wrong thing", *forms


def _with_keywords(subject: Subject, node: ast.Call) -> Changes:
    """For the notebook's own functions and classes: a hint, and the arguments under other names."""
    of, called, names = subject.text.of, subject.text.of(node.func), list[str]()
    if getattr(subject.known.get(called), "__module__", "") == "__main__":
        with contextlib.suppress(TypeError, ValueError):
            names = list(inspect.signature(subject.known[called]).parameters)
    plain, named = [*map(of, node.args)], {k.arg: of(k) for k in node.keywords}
    for name in (name for name in names[len(plain) :] if name not in named):
        for keyword in node.keywords:
            others = (named | {keyword.arg: f"{name}={of(keyword.value)}"}).values()
            yield f"`{keyword.arg}` is not what this value is for", [*plain, *others]
        for value in subject.unused:
            hint = f"`{value}` is not handed to `{called}`"
            yield hint, [*plain, *named.values(), f"{name}={value}"]
    closest = [difflib.get_close_matches(value, names, 2, 0) for value in plain]
    for chosen in itertools.product(*closest) if 0 < len(plain) < 5 else ():
        hint = f"without names, the values go to the first parameters of `{called}`"
        yield hint, [*map("{}={}".format, chosen, plain), *named.values()]
