"""Apply the rules to a student's definitions. An edit leaves all other text as it was typed."""

import ast
import builtins
import contextlib
import difflib
import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from qcourse.runtime.repair import rules
from qcourse.runtime.repair.rules import Rule
from qcourse.runtime.repair.source import LOOPS, Source, is_idle, names_within

MOST_CHARACTERS = 6000  # of the definitions that are edited
MOST_CHOICES = 12  # for one placeholder, such as VARIABLE
LOOSE = ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp | ast.Lambda
TIGHT = re.compile(r"-?(?:[\w.]|\([^()]*(?:\([^()]*\)[^()]*)*\)|\[[^][]*\])+")
TOKEN = re.compile(
    r"""#.*|(?s:('''|\"""|'|").*?\1)|(?:(?:axis|dim|reverse)=-?)?\w+|[-+*/<>=!^%]+"""
)
PLACEHOLDER = re.compile(r"(?:, )?\*REST|\b[A-Z]+\b")
OPENINGS = "(", "[", ", ", " = ", "return "  # after which an expression needs no brackets
EMPTY_ELSE = re.compile(r"(?m)^([ \t]*)else:[ \t]*\n(?!(?:[ \t]*\n)*\1[ \t]+\S)")
# A replacement that uses a library is made only if the code or its inputs show a sign of it.
LIBRARIES = {
    "np.": r"np\.|array\(",
    "rng.": "rng",
    "plt": r"(plt|sns)\.",
    "nn.": r"nn\.|network|dim=",
}


class Edit(NamedTuple):
    cost: float  # the logarithm of the odds against it
    slip: str
    says: str
    start: int  # where the faulty part stands, in the text before the edit
    part: str
    code: str  # the whole text after the edit
    change: tuple[int, str, str] = (0, "", "")  # where it replaced which text, and with what


def edits_of(code: str, inputs: str = "", most_cost: float = math.inf) -> list[Edit]:
    """Every edit of these functions and methods, likeliest first. `inputs` is some test input."""
    edits: list[Edit] = []
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        source = Source(code if len(code) <= MOST_CHARACTERS else "")
        for node in ast.walk(source.tree):
            if isinstance(node, ast.FunctionDef):
                edits += Editor(source, node, inputs).edits(most_cost)
    return sorted(
        (e for e in edits if e.cost <= most_cost), key=lambda edit: (edit.cost, -edit.start)
    )


def _editable(nodes: Sequence[Any]) -> Iterator[Any]:
    """These nodes and all within them, apart from docstrings, messages and inner functions."""
    for node in nodes:
        if not (is_idle(node) or isinstance(node, ast.JoinedStr | ast.Raise | ast.FunctionDef)):
            yield from [node] if isinstance(node, ast.expr | ast.stmt) else []
            yield from _editable(list(ast.iter_child_nodes(node)))


@functools.lru_cache(maxsize=1024)
def _rules_for_token(token: str) -> list[Rule]:
    return [rule for rule in rules.OF_TOKENS if token in rule.wrong.split(" ; ")]


@functools.cache
def _rules_for(role: str) -> list[tuple[Rule, Any]]:
    """The rules that may apply to a node in this role, each with one of its patterns."""
    kinds = "Name", role.partition(" ")[0]
    return [
        (rule, pattern)
        for rule in rules.OF_NODES
        for pattern in _patterns_of(rule)
        if type(pattern).__name__ in kinds and re.search(rule.where, role)
    ]


@functools.cache
def _patterns_of(rule: Rule) -> list[ast.AST]:
    statements = (ast.parse(pattern).body[0] for pattern in rule.wrong.split(" ; "))
    return [node.value if isinstance(node, ast.Expr) else node for node in statements]


@functools.lru_cache(maxsize=256)
def _similar_names(name: str) -> list[str]:
    return difflib.get_close_matches(name, dir(builtins), 1, 0.8)


@functools.cache
def _least_cost(rule: Rule) -> float:
    """A function has at least a few variables to choose from."""
    return rule.cost + math.log(rule.right.count(";") + 1 + 2 * rule.right.count("VARIABLE"))


