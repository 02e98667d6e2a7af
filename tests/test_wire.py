"""The sandbox's pure parts: what crosses the wire, and what a function is found to reach."""

import io
import random
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qcourse.sandbox import wire
from qcourse.sandbox.reach import Reach

ATOMS = st.none() | st.booleans() | st.integers(-(2**99), 2**99) | st.text(max_size=5)
DATA = st.recursive(
    ATOMS | st.floats(allow_nan=False),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS, inner),
    max_leaves=8,
)


def sent(value):
    return wire.unpack(wire.pack(value))


def tagged(code, content):
    return msgpack.packb(msgpack.ExtType(code, wire.pack(content)))


@given(DATA)
def test_plain_data_arrives_as_it_was(value):
    assert repr(sent(value)) == repr(value)


def test_arrays_and_generators_arrive_whole_and_other_objects_not_at_all():
    table = np.arange(6, dtype=np.float32).reshape(2, 3).T
    array, generator, coin, rest = sent(
        [table, np.random.default_rng(1), random.Random(2), [{1}, SimpleNamespace(a=1), np.int8(3)]]
    )
    assert (array.tolist(), array.dtype, array.flags.writeable) == (
        table.tolist(),
        table.dtype,
        True,
    )
    assert generator.random() == np.random.default_rng(1).random()
    assert coin.random() == random.Random(2).random()
    assert repr(rest) == repr([{1}, SimpleNamespace(a=1), np.int8(3)])
    with pytest.raises(wire.NotPlainData, match="a object"):
        wire.pack([object()])


def nested(depth):
    return (nested(depth - 1),) if depth else ()


REFUSED = {
    "an array of text": tagged(wire.ARRAY, ["U1", [1], bytes(4)]),
    "a huge shape of nothing": tagged(wire.ARRAY, ["int8", [10**9, 0], b""]),
    "a huge number": tagged(wire.INTEGER, bytes(2000)),
    "an unchecked generator": tagged(wire.GENERATOR, np.random.MT19937(0).state),
    "a scalar of anything": tagged(wire.SCALAR, [[], "kind"]),
    "an unknown tag": tagged(99, []),
    "deep nesting": wire.pack(nested(20)),
    "half a message": wire.pack([1, 2, 3])[:-1],
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_no_honest_child_sends_is_refused(kind):
    with pytest.raises(ValueError):
        wire.unpack(REFUSED[kind])


def test_a_long_message_is_refused_unread():
    assert wire.unframed(io.BytesIO(wire.framed(b"abc")).read) == b"abc"
    with pytest.raises(ValueError, match="too long"):
        wire.unframed(io.BytesIO(wire.LENGTH.pack(wire.MAX_BYTES + 1)).read)


def test_what_a_lent_function_did_to_its_arguments_is_repeated():
    ours = [np.zeros(2), [1], {"old": 1}, np.random.default_rng(0), random.Random(0)]
    theirs = [np.ones(2), [2, 3], {"new": 2}, np.random.default_rng(5), random.Random(5)]
    assert wire.call_across(lambda _: wire.pack(["result", theirs]), *ours) == "result"
    assert wire.pack(ours) == wire.pack(theirs)


def reach(code, **options):
    exec(code, namespace := {"__name__": "__main__", "np": np})
    return Reach(["f"], namespace, **options)


ROUTES = {
    "a constant": "def f(): return {}",
    "a global": "x = {}\ndef f(): return x",
    "a helper": "def g(): return {}\ndef f(): return g()",
    "an inner function": "x = {}\ndef f(): return (lambda: x)()",
    "a default": "def f(x={}): return x",
    "a closure": "f = (lambda x: lambda: x)({})",
    "an array": "x = np.array([{}])\ndef f(): return x",
    "a container": "x = dict(a=[{}])\ndef f(): return x",
    "a class": "class C:\n    x = {}\nc = C()\ndef f(): return c.x",
    "a library's wrapper": "x = {}\nf = np.vectorize(lambda _: x)",
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_fingerprint_changes_with_all_that_a_function_reaches_and_nothing_else(route):
    def fingerprint(value, unrelated):
        return reach(f"{ROUTES[route].format(value)}\nother = {unrelated}").fingerprint()

    assert fingerprint(1001, 7) == fingerprint(1001, 8) != fingerprint(1002, 7)


def test_code_that_can_reach_anything_never_looks_unchanged():
    found = reach("def f(): return globals()['x']")
    assert found.fingerprint() != found.fingerprint()


def test_assigned_names_are_told_from_read_ones_and_other_exercises_are_not_entered():
    code = "def g(): return far\ndef f():\n    global n\n    n = n + near + g()"
    assert reach(code, but=["g"]).names == {"f": False, "n": True, "near": False}
