"""Put each proven cause into words, and find its place in the student's code. See `explain`."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from qcourse.runtime.crashes import RESTART, in_plain_words
from qcourse.runtime.diagnosis import ENDLESS, TOO_SLOW
from qcourse.runtime.probes import RESULT
from qcourse.runtime.readings import PATTERNS, Reading
from qcourse.runtime.repair.edits import Edit
from qcourse.runtime.repair.runner import WATCH, Run
from qcourse.runtime.repair.source import LOOPS, Source, is_idle, names_within

REPLACED = r"\b(?:plt|np|sns)\.\w+(?= *=[^=])"  # a library's function that is assigned to


class Cause(NamedTuple):
    title: str
    why: str
    start: int = 0  # of the faulty part, in the student's code
    part: str = ""


def _listed(names: Sequence[str]) -> str:
    return " or ".join(f"`{name}`" for name in names)


def place_of(name: str, source: Source) -> tuple[int, str]:
    """Where the code has words that match this regular expression, if it has them just once."""
    code = re.sub(r'(?s)""".*?"""|#[^\n]*', lambda comment: " " * len(comment[0]), source.code)
    found = [*re.finditer(rf"\b({name})\b", code)] if name else []
    return (found[0].start(), found[0][0]) if len(found) == 1 else (0, "")


def of_a_replaced_function(source: Source) -> list[Cause]:
    why = "`=` replaces the function `{}`, and does not call it. " + RESTART
    found = re.finditer(rf"(?m)^ +({REPLACED})", source.code)
    return [Cause("a function was replaced", why.format(f[1]), f.start(1), f[1]) for f in found][:1]


def of_the_results(
    runs: list[Run], shown: Run, expected: Reading, ignored: list[str]
) -> list[Cause]:
    """What is plain without a search. `ignored` are parameters that only the solution reads."""
    if expected.get(RESULT) is not None and all(r.reading.get(RESULT, "") is None for r in runs):
        why = "Your function always gives None, as it does when no `return` hands a result back."
        return [Cause("returns nothing", why)]
    if ignored:
        why = f"Your function never uses {_listed(ignored)}, and the result depends on it."
        return [Cause(f"ignores {' and '.join(ignored)}", why)]
    got, want = _kind_of(shown.reading.get(RESULT)), _kind_of(expected.get(RESULT))
    why = f"Your result is {got}, where {want} is needed."
    return [Cause("wrong kind of result", why)] if got and want and got != want else []


def _kind_of(value: Any) -> str:
    """Empty for what is of no plain kind, such as a pattern of `readings`."""
    if isinstance(value, list) and value:
        return "a table" if isinstance(value[0], list) else "a flat sequence"
    is_dict = isinstance(value, dict) and not PATTERNS.keys() & value.keys()
    kinds = {bool: "True or False", int: "one number", float: "one number"}
    return "a dict" if is_dict else kinds.get(type(value), "")


def of_a_stop(run: Run, expected: Reading, source: Source) -> Iterator[Cause]:
    """An endless loop or a crash, with the place where it happened."""
    error, line = run.reading.get("error"), run.reading.get("line", "")
    if error == ENDLESS:
        loops = (node for node in source.parents if isinstance(node, LOOPS))
        around = [
            loop
            for loop in loops
            if loop.lineno <= max(run.lines[-1:], default=0) <= (loop.end_lineno or 0)
        ]
        for loop in sorted(around, key=lambda loop: isinstance(loop, ast.While))[-1:]:
            yield _of_an_endless_loop(loop, source)
    elif error and (line or expected) and "error" not in expected:
        start = source.code.find(line) + line.find(part := run.reading.get("part", ""))
        yield Cause(*in_plain_words(run.reading), start, part if line in source.code else "")


def _of_an_endless_loop(loop: Any, source: Source) -> Cause:
    """A variable may change if the loop sets it, looks into it, or hands it to a function."""
    head, body = getattr(loop, "test", None) or loop.iter, "\n".join(map(ast.unparse, loop.body))
    why, names = "This loop was still going round when it was stopped.", names_within(head)
    is_plain = isinstance(loop, ast.While) and "(" not in source.text(head)
    may_change = (
        n in names_within(loop, ast.Store) or re.search(rf"\b{n}[.[,)]", body) for n in names
    )
    if is_plain and names and not any(may_change):
        why += f" Nothing in it changes {_listed(names)}, so its condition stays true."
    return Cause(TOO_SLOW.mistake, why, source.span(head)[0], source.text(head))


def of_edits(edits: Sequence[Edit], source: Source, run: Callable[[str], Run]) -> list[Cause]:
    """What one edit, or each of two, says of the student's own text.

    Three can pass by chance, and an edit of what another has written tells nothing of that text.
    `run` tries some code on the example that is shown.
    """
    if len(edits) not in (1, 2):
        return []
    first, (at, old, new) = edits[0], edits[0].change
    value = _value_around(first.start, first.start + len(first.part), source, run)
    causes = [Cause(first.slip, _shortened(first.says) + value, first.start, first.part)]
    for second in edits[1:]:
        (start, replaced, _), part, says = second.change, second.part, second.says
        is_within = new and at <= start and start + len(replaced) <= at + len(new)
        if part not in source.code:  # it encloses the first edit
            part, says = (own := part.replace(new, old, 1)), says.replace(part, own)
        shift = len(source.code) - len(first.code)
        places = second.start + shift * (second.start > at), source.code.rfind(part)
        place = next((place for place in places if source.code.startswith(part, place)), None)
        quotes = re.findall(r"`([^`]+)`", says)
        quotes_the_edit = any(text in first.code and text not in source.code for text in quotes)
        is_own = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", old) and part not in first.part
        if place is None or quotes_the_edit or (is_within and (new == replaced or not is_own)):
            return []
        causes.append(Cause(second.slip, _shortened(says), place, part))
    return sorted(causes, key=lambda cause: cause.start)


def _shortened(sentence: str) -> str:
    """On one line, and with any long quotation cut short."""
    return re.sub(r"`([^`]{45})[^`]{10,}`(?=[ .,:])", r"`\1 …`", " ".join(sentence.split()))


def _value_around(start: int, end: int, source: Source, run: Callable[[str], Run]) -> str:
    """A sentence with the values that the smallest expression around these offsets took."""
    spans = (
        source.span(node)
        for node in source.parents
        if isinstance(node, ast.Name | ast.Call | ast.Subscript | ast.BinOp | ast.Attribute)
        if isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if source.siblings(node)[0] != "func"
    )
    for low, high in [(low, high) for low, high in spans if low <= start and end <= high][-1:]:
        code, text = source.code, " ".join(source.code[low:high].split())
        values = [
            *dict.fromkeys(run(f"{code[:low]}{WATCH}({code[low:high]}){code[high:]}").watched)
        ]
        tells_nothing = "<", "None", "range(", text.rpartition(".")[2]
        if values and len(text) < 70 and not values[0].startswith(tells_nothing):
            return f" In the example, `{text}` is {', then '.join(values[:3])}."
    return ""


def lines_at_fault(source: Source, causes: list[Cause]) -> tuple[str, str]:
    """The lines at fault, plain and with carets. If there is only one statement, it is that."""
    rows: dict[int, str] = {}
    for cause in sorted((cause for cause in causes if cause.part), key=lambda cause: cause.start):
        number = source.code.count("\n", 0, cause.start)
        column = cause.start - source.line_starts[number]
        row, width = rows.get(number, "").ljust(column), len(cause.part.split("\n")[0])
        rows[number] = row[:column] + ("^" * width + row[column + width :])
    statements = [n for n in source.parents if isinstance(n, ast.stmt) and not is_idle(n)]
    if not rows and len(statements) == 2 and statements[1].lineno == statements[1].end_lineno:
        rows[statements[1].lineno - 1] = ""
    plain, marked = [], []
    for number, row in rows.items():
        plain.append(line := source.lines[number].strip())
        carets = row[source.lines[number].index(line) :]
        marked += [line, carets] if carets.count("^") not in (0, len(line)) else [line]
    return "\n".join(plain), "\n".join(marked)
