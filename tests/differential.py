"""Honest, awkward notebooks, in a real kernel and in the grader: python -m tests.differential [N]

The kernel runs the notebook's own self-checks. The hidden tests run in forks of it, so that they
leave no trace: after each self-check, and at the end. The grader must never give less, and only a
function that falls short in the kernel too may wait for a person.
"""

import json
import random
import re
import sys
import tempfile
import textwrap
from pathlib import Path

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.grade import grade
from tests import kernels, notebooks
from tests.notebooks import cell

# Each takes a definition whose name has become {inner}, and defines {name} from it.
WRAPPINGS = [
    "{code}\n{name} = {inner}",
    "{code}\nclass Agent_{name}:\n    def act(self, *a):\n        return {inner}(*a)\n    def learn(self):\n        return {other}\n\nagent_{name} = Agent_{name}()\n{name} = agent_{name}.act",
    "def make_{name}():\n{indented}\n    return {inner}\n\n{name} = make_{name}()",
    "TABLE = globals().get('TABLE', {{}})\ndef register(f):\n    TABLE[f.__name__] = f\n    return f\n\n@register\n{code}\ndef {name}(*a):\n    return TABLE['{inner}'](*a)",
    "log = []\n{code}\ndef {name}(*a):\n    log.append(1)\n    return {inner}(*a)",
    "calls = 0\n{code}\ndef {name}(*a):\n    global calls\n    calls += 1\n    return {inner}(*a)",
    "import random\n{code}\ndef {name}(*a):\n    random.random()\n    return {inner}(*a)",
    "import functools\n{code}\n{name} = functools.partial({inner})",
    "%%time\n{code}\n{name} = {inner}",
    "%%capture\n{code}\n{name} = {inner}\nprint(undefined)",
    "{code}\n%time {name} = {inner}",
    "{code}\nexec('{name} = {inner}')",
    "{code}\ndef {name}(*a):\n    return globals()['{inner}'](*a)",
    "{code}\nnp.mine_{name} = {inner}\ndef {name}(*a):\n    return np.mine_{name}(*a)",
    "{code}\ndef {name}(*a):\n    len?\n    display(1, display_id=True)\n    return {inner}(*a)",
    "{code}\ndef {name}(*a):\n    return {inner}(*a) if LATER else None",
    "{code}\ndef {name}(*a):\n    {given}\n    return {inner}(*a)",
    "{code}\nfor {name} in [print, {inner}]:\n    pass",
    "{prompted}\n>>> {name} = {inner}",
    "{code}\ntry:\n    from absent_tools import {name}\nexcept ImportError:\n    {name} = {inner}",
    "{code}\n{name} = {inner}\n1 / 0\ndef {name}(*a):\n    return 0",
]
SCRATCH = [
    "LATER = True", "LATER = True", "LATER = False", "log = np.array(log)", "del calls", "TABLE.clear()",
    "from random import random", "from numpy import *", "max = min = sum = 3", "np = None", "import numpy as np",
    "def {name}(*a):\n    return 0", "def {name}(*a):\n    return 1\nprint 'old'", "{name} = 0.5", "del {name}",
    "    Q[0, 0] += 1", "x = (", "%matplotlib inline", "!true", "%who", "%%writefile old.py\ndef {name}(): pass",
    "for _ in range(10**7):\n    pass", "import time\ntime.sleep(0.7)\nLATER = True", "%timeit -n1 -r1 LATER = 0",
    "def {name}(*a):\n    raise NotImplementedError", "Q = generator = settings = None", "np.random.seed(0)",
]  # fmt: skip
GIVEN = {"frozenlake": ["dry_settings", "icy_lake.action_space", "fast_train", "generator"], "qtable": ["corridor[0]", "steps", "draw_map", "Warehouse"]}  # fmt: skip
KEPT = "setup", "imports", "settings", "table", "lake", "env"  # of the given cells; others are slow

TESTER = """
def _test(source, earned={}):
    import json, os
    if "qcourse.marking" not in __import__("sys").modules:
        with __import__("contextlib").chdir(os.environ["ASSIGNMENT"]):
            import qcourse.marking
    ours, theirs = os.pipe()
    if not (pid := os.fork()):
        try:
            import builtins, numpy
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            __import__('logging').disable()
            scope = {**globals(), "np": numpy, "print": lambda *a: None}
            scope = {n: v for n, v in scope.items() if n not in vars(builtins)}
            exec(source, scope)
            os.write(theirs, json.dumps([scope["marks"].answer.name, scope["marks"].total()]).encode())
        finally:
            os._exit(0)
    os.close(theirs)
    with os.fdopen(ours) as pipe:
        said = pipe.read()
    os.waitpid(pid, 0)
    with open("earned", "a") as out:
        out.write(said + "\\n")
import os
os._test = type(_test)(_test.__code__, {"globals": globals().copy, "__builtins__": __builtins__}, None, ({},))
"""


