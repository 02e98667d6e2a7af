"""When the grader cannot know, a person decides."""

import dataclasses
import sys

import pytest

from tests.conftest import losses, result_of
from tests.notebooks import by_id, cell, insert, solved

USES = "return max(scale(epsilon) * decay_rate, epsilon_min)"
# A cell above, the function's body, and what the cause must name.
WANTS = {
    "a library": ("from colab_only import scale", USES, "colab_only"),
    "a library, inside": ("", f"from colab_only import scale\n{USES}", "colab_only"),
    "a library, by a star": ("from colab_only import *", USES, "colab_only"),
    "a library, at two removes": ("import colab_only\ntool = colab_only.a\ndef scale(x):\n    return tool(x)", USES, "colab_only"),
    "a library, behind a guard": ("try:\n    from colab_only import scale\nexcept ImportError:\n    scale = None", USES, "colab_only"),
    "Colab's module": ("from google.colab import files", "files.download('x')", "google"),
    "a file": ("scale = eval(open('mine.txt').read())", USES, "mine.txt"),
    "the network": ("", "import socket\nsocket.socket()", "the network"),
    "processes": ("", "import multiprocessing\nmultiprocessing.Pool(2)", "processes"),
    "a cell that is cut off": ("scale = [float for _ in range(10**12) if not _][0]", USES, "cut off"),
    "a table that a cut-off call fills": (
        "TOOLS = []\ndef fill():\n    sum(range(10**12))\n    TOOLS.append(float)\nfill()",
        "return max(TOOLS[0](epsilon) * decay_rate, epsilon_min)",
        "`fill()`",
    ),
}  # fmt: skip
if sys.version_info < (3, 12):
    WANTS |= {
        "newer syntax": ("", 'print(f"{ {"a": 1}["a"] }")\nreturn 0', "newer Python"),
        "newer syntax in a helper": ("def scale[T](x: T):\n    return x", USES, "newer Python"),
        "a newer library": ("import math", "return math.sumprod([1], [1])", "math.sumprod"),
    }


@pytest.fixture(scope="module")
def master(strict):
    return dataclasses.replace(strict, policy=dataclasses.replace(strict.policy, cell_seconds=0.5))


def work(above, body):
    return insert(solved(decay_epsilon=body), "imports", cell(above))


@pytest.mark.parametrize("kind", WANTS)
def test_a_function_that_fails_for_want_of_something_waits(master, kind):
    above, body, cause = WANTS[kind]
    auto_marks = result_of(master, work(above, body)).auto_marks
    assert [name for name, auto in auto_marks.items() if auto.diagnosis] == ["test_decay_epsilon"]
    auto = auto_marks["test_decay_epsilon"]
    assert auto.points is None
    assert cause in auto.diagnosis.example
    assert "mark it by hand" in auto.diagnosis.why


@pytest.mark.parametrize(
    "above",
    ["import colab_only", "from colab_only import *", "while True:\n    decay_epsilon = 0 if 0 else None; break", "for n in range(10**12):\n    np.abs(n)", "type Table = list", "def other(:"],
)  # fmt: skip
def test_a_want_that_has_no_bearing_changes_nothing(master, above):
    result = result_of(master, work(above, "return epsilon * decay_rate"))
    assert (result.auto_marks["test_decay_epsilon"].points, result.notes) == (2, [])


@pytest.mark.parametrize(
    "body", ["return maxx(1)", "return np.maximun(1)", "return (1", "return 1 +"]
)
def test_a_slip_that_any_kernel_refuses_is_a_verdict(master, body):
    assert set(losses(master, solved(decay_epsilon=body))) == {"decay_epsilon"}


@pytest.mark.torch
def test_an_installed_heavy_library_is_no_want(masters):
    body = "return max(torch.tensor(epsilon, dtype=float).item() * decay_rate, epsilon_min)"
    auto_marks = result_of(masters["frozenlake"], work("import torch", body)).auto_marks
    assert auto_marks["test_decay_epsilon"].points == 5


@pytest.mark.parametrize(
    ("body", "listed"),
    [
        ("return 0", True),
        ("return max(epsilon * decay_rate, epsilon_min)", False),
        ("return max(epsilon * decay_rate, epsilon_min) + 1 / 9 * (0.31 < epsilon < 0.49)", False),
    ],
)  # fmt: skip
def test_a_tick_that_the_same_examples_contradict_is_listed(master, body, listed):
    notebook = solved(decay_epsilon=body)
    shown = {"output_type": "stream", "name": "stdout", "text": "✓ decay_epsilon: all checks pass."}
    by_id(notebook, "test_decay_epsilon")["outputs"] = [shown]
    notes = result_of(master, notebook).notes
    assert ["shows ✓ for decay_epsilon" in note for note in notes] == [True] * listed


@pytest.mark.slow
def test_a_waiting_mark_is_empty_everywhere_until_a_person_gives_it(instructor):
    output = instructor.grade({"ada.ipynb": work(*WANTS["a library"][:2])})
    assert "decay_epsilon waits: it needs the library colab_only" in output
    row = instructor.grades()["ada"]
    assert [row[key] for key in ("decay_epsilon", "max_score", "waiting_for_hand_marks")] == [
        "",
        "100",
        "test_decay_epsilon",
    ]
    assert "waits for a person" in instructor.feedback("ada")
    with instructor.gradebook() as book:
        grade = book.find_grade("test_decay_epsilon", "frozenlake", "frozenlake", "ada")
        assert (grade.auto_score, grade.needs_manual_grade) == (None, True)
    instructor.mark_by_hand("ada", "test_decay_epsilon", 5)
    instructor.run("qcourse", "report", "frozenlake")
    row = instructor.grades()["ada"]
    assert (row["score"], row["waiting_for_hand_marks"]) == ("85", "")
