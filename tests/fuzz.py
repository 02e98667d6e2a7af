"""Fuzzes the submission reader and the judge's reading of replies: python -m tests.fuzz [SECONDS]

A diagnosis stops the run with its seed; pass that as a second argument to repeat it.
"""

import itertools
import json
import random
import sys
import time
from unittest import mock

import msgpack
import numpy as np

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading import grade as grading
from qcourse.grading.model import GRADER_ERROR, Autograded
from qcourse.sandbox import wire
from tests import notebooks
from tests.notebooks import zipped

PIECES = [
    *"()[]{}:\n\t \"'\\#@!%\0\ud800é",
    "def ",
    "\n    ",
    '"""',
    "lambda ",
    "global x\n",
    "-" * 3000,
    "(" * 300,
]
KEYS = ["error", "detail", "the result", "Q", "$any", "$shares", "cells", "source", "data", 0]


def value(rng, depth=0):
    leaves = [
        None,
        True,
        0,
        -1,
        2**63,
        1.5,
        float("nan"),
        float("inf"),
        "",
        "code",
        "\ud800",
        [],
        {},
    ]
    if depth > 3 or rng.random() < 0.5:
        return rng.choice(leaves)
    items = [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else {rng.choice(KEYS): item for item in items}


def bend(rng, tree, odd):
    """Replaces one node, somewhere down the tree."""
    if not (isinstance(tree, dict | list) and tree) or rng.random() < 0.1:
        return odd
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    tree[key] = bend(rng, tree[key], odd)
    return tree


def flip(rng, data):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 6)):
        place = rng.randrange(len(data) + 1)
        data[place : place + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return bytes(data)


def submission(rng, name):
    notebook = notebooks.solved(name)
    del notebook["cells"][1]  # the set-up cell: long, and like any other
    for one in rng.sample(notebook["cells"], 8):
        place = rng.randrange(len(one["source"]) + 1)
        one["source"] = (
            one["source"][:place] + rng.choice(PIECES) + one["source"][place + rng.randrange(5) :]
        )
    for _ in range(rng.randrange(6)):
        notebook["cells"] = bend(rng, notebook["cells"], value(rng))
    data = json.dumps(notebook).encode()
    return {
        rng.choice(["a.ipynb", "a.py"]): rng.choice(
            [data, data, flip(rng, data), flip(rng, zipped({"a.ipynb": data}))]
        )
    }


def garbling(rng):
    real = wire.unpack

    def unpack(payload, depth=0):
        reply = real(payload, depth)
        if depth or not (isinstance(reply, list) and reply[0] == "done") or rng.random() < 0.7:
            return reply
        deep = msgpack.unpackb(b"\x91" * 500 + b"\x00")
        sent = real(wire.pack(value(rng)))
        odd = rng.choice([sent, sent, np.zeros((2, 2)), (1, 2), {1}, b"x", deep, {(1,): 2}])
        return real(flip(rng, payload)) if rng.random() < 0.2 else bend(rng, reply, odd)

    return mock.patch.object(wire, "unpack", unpack)


def reraise(error):
    raise error


def main(seconds=60, first=0):
    course, end = Course.here(), time.monotonic() + seconds
    masters = [load_master(course, name) for name in ("qtable", "frozenlake")]
    for master in masters:
        grading.prove_tests(master)
    for seed in itertools.count(first):
        rng, master = random.Random(seed), masters[seed // 2 % 2]
        print(f"\rseed {seed}", end="")
        with mock.patch.object(grading, "fault", reraise):
            if seed % 2:
                result, _ = grading.grade(master, submission(rng, master.name))
            else:
                with garbling(rng):
                    result, _ = grading.grade(
                        master, {"a.ipynb": notebooks.saved(notebooks.solved(master.name))}
                    )
        json.dumps(json.loads(result.to_json()), ensure_ascii=False).encode()
        assert Autograded.from_json(result.to_json()).status != GRADER_ERROR
        if time.monotonic() > end:
            return print(f"\n{seed + 1 - first} cases, no crash")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
