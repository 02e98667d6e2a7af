"""Right work earns its marks, however it arrives."""

import copy
import zipfile

import nbformat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from qcourse import archives
from qcourse.grading import grade as grading
from tests.conftest import losses, result_of
from tests.notebooks import (
    PNG,
    as_colab_saves,
    as_script,
    blank,
    by_id,
    cell,
    insert,
    rewrite,
    saved,
    solved,
    stripped,
    zipped,
)

HEAD = "def update_q_value(Q, state, action, reward, next_state, alpha, gamma):\n"
LINE = "    Q[state, action] += alpha * (reward + gamma * {} - Q[state, action])\n"
RIGHT = HEAD + LINE.format("max(Q[next_state])")
WRONG = HEAD + LINE.format("0")
HELPED = HEAD + LINE.format("top(Q[next_state])")
STUB = HEAD + "    # YOUR CODE HERE\n    raise NotImplementedError()\n"


def with_cells(*sources):
    """Solved, but with these cells in place of the first answer."""
    notebook = solved()
    insert(notebook, "todo1", *(s if isinstance(s, dict) else cell(s) for s in sources))
    notebook["cells"].remove(by_id(notebook, "todo1"))
    return notebook


CELLS = {
    "stub below": [RIGHT, STUB],
    "stub above": [STUB, RIGHT],
    "stub below, in one cell": [RIGHT + STUB],
    "a pass below": [RIGHT, HEAD + "    pass"],
    "raise left after the answer": [RIGHT + "    raise NotImplementedError"],
    "raise left before the answer": [STUB + LINE.format("max(Q[next_state])")],
    "retyped": [WRONG, RIGHT],
    "split inside the function": [
        HEAD + "    top = max(Q[next_state])",
        {**cell(""), "source": LINE.format("top")},
    ],
    "indented whole": [{**cell(""), "source": "  " + RIGHT.replace("\n", "\n  ")}],
    "markdown": [cell(RIGHT, "markdown")],
    "fenced markdown, with a helper": [
        cell(f"Mine:\n```python\nfrom numpy import amax as top\n{HELPED}```", "markdown")
    ],
    "a wrong draft in markdown": [RIGHT, cell(WRONG, "markdown")],
    "a wrong draft written to a file": [RIGHT, "%%writefile old.py\n" + WRONG],
    "a broken draft below": [RIGHT, HEAD + "    Q[state = 1"],
    "helper in a later cell": [HELPED, "def top(row):\n    return sorted(row)[LAST]", "LAST = -1"],
    "helper in a class": ["class Tools:\n    top = staticmethod(max)", "top = Tools.top", HELPED],
    "constant filled in a loop": [
        "FS = []\nfor f in min, max:\n    FS.append(f)",
        "top = lambda r: FS[1](r)",
        HELPED,
    ],
    "constant set by a call": ["def prepare():\n    global top\n    top = max\nprepare()", HELPED],
    "star import": ["from heapq import *", HEAD + LINE.format("nlargest(1, Q[next_state])[0]")],
    "guarded import": [
        "try:\n    from cupy import amax as top\nexcept ImportError:\n    top = max",
        HELPED,
    ],
    "defined under an if": ["if True:\n    " + RIGHT.replace("\n", "\n    ")],
    "an alias": [RIGHT.replace("update_q_value", "mine"), "update_q_value = mine"],
    "decorated": [
        "import functools\ndef loud(f):\n    return functools.wraps(f)(lambda *a: f(*a))",
        "@loud\n" + RIGHT,
    ],
    "annotated with unknown types": [
        RIGHT.replace("(Q,", "(Q: Table,").replace("):", ") -> Nil:", 1)
    ],
    "renamed parameters": [RIGHT.replace("alpha", "lr").replace("Q", "table")],
    "a variable of the same name later": [RIGHT, "update_q_value = 0.5 * 2", "del update_q_value"],
    "defined and tried out in one block": [
        "if True:\n    "
        + RIGHT.replace("\n", "\n    ")
        + "update_q_value(np.eye(2), 0, 0, 0, 0, 1, 1)"
    ],
    "a stray space at the top": [
        {**cell(""), "source": " from numpy import amax as top\n" + HELPED}
    ],
    "a notebook progress bar": [
        "from tqdm.notebook import tqdm",
        HEAD + LINE.format("max(tqdm(Q[next_state]))"),
    ],
    "compiled by the student": [
        "import numba",
        "@numba.njit\ndef top(row):\n    return row.max()",
        HELPED,
    ],
    "a default that is defined further down": [
        HELPED,
        "def top(row, i=LAST):\n    return sorted(row)[i]",
        "LAST = -1",
    ],
    "a note that looks like code": [cell("max = 8\ntarget = 6.2", "markdown"), RIGHT],
    "a built-in shadowed later": [HEAD + LINE.format("max(iter(Q[next_state]))"), "iter = 3"],
    "a helper shadowed later": ["def top(row):\n    return max(row)", HELPED, "top = 10 * 2"],
    "shell and magics": [
        "!pip install gymnasium\n%matplotlib inline\nfiles = !ls\n" + RIGHT + "np.max?"
    ],
    "a cell magic": ["%%time\n" + RIGHT],
    "a magic inside": [RIGHT + "    !echo done"],
    "colab, input and exit": [
        "from google.colab import drive\nname = input()\nimport sys\nsys.exit()\n" + RIGHT
    ],
    "a long experiment": [
        RIGHT + "while True:\n    update_q_value(np.zeros((2, 2)), 0, 0, 0, 0, 1, 1)"
    ],
    "an endless statement that binds a needed name": [
        "top = max",
        "while True:\n    top = max",
        HELPED,
    ],
    "syntax errors around it": ["for x in range(3)\n    print(x\n" + RIGHT + "print('done'\nif:"],
    "an unclosed string above it": ['note = """unfinished\n' + RIGHT],
    "an empty loop above it": ["for x in range(3):\n" + RIGHT],
    "noise inside": [
        RIGHT + "    import sys, warnings, logging, tqdm\n    print('é', Q, file=sys.stderr)\n"
        "    warnings.warn('x'); logging.warning('x'); list(tqdm.trange(2))"
    ],
    "a log file of its own": [
        RIGHT + "    with open('log.txt', 'a') as log:\n        print(Q, file=log)"
    ],
    "a module of its own making": [
        "%%writefile tools.py\ntop = max",
        "from tools import top",
        HELPED,
    ],
    "an unneeded import that fails": ["from absent_tools import *", RIGHT],
    "a slow experiment above it, in its cell": ["sum(range(10**11))\n" + RIGHT],
    "a slow constant that it needs": ["top = [max for _ in range(3 * 10**7) if not _][0]", HELPED],
    "a sleep that it does not need": ["import time\ntime.sleep(600)", RIGHT],
    "a crash in another cell": ["import os\nos._exit(1)", "x = bytes(10**10)", RIGHT],
    "a given demonstration's variable": [
        HEAD + LINE.format("max(Q[next_state]) * icy_lake.action_space.n / 4")
    ],
    "a helper of the set-up cell": [RIGHT + "    assert callable(exact_success)"],
    "thousands of unclosed brackets": ["value = (\n" * 2400 + RIGHT],
    "thousands of rebindings": ["top = max\n" * 24_000, HELPED],
    "await at the top": [RIGHT + "import asyncio\nawait asyncio.sleep(0)"],
    "statements on one line": ["a = 'é'; top = max; b = 2", HELPED],
    "IPython's display": [
        "from IPython.display import clear_output",
        RIGHT + "    display(Q); clear_output()",
    ],
}


