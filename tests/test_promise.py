"""A function earns what it would in a real kernel: at its self-check or at the end."""

import pytest

from tests import differential
from tests.conftest import losses, result_of
from tests.exports import EXPORTS
from tests.notebooks import by_id, cell, insert, saved, solved

RIGHT = "def decay_epsilon(e, d, m):\n    return max(e * d, m)\n"
WRONG = "def decay_epsilon(e, d, m):\n    return e - d\n"


def work(answer, last=""):
    notebook = solved()
    by_id(notebook, "todo2-decay")["source"] = answer
    return insert(notebook, "progress", cell(last))


def earned(master, files):
    return {name: auto.points for name, auto in result_of(master, files).auto_marks.items()}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_the_grader_never_gives_less_than_a_real_kernel(masters, seed):
    marks = differential.compare(masters, seed)
    assert any(real for real, _ in marks.values())
    assert {
        name: pair for name, pair in marks.items() if pair[1] is not None and pair[1] < pair[0]
    } == {}


@pytest.mark.parametrize("wrapping", differential.WRAPPINGS)
def test_each_awkward_form_of_a_right_answer(masters, wrapping):
    code = RIGHT.replace("decay_epsilon", "mine")
    answer = wrapping.format(
        name="decay_epsilon",
        inner="mine",
        code=code,
        other="update_q_value",
        indented="    " + code.replace("\n", "\n    "),
        prompted=">>> " + code.strip().replace("\n", "\n... "),
        given="generator, Q, icy_lake",
    )
    marks = earned(masters["frozenlake"], work(answer, "LATER = True"))
    assert sum(marks.values()) == 85


@pytest.mark.parametrize(
    ("answer", "last"),
    [
        (RIGHT, WRONG),
        (WRONG, RIGHT),
        (WRONG, f"{RIGHT}print 'a cell that cannot run'"),
        (f"{RIGHT}with self_check('decay_epsilon'):\n    pass\n{WRONG}", ""),
        (RIGHT, "from numpy import *"),
        (f"log = []\n{RIGHT}".replace("return", "log.append(1); return"), "log = np.array(log)"),
        (f"import random\n{RIGHT}".replace("return", "random.seed(); return"), "from random import random"),
        (f"import numba\n@numba.njit(cache=True)\n{RIGHT}", ""),
        ("def decay_epsilon(*a):\n    while True: pass", RIGHT),
    ],
)  # fmt: skip
def test_the_better_moment_counts(strict, masters, answer, last):
    master = strict if "while True" in answer else masters["frozenlake"]
    assert sum(earned(master, work(answer, last)).values()) == 85


def test_what_no_kernel_would_mend_is_not_mended(masters):
    assert set(losses(masters["frozenlake"], work(RIGHT + WRONG))) == {"decay_epsilon"}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.slow
def test_a_script_earns_what_its_notebook_does(masters, export):
    notebook = solved(q_change="return top(np.abs(Q_new - Q_old))", best_setting="return (0, 0, 0)")
    by_id(notebook, "todo2-decay")["source"] = f"%%time\n{RIGHT}\n\nx = 1"
    by_id(notebook, "todo1")["source"] += "\n\n%time y = 1\n!true\nprint(x"
    module = cell("%%writefile tools.py\nimport numpy\n\n\ndef top(x):\n    return x.sum()")
    insert(notebook, "imports", module, cell("%matplotlib inline\nfrom tools import top"))
    insert(notebook, "progress", cell(WRONG))
    expected = earned(masters["frozenlake"], {"a.ipynb": saved(notebook)})
    assert sum(expected.values()) == 82
    assert earned(masters["frozenlake"], {"a.py": EXPORTS[export](notebook)}) == expected
