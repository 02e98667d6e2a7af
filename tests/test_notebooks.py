"""The released notebooks, in a real kernel."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.kernels import outputs, own_code, pictures, printed, run_all, without_demos
from tests.notebooks import ASSIGNMENTS, TORCH, answers, blank, by_id, cell, insert, saved, solved

pytestmark = pytest.mark.slow

PYTHONS = ["here", pytest.param("colab", marks=pytest.mark.colab)]


@pytest.fixture(params=PYTHONS)
def python(request):
    return sys.executable if request.param == "here" else os.environ["QCOURSE_COLAB_PYTHON"]


def states(notebook):
    """The last cell's sign for each function. PyTorch may be missing."""
    lines = printed({"cells": [by_id(notebook, "progress")]}).splitlines()
    return {line[14:36].strip(): line[0] for line in lines if "not installed" not in line}


@pytest.mark.colab
def test_colabs_python_has_neither_qcourse_nor_nbgrader(tmp_path):
    code = "import importlib.util as u, numpy; print(u.find_spec('qcourse'), u.find_spec('nbgrader'), numpy.__version__)"
    found = subprocess.check_output(
        [os.environ["QCOURSE_COLAB_PYTHON"], "-c", code], cwd=tmp_path, text=True
    )
    assert found.split() == ["None", "None", "2.1.3"]


@pytest.mark.parametrize(
    ("name", "figures"), [("qtable", 1), ("frozenlake", 5), ("extensions", 3), ("ownlake", 2)]
)
def test_run_all_on_the_blank(name, figures, python, tmp_path):
    notebook = run_all(blank(name), tmp_path, python)
    assert set(states(notebook).values()) == {"○"}
    assert len(pictures(notebook)) == figures
    assert "This cell waits for" in printed(notebook)
    assert printed(notebook, "stderr") == ""


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        (
            "qtable",
            [
                "passes Gymnasium's checker",
                "takes 4 moves, with a return of 7.",
                "With rounding: 0.0",
            ],
        ),
        (
            "frozenlake",
            [
                "random: 0 of 100",
                "action: 48 of 100",
                "on; 0 settled",
                "on; 100 settled",
                "policy: 74.0%",
            ],
        ),
        (
            "extensions",
            ["4 × 4 lake: 1500", "default settings: 3300", "value -0.002", "value -0.115"],
        ),
        ("ownlake", ["only a sample lake", "takes the fish", "success on the 50 unseen lakes"]),
    ],
)
def test_run_all_on_the_solved(name, claims, python, tmp_path):
    notebook = run_all(solved(name), tmp_path, python)
    assert set(states(notebook).values()) == {"✓"}
    assert [claim for claim in claims if claim not in printed(notebook)] == []
    assert "waits for" not in printed(notebook)
    assert printed(notebook, "stderr") == ""
    assert (tmp_path / "policy.png").exists() == (name == "frozenlake")
    assert any("image/gif" in str(o) for o in outputs(notebook)) == (name == "frozenlake")


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_self_checks_pass_right_answers_and_name_each_mistake(name, tmp_path):
    """Every known answer is typed in and checked. Run All then goes on, with wrong ones in place."""
    own = [a for a in answers() if a.assignment == name and a.function not in TORCH]
    own = [a for a in own if a.mistake not in ("right on the examples only", "a needless case")]
    notebook, cells = without_demos(solved(name)), []
    for one in notebook["cells"]:  # an answer that reads a lake would be told to run its cell
        if "icy_lake = " in one["source"]:
            one["metadata"].pop("tags", None)
    for answer in own:
        typed, right = solved(name, **{answer.function: answer.body}), solved(name)
        home = next(
            i
            for i, c in enumerate(right["cells"])
            if f"\ndef {answer.function}(" in f"\n{c['source']}"
        )
        cells += [
            cell(typed["cells"][home]["source"]),
            cell("show_progress()"),
            cell(right["cells"][home]["source"]),
        ]
    notebook["cells"] += [one | {"id": f"added{i}"} for i, one in enumerate(cells)]
    shown = run_all(notebook, tmp_path)["cells"][-len(cells) + 1 :: 3]
    for answer, one in zip(own, shown, strict=True):
        (line,) = [
            line
            for line in printed({"cells": [one]}).splitlines()
            if line[14:36].strip() == answer.function
        ]
        is_named = answer.mistake and f"'{answer.mistake}'" in by_id(notebook, "setup")["source"]
        assert line[0] == ("✗" if answer.mistake else "✓"), answer
        assert not is_named or line[36:] == answer.mistake, answer

    wrong = {a.function: a.body for a in own if a.mistake}
    assert "This cell waits for" in printed(run_all(solved(name, **wrong), tmp_path))