@pytest.mark.parametrize("kind", CELLS)
def test_cells_as_students_leave_them(strict, masters, kind):
    master = strict if "endless" in kind else masters["frozenlake"]
    assert losses(master, with_cells(*CELLS[kind])) == {}


def test_the_last_real_definition_counts(masters):
    assert set(losses(masters["frozenlake"], with_cells(RIGHT, WRONG))) == {"update_q_value"}


def test_a_syntax_error_inside_a_function_is_shown_and_spares_its_neighbours(masters):
    found = losses(masters["frozenlake"], solved(final_success="return np.mean(runs"))
    assert list(found) == ["final_success"]
    assert "never closed" in found["final_success"].example
    assert found["final_success"].line == "return np.mean(runs"


def old_schema():
    notebook = solved()
    notebook["metadata"]["kernelspec"] = {"name": "conda-env-rl", "display_name": "?"}
    for one in notebook["cells"]:
        one["metadata"].get("nbgrader", {})["schema_version"] = 1
    return notebook


def only_answers():
    notebook = solved()
    notebook["cells"] = [
        c for c in notebook["cells"] if c["metadata"].get("nbgrader", {}).get("solution")
    ]
    return notebook


def definitions():
    notebook = solved()
    return [by_id(notebook, "imports"), cell("from types import SimpleNamespace as Settings")] + [
        c for c in only_answers()["cells"] if c["cell_type"] == "code"
    ]


