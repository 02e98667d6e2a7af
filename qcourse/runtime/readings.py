"""Compare what a function did, its reading, with what was expected.

A reading is a dict of facts, each of them plain data under a name that a student can read. An
expectation may also hold the patterns that `any_of`, `each`, `shares`, `like` and `secret` make.
"""

import contextlib
import hashlib
import math
import numbers
import re
from collections import deque
from collections.abc import Iterable, Mapping, Set
from types import SimpleNamespace
from typing import Any

import numpy as np

Reading = dict[str, Any]

# By Chernoff's bound, a right share fails one comparison with probability 2 exp(-SURPRISE) at most.
SURPRISE = 22.0
MOST_BITS = 8000  # of a whole number
MISSING = "missing"


def any_of(options: Iterable[Any]) -> dict[str, Any]:
    return {"$any": [as_data(option) for option in options]}


def each(expected: Any) -> dict[str, Any]:
    """Expects a list whose items all match."""
    return {"$each": expected}


def shares(chances: dict[Any, float], draws: int) -> dict[str, Any]:
    """Expects counts of `draws` independent outcomes with these probabilities."""
    return {"$shares": {k: round(float(p), 12) for k, p in chances.items()}, "of": draws}


def like(counts: dict[Any, int]) -> dict[str, Any]:
    """Expects counts that chance alone could have made to differ from these."""
    return {"$like": counts}


def secret(value: Any, salt: str) -> dict[str, Any]:
    """Expects this value, to 6 digits, without giving it away."""

    def canonical(item: Any) -> str:
        if isinstance(item, list | tuple):
            return f"[{','.join(map(canonical, item))}]"
        if isinstance(item, dict | set):
            return str(sorted(map(canonical, item.items() if isinstance(item, dict) else item)))
        is_fraction = type(item) is float and not (item.is_integer() and abs(item) < 1e15)
        return f"{item:.6g}" if is_fraction else repr(int(item) if type(item) is float else item)

    digest = hashlib.sha256(ascii((canonical(value), salt)).encode()).hexdigest()
    return {"$secret": digest[:12], "salt": salt}


def is_table(value: Any) -> bool:
    """Whether it is a DataFrame or a Series of pandas."""
    return hasattr(type(value), "iloc")


def _contents(table: Any) -> Any:
    """A table's labels and values, in their order. A Series without labels is just a list."""
    values, labels = table.astype(object).where(table.notna(), math.nan), list(table.index)
    if table.ndim == 2:
        return {"(columns)": list(table), "(index)": labels} | values.to_dict("list")
    is_labelled = table.index.dtype.kind not in "iu" or table.index.name is not None
    return {"(index)": labels, "(values)": list(values)} if is_labelled else list(values)


def as_data(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Numbers, text, lists, sets and dicts. Any other object becomes the name of its type."""

    def key(item: Any) -> Any:
        data = as_data(item, inner)
        return tuple(map(key, data)) if isinstance(data, list | set | dict) else data

    if type(value) is int and value.bit_length() > MOST_BITS:
        return "<a huge number>"
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.tolist()
    inner = (*within, id(value))
    if len(within) < 12 and id(value) not in within and not isinstance(value, type):
        if isinstance(value, list | tuple | range | deque):
            return [item if type(item) is float else as_data(item, inner) for item in value]
        if is_table(value):
            return as_data(_contents(value), inner)
        if isinstance(value, Mapping):
            return {key(name): as_data(item, inner) for name, item in value.items()}
        if isinstance(value, Set):
            return set(map(key, value))
        for method in "tolist", "to_dict", "isoformat":
            if hasattr(value, method):
                return as_data(getattr(value, method)(), inner)
        if isinstance(value, bytes | complex):
            return repr(value)
        if isinstance(value, numbers.Number):
            return float(value)  # type: ignore[arg-type]
    return f"<a {type(value).__name__}>"


def show(value: Any, digits: int = 6, depth: int = 0, most: int = 600) -> str:
    """A value as a student would write it, cut to a readable length."""

    def inner(item: Any) -> str:
        return show(item, digits, depth + 1) if depth < 5 else "…"

    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        text = repr(float(f"{value:.{digits}g}"))
    elif isinstance(value, list | tuple):
        items = ", ".join(map(inner, value[:100]))
        text = f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    elif isinstance(value, set) and value:
        text = "{" + ", ".join(sorted(map(inner, value))) + "}"
    elif isinstance(value, dict) and isinstance(value.get("$any"), list):
        text = " or ".join(map(inner, value["$any"]))
    elif isinstance(value, dict):
        text = "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    elif is_table(value):
        contents = value.to_dict("list") if value.ndim == 2 else value.to_dict()
        text = f"{type(value).__name__}({inner(contents)})"
    elif isinstance(value, SimpleNamespace):
        fields = ", ".join(f"{k}={inner(v)}" for k, v in vars(value).items())
        text = f"{type(value).__name__}({fields})"
    elif isinstance(value, np.random.Generator):
        text = "a random generator"
    elif isinstance(value, str) and value.startswith("<a "):  # as `as_data` names an object
        text = value.strip("<>").replace("builtin_function_or_method", "function")
    else:
        text = getattr(value, "__name__", None) or re.sub(r" at 0x\w+|\n *", "", repr(value))
    return text if len(text) <= most else f"{text[: most - 14]} … {text[-11:]}"


def first_difference(reading: Reading, expected: Reading) -> str | None:
    """In words, or None. Only the expected facts count. `reading` may have any shape."""
    found = (difference(reading.get(fact, MISSING), want, fact) for fact, want in expected.items())
    return next(filter(None, found), None)


def difference(got: Any, want: Any, name: str = "") -> str | None:
    """Without the fact's name, the words are not worked out."""
    if isinstance(want, dict) and (pattern := PATTERNS.get(next(iter(want), None))):
        return pattern(got, want, name)
    places: Any = None
    if isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        places = range(len(want))
    elif isinstance(want, dict) and isinstance(got, dict) and got.keys() == want.keys():
        places = want
    if places is not None:
        for place in places:
            if got[place] != want[place] or isinstance(want[place], dict):
                is_table = name.endswith("]") and isinstance(want, list)
                label = f"{name[:-1]}, {place}]" if is_table else name and f"{name}[{show(place)}]"
                if found := difference(got[place], want[place], label):
                    return found
        return None
    if type(got) is type(want) and (got == want or (got != got and want != want)):
        return None
    if {type(want), type(got)} in ({float}, {int, float}, {int, bool}, {float, bool}):
        with contextlib.suppress(OverflowError):
            if math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-11):
                return None
    if not name:
        return "it differs"
    if type(want) is bool and name.startswith("whether "):
        return f"it is {'not ' * want}true that {name.removeprefix('whether ')}"
    digits = 9 if show(got) == show(want) else 6
    return f"{name} is {show(got, digits)}, expected {show(want, digits)}"


