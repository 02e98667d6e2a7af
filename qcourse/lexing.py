"""Find strings, comments and top-level statements in code that may be broken.

Python's own parser never sees a student's text in the grader's process: it can take minutes and
gigabytes. One pass of these patterns takes linear time.
"""

import re
from collections.abc import Iterable

TOKEN = re.compile(
    r'''(?P<string>"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?:[^'\\\n]++|\\.)*+'?)"""
    r"|(?P<comment>#[^\n]*+)|(?P<opening>[([{])|(?P<closing>[)\]}])|\\."
    r"|(?P<margin>\n(?![\s#)\]}]|\.\.\.|(?:else|elif|except|finally)\b|\Z))",
    re.S,
)
# The set-up cell: a long definition, the names that it hands out, and the call that makes them.
HELPERS = re.compile(
    r"^(def _helpers\(\):\n(?:(?:[ #].*+)?\n)*+)(\[[\w, ]*+\]) = (type\(_helpers\).*+)", re.M
)
# These cannot go on an open bracket, so they end the damage of one that was never closed.
FRESH_START = re.compile(r"(?:def|class|import|from|with|while|try)\b|\w++ = ")


def blocks(source: str) -> list[str]:
    """The top-level statements, each with the comments below it. Joined, they are the source."""
    found, start, depth, line = [], 0, 0, 0
    for token in TOKEN.finditer(source):
        if token.lastgroup in ("opening", "closing"):
            depth = max(depth + (1 if token.lastgroup == "opening" else -1), 0)
        elif token.lastgroup == "margin" and (not depth or FRESH_START.match(source, token.end())):
            if not source.startswith("@", line):
                found.append(source[start : token.end()])
                start = token.end()
            depth, line = 0, token.end()
    return [*found, source[start:]]


def defined_in(source: str) -> list[str]:
    """The names that lines of this text appear to define."""
    found = re.findall(r"(?m)^[ \t>.]*+(?:(?:def|class|type) ++(\w++)|(\w++) *+=(?!=))", source)
    return [function or variable for function, variable in found]


def squeezed(text: str) -> str:
    return " ".join(text.split())


def telling_lines(texts: Iterable[str], shortest: int = 20) -> set[str]:
    """The lines that are long enough to tell one notebook from another."""
    return {
        line for text in texts for line in map(squeezed, text.split("\n")) if len(line) >= shortest
    }
