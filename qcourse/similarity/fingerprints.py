"""Cut code and prose into overlapping runs of tokens, which survive renaming and reformatting.

Students' text is read with regular expressions, never with Python's parser (see `qcourse.lexing`).
"""

import builtins
import keyword
import re
from collections.abc import Iterator

Span = tuple[int, int]  # where something starts and ends in a text
Fingerprints = dict[int, Span]  # by the hash of each run of tokens

CODE_RUN, WORD_RUN = 6, 4  # tokens in a fingerprint
MAX_CHARACTERS = 20_000  # of one answer; the rest is not compared
COMMENT = r"""#.*|"{3}(?:[^"]|"(?!""))*+|'{3}(?:[^']|'(?!''))*+"""
# Brackets, commas, colons and quotes are left out, since a formatter adds and removes them.
CODE_TOKEN = re.compile(
    rf"""(?P<comment>(?:{COMMENT})["']*+)|\.?[^\W\d]\w*+|\d[\d.]*+|[^\s():;,'"\\]"""
)


def _is_variable(token: re.Match[str]) -> bool:
    is_built_in = token[0] in vars(builtins) and token.string.startswith("(", token.end())
    return token[0].isidentifier() and not (keyword.iskeyword(token[0]) or is_built_in)


def _runs(tokens: list[re.Match[str]], length: int) -> Iterator[tuple[slice, Span]]:
    for start in range(len(tokens) - length + 1):
        end = start + length
        yield slice(start, end), (tokens[start].start(), tokens[end - 1].end())


def of_code(code: str) -> Fingerprints:
    """Within each run, a variable is known only by the place where it first occurs."""
    tokens = [t for t in CODE_TOKEN.finditer(code[:MAX_CHARACTERS]) if not t["comment"]]
    words = [(token[0], _is_variable(token)) for token in tokens]
    fingerprints = {}
    for places, span in _runs(tokens, CODE_RUN):
        run = words[places]
        renamed = [run.index(word) if word[1] else word for word in run]
        fingerprints[hash(tuple(renamed))] = span
    return fingerprints


def of_prose(text: str) -> Fingerprints:
    """Case and punctuation do not count."""
    tokens = list(re.finditer(r"\w+", text[:MAX_CHARACTERS]))
    words = tuple(token[0].casefold() for token in tokens)
    return {hash(words[places]): span for places, span in _runs(tokens, WORD_RUN)}


def of_lines(text: str) -> Fingerprints:
    return {hash(line[0]): line.span() for line in re.finditer(".+", text)}


def comments_in(code: str) -> str:
    """With its docstrings."""
    tokens = CODE_TOKEN.finditer(code[:MAX_CHARACTERS])
    return "\n".join(token[0] for token in tokens if token["comment"])