def _any(got: Any, want: dict[str, Any], name: str) -> str | None:
    found = [difference(got, option, name) for option in want["$any"]]
    if not all(found):
        return None
    return (
        found[0]
        if len(set(found)) == 1 or MISSING in want["$any"]
        else f"{name} is {show(got)}, expected {show(want)}"
    )


def _each(got: Any, want: dict[str, Any], name: str) -> str | None:
    if not isinstance(got, list):
        return f"{name} is {show(got)}, which it should not be"
    return next(filter(None, (difference(item, want["$each"], name) for item in got)), None)


def _secret(got: Any, want: dict[str, Any], name: str) -> str | None:
    return None if secret(got, want["salt"]) == want else f"{name} is {show(got)}, which is wrong"


def _are_counts(got: Any) -> bool:
    return isinstance(got, dict) and all(type(n) is int and 0 <= n < 1 << 40 for n in got.values())


def _shares(got: Any, want: dict[str, Any], name: str) -> str | None:
    chances, draws = want["$shares"], want["of"]
    if not _are_counts(got) or sum(got.values()) != draws:
        return f"{name} could not be counted"
    # Outcomes that should never happen come first: they say the most.
    for outcome in sorted({**chances, **got}, key=lambda outcome: chances.get(outcome, 0) > 0):
        count, chance = got.get(outcome, 0), chances.get(outcome, 0.0)
        if _surprise(count, draws, chance) > SURPRISE:
            times = f"about {draws * chance:.0f} times" if chance < 1 else "every time"
            seen = f"{name} was {outcome} in {count} of {draws} tries"
            return f"{seen}, which should {f'happen {times}' if chance else 'never happen'}"
    return None


def _like(got: Any, want: dict[str, Any], name: str) -> str | None:
    other = want["$like"]
    if not _are_counts(got) or not (draws := sum(other.values())) or sum(got.values()) != draws:
        return f"{name} could not be counted"
    for outcome in {**other, **got}:
        counts = got.get(outcome, 0), other.get(outcome, 0)
        if sum(_surprise(count, draws, sum(counts) / 2 / draws) for count in counts) > SURPRISE / 2:
            return f"{name} was {outcome} in {counts[0]} tries, not in about {counts[1]}"
    return None


def _surprise(count: int, draws: int, chance: float) -> float:
    """The number of draws, times the divergence of the share that was seen from the chance."""
    sides = (count, draws * chance), (draws - count, draws * (1 - chance))
    return sum(n * math.log(n / mean) if mean > 0 else math.inf for n, mean in sides if n)


PATTERNS: dict[Any, Any] = {
    "$any": _any,
    "$each": _each,
    "$secret": _secret,
    "$shares": _shares,
    "$like": _like,
}