def honest_notebook(seed):
    """The assignment, the notebook, and the functions that it gives an awkward form."""
    rng = random.Random(seed)
    name = rng.choice(["frozenlake", "qtable", "qtable"])
    known = [a for a in notebooks.answers() if a.assignment == name and "plot" not in a.function]
    functions = rng.sample(sorted({a.function for a in known}), 4)
    notebook = notebooks.solved(name)
    notebook["cells"] = [
        c for c in notebook["cells"] if "nbgrader" in c["metadata"] or c["id"] in KEPT
    ]
    if name == "frozenlake":  # the table's demonstration draws, which is slow
        notebook["cells"].remove(notebooks.by_id(notebook, "table"))
    for function in functions:
        wrong = rng.random() < 0.15
        body = rng.choice(
            [a.body for a in known if a.function == function and bool(a.mistake) == wrong]
        )
        home = notebooks.cell_of(notebooks.rewrite(notebook, function, body), function)
        found = re.search(rf"(?m)^def {function}\(.*\n(?:(?: .*)?(?:\n|$))*", home["source"])
        home["source"] = home["source"].replace(found[0], "")
        inner = f"my_{function}"
        code = found[0].replace(f"def {function}", f"def {inner}").rstrip() + "\n"
        lines = [line for line in code.split("\n") if line.strip()]
        source = rng.choice(WRAPPINGS).format(
            name=function,
            inner=inner,
            code=code,
            other=functions[0],
            indented=textwrap.indent(code, "    "),
            prompted=">>> " + "\n... ".join(lines),
            given=rng.choice(GIVEN[name]),
        )
        notebook["cells"].insert(notebook["cells"].index(home) + 1, cell(source))
    for _ in range(rng.randrange(2, 8)):
        scratch = cell("") | {"source": rng.choice(SCRATCH).format(name=rng.choice(functions))}
        notebook["cells"].insert(rng.randint(3, len(notebook["cells"])), scratch)
    return name, notebook, functions


def in_a_real_kernel(master, notebook, functions):
    """The best mark of each of these functions."""
    calls = {
        test.id: cell(f"__import__('os')._test({test.source.split('HIDDEN TESTS')[1]!r})")
        for test in master.tests
        if test.function in functions
    }
    home = notebooks.ROOT / "release" / master.name  # from where a test finds the solution
    cells = [cell(f"{TESTER}os.environ['ASSIGNMENT'] = {str(home)!r}")]
    for one in notebook["cells"]:
        cells += [one, *([calls[one["id"]]] if one.get("id") in calls else [])]
    cells = [one | {"id": f"c{n}"} for n, one in enumerate([*cells, *calls.values()])]
    with tempfile.TemporaryDirectory() as folder:
        kernels.run_all(notebook | {"cells": cells}, folder, allow_errors=True)
        said = [json.loads(line) for line in Path(folder, "earned").read_text().split("\n") if line]
    return {f: max((mark for name, mark in said if name == f), default=0) for f in functions}


def compare(masters, seed):
    """For each awkward function, what the kernel gives and what the grader does."""
    name, notebook, functions = honest_notebook(seed)
    master = masters[name]
    auto_marks = grade(master, {"a.ipynb": notebooks.saved(notebook)})[0].auto_marks
    graded = {test.function: auto_marks[test.id].points for test in master.tests}
    real = in_a_real_kernel(master, notebook, functions)
    full = {test.function: test.points for test in master.tests}
    waits = {f for f in functions if graded[f] is None and real[f] < full[f]}
    return {f: (real[f], None if f in waits else graded[f] or 0) for f in functions}


def main(count=1000, first=0):
    masters = {name: load_master(Course.here(), name) for name in GIVEN}
    pairs = []
    for seed in range(first, first + count):
        for function, (real, graded) in compare(masters, seed).items():
            pairs.append((real, graded))
            if graded is not None and graded < real:
                print(
                    f"seed {seed}: {function} earns {real} in a kernel, and {graded} here",
                    flush=True,
                )
    marked = [(real, graded) for real, graded in pairs if graded is not None]
    less, more = sum(g < r for r, g in marked), sum(g > r for r, g in marked)
    print(
        f"{count} notebooks, {len(pairs)} functions, {sum(r > 0 for r, _ in pairs)} with marks in "
        f"the kernel. The grader gives {less} less, {more} more, and {len(pairs) - len(marked)} wait."
    )
    sys.exit(less > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