def _matches(pattern: Any, node: Any, bound: dict[str, Any]) -> bool:
    """Whether a node has the pattern's form. Each placeholder is bound to what is in its place."""
    if isinstance(pattern, ast.Name) and pattern.id.isupper():
        earlier = bound.setdefault(pattern.id, node)
        return bool(node) and (earlier is node or ast.unparse(earlier) == ast.unparse(node))
    if isinstance(pattern, list):
        return len(pattern) == len(node) and all(map(_matches, pattern, node, [bound] * len(node)))
    if not (isinstance(pattern, ast.AST) and type(pattern) is type(node)):
        return pattern == node
    wanted, found = dict(ast.iter_fields(pattern)), dict(ast.iter_fields(node))
    if isinstance(pattern, ast.Call) and pattern.args and type(pattern.args[-1]) is ast.Starred:
        count = len(pattern.args) - 1
        bound["*REST"] = found["args"][count:] + found["keywords"]
        wanted["args"], found["args"], found["keywords"] = (
            pattern.args[:-1],
            found["args"][:count],
            [],
        )
    return all(_matches(wanted[field], found[field], bound) for field in wanted if field != "ctx")


class Editor:
    """Makes the edits of one function."""

    def __init__(self, source: Source, function: ast.FunctionDef, inputs: str) -> None:
        self.source, self.body, self.nodes = source, function.body, list(_editable(function.body))
        context = source.code + inputs
        self.unused_libraries = [n for n, sign in LIBRARIES.items() if not re.search(sign, context)]
        read = names_within(function, ast.Load)
        parameters = [argument.arg for argument in function.args.args if argument.arg != "self"]
        variables = [*dict.fromkeys(parameters + names_within(function, ast.Store))]
        loops = (node for node in self.nodes if isinstance(node, LOOPS))
        moving = [name for loop in loops for name in names_within(loop, ast.Store)]
        choices = {
            "VARIABLE": variables,
            "PARAMETER": parameters,
            "UNUSED": [name for name in variables if name not in read and name != "_"],
            "STILL": [name for name in variables[len(parameters) :] if name not in moving],
            "FIELD": re.findall(r"(\w+)=array", inputs),
            "CELL": [source.text(node) for node in self.nodes if isinstance(node, ast.Subscript)],
            "EMPTY": ["[]", "0", "None", "False", "True"],
        }
        self.choices = {kind: [*dict.fromkeys(all_of)] for kind, all_of in choices.items()}

    def edits(self, most_cost: float) -> Iterator[Edit]:
        source = self.source
        start, end = source.span(self.body[0])[0], source.span(self.body[-1])[1]
        for token in TOKEN.finditer(source.code, start, end):
            for rule in _rules_for_token(token[0]):
                yield from self._replacing(
                    token.span(), rule, dict.fromkeys(rule.right.split(" ; "), ""), {}
                )
        for node in self.nodes:
            for rule, pattern in _rules_for(role := self._role_of(node)):
                is_like = not rule.like or re.search(rule.like, source.text(node))
                if (
                    is_like
                    and _least_cost(rule) <= most_cost
                    and _matches(pattern, node, bound := {"IT": node})
                ):
                    texts = {name: self._text_of(part) for name, part in bound.items()}
                    forms = dict(self._filled_in(rule, role, bound, texts))
                    yield from self._replacing(source.span(node), rule, forms, texts)
            if isinstance(node, ast.stmt) and not source.margin(node).strip():
                yield from self._moves(node)

    def _role_of(self, node: Any) -> str:
        """What a rule's `where` is matched with, such as "Name in Return.value, variable"."""
        (field, siblings), variables = self.source.siblings(node), self.choices["VARIABLE"]
        tags = {
            f"{type(node).__name__} in {type(self.source.parents[node]).__name__}.{field}": True,
            "statement": isinstance(node, ast.stmt),
            "first": all(map(is_idle, siblings[: siblings.index(node)])),
            "last": all(map(is_idle, siblings[siblings.index(node) + 1 :])),
            "in a loop": any(isinstance(outer, LOOPS) for outer in self.source.enclosing(node)),
            "variable": getattr(getattr(node, "func", node), "id", "") in variables,
            "fixed": not any(getattr(part, "id", "") in variables for part in ast.walk(node)),
            "stored": isinstance(getattr(node, "ctx", None), ast.Store),
            "number": isinstance(node, ast.Constant) and type(node.value) in (int, float),
        }
        return ", ".join(tag for tag, holds in tags.items() if holds)

    def _text_of(self, part: Any) -> str:
        return ", ".join(map(self.source.text, part if isinstance(part, list) else [part]))

    def _filled_in(
        self, rule: Rule, role: str, bound: dict[str, Any], texts: dict[str, str]
    ) -> Iterator[tuple[str, str]]:
        """Each replacement of a rule for each choice of its placeholders, with the first choice."""
        source, node = self.source, bound["IT"]
        margin = source.margin(node) if isinstance(node, ast.stmt) else ""
        blocks = {"BODY": getattr(node, "body", []), "ELSE": getattr(node, "orelse", [])}
        number = node.value if type(getattr(node, "value", None)) is int else 1
        choices = self.choices | {name: [text] for name, text in texts.items()}
        choices["NEARBY"] = [
            repr(number + 1),
            repr(number - 1),
            "0",
            "1",
            repr(-number),
            repr(2 * number),
            repr(10 * number),
        ]
        choices["OWNER"] = [texts["IT"].rpartition(".")[0]]
        if "SIMILAR" in rule.right:
            choices["SIMILAR"] = _similar_names(texts["IT"])
        for name, block in blocks.items() if margin else ():
            choices[name] = [source.block(block, margin).lstrip()] if block else []
        is_operand = re.search("in (BinOp|UnaryOp|Attribute|Subscript.value)", role)

        def filled(place: re.Match[str]) -> str:
            """In brackets, where it could otherwise bind to its neighbours."""
            text = chosen[name := place[0].lstrip(", ")]
            before, after = place.string[: place.start()], place.string[place.end() :]
            is_alone = after[:1] in ")]," and (not before or before.endswith(OPENINGS))
            if isinstance(bound.get(name), LOOSE) and not is_alone:
                return f"({text})"
            return place[0].replace(name, text) if text else ""

        for form in rule.right.replace("\n", f"\n{margin}").split(" ; "):
            names = [*dict.fromkeys(name.lstrip(", ") for name in PLACEHOLDER.findall(form))]
            for values in itertools.product(*(choices[name][:MOST_CHOICES] for name in names)):
                chosen = dict(zip(names, values, strict=True))
                new = PLACEHOLDER.sub(filled, form).replace("(, ", "(")
                variable = next((chosen[name] for name in names if name in self.choices), "")
                yield f"({new})" if is_operand and not TIGHT.fullmatch(new) else new, variable

    def _replacing(
        self, span: tuple[int, int], rule: Rule, forms: dict[str, str], texts: dict[str, str]
    ) -> Iterator[Edit]:
        """The forms of one rule in one place share its odds. What it quotes first is at fault."""
        code, (start, end) = self.source.code, span
        old, cost = code[start:end], rule.cost + math.log(len(forms) or 1)
        says = rule.says.format_map({"IT": old, "CHOSEN": "\0"} | texts)
        quoted = next((text for text in re.findall("`([^`]+)`", says)[:1] if text in old), old)
        at = start + (old.rindex(quoted) if old.endswith(quoted) else old.index(quoted))
        for new, variable in forms.items():
            if new != old and not any(
                name in new or name == rule.needs for name in self.unused_libraries
            ):
                edited = code[:start] + new + code[end:]
                yield Edit(
                    cost,
                    rule.slip,
                    says.replace("\0", variable),
                    at,
                    quoted,
                    edited,
                    (start, old, new),
                )

    def _moves(self, node: Any) -> Iterator[Edit]:
        """A statement is dropped, or put before or after another at that one's margin."""
        source, block = self.source, self.source.siblings(node)[1]
        around = [outer for outer in source.enclosing(node) if isinstance(outer, ast.stmt)][:-1]
        above = [other for other in block[: block.index(node)][-1:] if not is_idle(other)]
        inside_above = [other.body[-1] for other in above if hasattr(other, "body")]
        loops = [outer for outer in around if isinstance(outer, LOOPS)]
        later_loops = [
            loop.body[0] for loop in block[block.index(node) + 1 :] if type(loop) in LOOPS
        ]
        places: list[tuple[Rule, Any, Any]] = [
            (rules.DROPPED, 0, None),
            *((rules.MOVED_OUT, outer.end_lineno, outer) for outer in around),
            *((rules.MOVED_IN, last.end_lineno, last) for last in inside_above),
            *((rules.BEFORE_THE_LOOP, loop.lineno - 1, loop) for loop in loops),
            *((rules.INTO_THE_LOOP, first.lineno - 1, first) for first in later_loops),
            *((rules.MOVED_UP, other.lineno - 1, other) for other in above),
        ]
        for rule, index, beside in places:
            lines = [f"{line}\n" for line in [*source.lines, ""]]
            lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
            lines.insert(
                index, source.block([node], source.margin(beside)) + "\n" if beside else ""
            )
            edited, head = EMPTY_ELSE.sub("", "".join(lines)), source.text(node).partition("\n")[0]
            cost, says = (
                rule.cost + 2 * (node is not block[-1] and rule is rules.MOVED_OUT),
                rule.says,
            )
            yield Edit(
                cost, rule.slip, says.format(IT=head), source.span(node)[0], head, edited.rstrip()
            )