def earlier_release():
    notebook = solved()
    for one in notebook["cells"]:
        one["source"] = one["source"].replace("minutes", "min").replace("self_check", "check")
    return notebook


FILES = {
    "colab": lambda: {"Copy of frozenlake.ipynb": saved(as_colab_saves(solved()))},
    "stripped": lambda: {"“frozenlake.ipynb”的副本": saved(stripped(solved()))},
    "old schema and kernel": lambda: {"frozenlake (1).ipynb": saved(old_schema())},
    "given cells deleted": lambda: {"a.ipynb": saved(only_answers())},
    "earlier release": lambda: {"a.ipynb": saved(earlier_release())},
    "bom and crlf": lambda: {
        "a.ipynb.txt": b"\xef\xbb\xbf"
        + saved(solved()).replace(b'\\n"', b'\\r\\n"').replace(b"\n", b"\r\n")
    },
    "notepad's ansi": lambda: {"a.ipynb": saved(solved()).decode().encode("cp1252", "replace")},
    "utf-16": lambda: {"a.ipynb.json": saved(solved()).decode().encode("utf-16")},
    "script": lambda: {
        "frozenlake.py": b"!pip install x\r\n" + as_script(solved()).replace(b"\n", b"\r\n")
    },
    "format 3": lambda: {
        "a.ipynb": nbformat.writes(nbformat.reads(saved(solved()), 4), 3).encode()
    },
    "a module beside it": lambda: {
        "w/a.ipynb": saved(with_cells("from mine import *")),
        "w/mine.py": RIGHT.encode(),
    },
    "a module that the LMS numbered": lambda: {
        "a.ipynb": saved(with_cells("from tools import top", HELPED)),
        "tools-1.py": b"top = max",
    },
    "a package and a data file": lambda: {
        "a.zip": zipped(
            {
                "a.ipynb": saved(with_cells("from lib.tools import top", HELPED)),
                "lib/tools.py": b"top = eval(open('data/name.csv').read())",
                "data/name.csv": b"max",
            }
        )
    },
    "every answer in a module": lambda: {
        "a.ipynb": saved(insert(blank(), "progress", cell("%run answers.py"))),
        "answers.py": "\n".join(c["source"] for c in definitions()).encode(),
    },
    "zip": lambda: {
        "work.zip": zipped(
            {
                "__MACOSX/w/._a.ipynb": b"x",
                "w/.ipynb_checkpoints/z.ipynb": saved(blank()),
                "w/inner.zip": zipped({"a.ipynb": saved(solved())}),
                "w/policy.png": PNG,
            }
        )
    },
}


@pytest.mark.parametrize("kind", FILES)
def test_files_as_students_save_them(masters, kind):
    assert losses(masters["frozenlake"], FILES[kind]()) == {}


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)}) if depth else saved(solved())