@pytest.mark.torch
def test_run_all_trains_the_network(tmp_path):
    notebook = solved("extensions")
    notebook["cells"] = [one for one in notebook["cells"] if one["id"] not in ("cliff", "bias")]
    notebook = run_all(notebook, tmp_path)
    assert [states(notebook)[function] for function in TORCH] == ["✓", "✓"]
    assert len(pictures({"cells": [by_id(notebook, "dqn")]})) == 1


def test_stubs_left_in_and_shadowed_built_ins_do_no_harm(tmp_path):
    notebook = without_demos(solved())
    by_id(notebook, "todo1")["source"] += "\n    raise NotImplementedError()"
    stub = by_id(blank(), "todo2-select")["source"]
    insert(
        notebook, "todo2-select", cell(f"{stub}\n\nmap = isinstance = plain = 0") | {"id": "stub"}
    )
    assert "✓ select_action: all checks pass" in (text := printed(run_all(notebook, tmp_path)))
    assert "✓ update_q_value: all checks pass" in text


def test_validate_fails_on_a_wrong_answer_and_passes_a_right_one(instructor):
    for notebook, expected in (
        (solved("qtable"), "Success"),
        (solved("qtable", grid_reward="return 0"), "VALIDATION FAILED ON 1 CELL"),
    ):
        for question in "question1", "question2":
            by_id(notebook, question)["source"] += " My answer."
        (instructor.root / "work.ipynb").write_bytes(saved(notebook))
        said = instructor.start("nbgrader", "validate", "work.ipynb").communicate()[0]
        assert expected in said
        assert len(said.splitlines()) < 25


def test_cliff_walking_as_in_the_textbook():
    walk = own_code("extensions", "paste", "part2", "cliff")["walk_the_cliff"]
    sarsa, q_learning = (
        np.mean([walk(on, seed)[400:] for seed in range(12)]) for on in (True, False)
    )
    assert sarsa == pytest.approx(-28, abs=4)
    assert q_learning == pytest.approx(-49, abs=6)


def test_maximization_bias_as_in_the_textbook():
    gamble = own_code("extensions", "paste", "part3", "bias")["gamble"]
    single, double = (
        np.mean([gamble(two, seed) for seed in range(400)], axis=0) for two in (False, True)
    )
    assert (single.max(), double.max()) == pytest.approx((0.95, 0.51), abs=0.04)
    assert (single[-20:].mean(), double[-20:].mean()) == pytest.approx((0.11, 0.07), abs=0.025)


@pytest.mark.torch
def test_the_network_learns_the_icy_lake_on_most_seeds():
    code = own_code("extensions", "paste", "torch", "part4", "dqn")
    code["torch"].set_num_threads(1)
    networks = [code["train_dqn"](code["icy_lake"], seed) for seed in range(10, 17)]
    final = [run.success[-1] for run in networks]
    assert sum(success > 0.7 for success in final) >= 4, final
    table = code["experiment"](code["icy_lake"], episodes=2000, epsilon_decay=0.998)
    early = [np.mean([run.success[5] for run in runs]) for runs in (networks, table)]
    assert early[0] > early[1]  # it learns in fewer episodes
