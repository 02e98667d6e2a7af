"""Compare what a function did, its reading, with what was expected.

Both are plain data. An expectation may also hold the patterns that `any_of`, `each`, `shares` and
`secret` make; a dict is compared on the expected keys alone.
"""

import hashlib
import math
import numbers
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

# By Chernoff's bound, a right share fails one comparison with probability 2 exp(-SURPRISE) at most.
SURPRISE = 22.0


def any_of(options: Iterable[Any]) -> dict[str, Any]:
    return {"$any": list(options)}


def each(expected: Any) -> dict[str, Any]:
    """Expects a list whose items all match."""
    return {"$each": expected}


def shares(chances: dict[str, float], draws: int) -> dict[str, Any]:
    """Expects counts of `draws` independent outcomes with these probabilities."""
    return {"$shares": {k: round(float(p), 12) for k, p in chances.items()}, "of": draws}


def secret(answer: str, salt: int) -> dict[str, Any]:
    """Expects the value that `show` writes as `answer`, without giving it away."""
    return {"$secret": hashlib.sha256(f"{answer} {salt}".encode()).hexdigest()[:12], "salt": salt}


def plain(value: Any, depth: int = 0) -> Any:
    """Numbers, text, lists and dicts as they are; any other object becomes the name of its type."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.tolist()
    if depth < 8:
        if isinstance(value, list | tuple | range):
            return [plain(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {str(key): plain(item, depth + 1) for key, item in value.items()}
        if hasattr(value, "tolist"):
            return plain(value.tolist(), depth + 1)
        if isinstance(value, numbers.Real):
            return float(value)
    return f"<a {type(value).__name__}>"


def show(value: Any, digits: int = 6, depth: int = 0) -> str:
    """A value as a student would write it, cut to a readable length."""

    def inner(item: Any) -> str:
        return show(item, digits, depth + 1) if depth < 5 else "…"

    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        text = repr(float(f"{value:.{digits}g}"))
    elif isinstance(value, list | tuple):
        items = ", ".join(map(inner, value[:100]))
        text = f"[{items}]" if isinstance(value, list) else f"({items})"
    elif isinstance(value, dict) and isinstance(value.get("$any"), list):
        text = " or ".join(map(inner, value["$any"]))
    elif isinstance(value, dict):
        text = "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    elif isinstance(value, SimpleNamespace):
        text = f"Run({', '.join(f'{k}={inner(v)}' for k, v in vars(value).items())})"
    else:
        text = repr(value)
    return text if len(text) <= 600 else text[:600] + " …"


def difference(got: Any, want: Any, name: str = "the result") -> str | None:
    """The first difference in words, or None. `got` is untrusted and may have any shape."""
    if isinstance(want, dict):
        return _pattern_difference(got, want, name)
    if isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        for index, (item, wanted) in enumerate(zip(got, want, strict=True)):
            if item != wanted or isinstance(wanted, dict):
                place = f"{name[:-1]}, {index}]" if name.endswith("]") else f"{name}[{index}]"
                if found := difference(item, wanted, place):
                    return found
        return None
    if type(want) in (int, float) and type(got) in (int, float):
        if math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-11):
            return None
    elif type(got) is type(want) and got == want:
        return None
    digits = 9 if show(got) == show(want) else 6
    return f"{name} is {show(got, digits)}, expected {show(want, digits)}"


def _pattern_difference(got: Any, want: dict[str, Any], name: str) -> str | None:
    if "$any" in want:
        if any(difference(got, option) is None for option in want["$any"]):
            return None
        if len(want["$any"]) == 1:
            return difference(got, want["$any"][0], name)
        return f"{name} is {show(got)}, expected {show(want)}"
    if "$secret" in want:
        return (
            None if secret(show(got), want["salt"]) == want else f"{name} {show(got)} is not right"
        )
    if "$each" in want and isinstance(got, list):
        found = (difference(item, want["$each"], name) for item in got)
    elif not isinstance(got, dict):
        return f"{name} is {show(got)}, which is not the kind of value asked for"
    elif "$shares" in want:
        return _share_difference(got, want["$shares"], want["of"], name)
    else:
        found = (difference(got.get(key, "missing"), wanted, key) for key, wanted in want.items())
    return next(filter(None, found), None)


def _share_difference(
    counts: dict[str, Any], chances: dict[str, float], draws: int, name: str
) -> str | None:
    if any(type(n) is not int or n < 0 for n in counts.values()) or sum(counts.values()) != draws:
        return f"{name} could not be counted"
    # Outcomes that should never happen come first: they say the most.
    for outcome in sorted({**chances, **counts}, key=lambda outcome: chances.get(outcome, 0) > 0):
        count, chance = counts.get(outcome, 0), chances.get(outcome, 0.0)
        if (
            _surprise(count, draws * chance) + _surprise(draws - count, draws * (1 - chance))
            > SURPRISE
        ):
            expected = f"about {draws * chance:.0f}" if 0 < chance < 1 else f"{draws * chance:.0f}"
            return f"{name} was {outcome} in {count} of {draws} tries, expected {expected}"
    return None


def _surprise(count: int, mean: float) -> float:
    if count == 0:
        return 0.0
    return count * math.log(count / mean) if mean > 0 else math.inf