UNGRADABLE = {
    "truncated": lambda: {"a.ipynb": saved(solved())[:9000]},
    "empty-file": lambda: {"a.ipynb": b""},
    "pdf": lambda: {"a.ipynb": b"%PDF-1.7 ..."},
    "not-a-notebook": lambda: {"a.html": b"<html></html>"},
    "no-notebook": lambda: {"policy.png": PNG},
    "no-answers": lambda: {"a.ipynb": saved({"cells": [cell("print(1)")]})},
    "wrong-assignment": lambda: {"frozenlake.ipynb": saved(solved("qtable"))},
    "wrong-assignment, with pasted functions": lambda: {
        "a.ipynb": saved(stripped(solved("extensions")))
    },
    "damaged-zip": lambda: {"a.zip": zipped({"a.ipynb": saved(solved())})[:-30]},
    "too-large, unzipped": lambda: {
        "a.zip": zipped({"a.ipynb": bytes(archives.MAX_FILE_BYTES + 1)})
    },
    "damaged-zip, with no bound on its size": lambda: {
        "a.zip": zipped({"a.ipynb": saved(solved())}, zipfile.ZIP_BZIP2)
    },
    "too-large, nested": lambda: {"a.zip": nested(4)},
    "too-large, in items": lambda: {"a.ipynb": b'{"cells": [' + b"{}," * 15_000_000 + b"{}]}"},
    "truncated, in an old format": lambda: {"a.ipynb": b'{"worksheets": 1, "nbformat": 3}'},
    "too-large, in lines": lambda: {"a.py": b"x = 1\n" * 40_000},
}


@pytest.mark.parametrize("kind", UNGRADABLE)
def test_what_cannot_be_graded_names_the_cause(masters, kind):
    result = result_of(masters["frozenlake"], UNGRADABLE[kind]())
    assert (result.status, result.auto_marks) == (kind.split(",")[0], {})
    assert result.notes


def test_of_several_notebooks_the_fullest_is_taken_and_named(masters):
    files = {"frozenlake.ipynb": saved(blank()), "mine.ipynb": saved(solved()), "policy.png": PNG}
    result = result_of(masters["frozenlake"], files)
    assert result.notes == [
        "Graded mine.ipynb, not frozenlake.ipynb, because it answers more exercises."
    ]
    assert result.missing == []
    assert result_of(masters["frozenlake"], solved()).missing == ["policy.png"]


@pytest.mark.parametrize("step", ["lay_out", "NotebookMarks"])
def test_a_fault_of_the_grader_is_not_a_zero(masters, monkeypatch, step):
    monkeypatch.setattr(grading, step, lambda *_, **__: 1 / 0)
    result = result_of(masters["frozenlake"], solved())
    assert (result.status, result.auto_marks) == ("grader-error", {})


JUNK = [
    "!pip install torch",
    "x = (",
    "input()",
    "import sys; sys.exit()",
    "Q = state = rng = 0",
    "%%bash\nls",
    STUB,
]


def edit(notebook, kind, where):
    cells = notebook["cells"]
    index = where % len(cells)
    one, is_answer = cells[index], "\ndef " in f"\n{cells[index]['source']}"
    if kind == "copy" and sum(len(other["source"]) for other in cells) < 900_000:  # the limits
        cells.insert(index, copy.deepcopy(one))
    elif kind == "move":
        cells.insert(where // 7 % len(cells), cells.pop(index))
    elif kind == "delete" and not is_answer:
        del cells[index]
    elif kind == "junk":
        cells.insert(index, cell(JUNK[where % len(JUNK)]))
    elif kind == "markdown" and "_helpers" not in one["source"]:
        one["cell_type"] = "markdown"
    elif kind == "merge" and index and one["cell_type"] == cells[index - 1]["cell_type"] == "code":
        if not cells[index - 1]["source"].startswith("%%"):
            cells[index - 1]["source"] += "\n\n" + cells.pop(index)["source"]
    elif kind == "split":
        one["source"], _, rest = one["source"].partition("\n\n\n")
        cells.insert(index + 1, cell(rest, one["cell_type"]))
    elif kind == "strip":
        stripped(notebook)


KINDS = ["copy", "move", "delete", "junk", "markdown", "merge", "split", "strip"]


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 999)), min_size=15, max_size=60))
@pytest.mark.slow
def test_harmless_edits_never_change_the_marks(masters, edits):
    notebook = rewrite(solved(), "decay_epsilon", "return epsilon * decay_rate")
    for kind, where in edits:
        edit(notebook, kind, where)
    graded = result_of(masters["frozenlake"], notebook)
    assert graded.status == "graded", graded.notes
    auto_marks = graded.auto_marks
    expected = {test.id: test.points for test in masters["frozenlake"].tests}
    assert {test: v.points for test, v in auto_marks.items()} == expected | {
        "test_decay_epsilon": 2
    }
