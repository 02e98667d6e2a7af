"""The fourth assignment. benchmarks/lakes.py has the same checks over 1,000 ids."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessons.helpers.exact import best_possible_success, optimal_table
from lessons.helpers.lakes import lake_of, way_taken
from lessons.helpers.variants import variant_seed
from qcourse.build.master import load_master
from qcourse.course import Course
from tests.conftest import result_of
from tests.kernels import own_code
from tests.notebooks import ROOT, blank, by_id, replacing, solved


@pytest.fixture(scope="module")
def ownlake():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return load_master(Course.here(), "ownlake")


def under(student_id, notebook, **cells):
    replacing("student-id", '""', f'"{student_id}"')(notebook)
    for name, code in cells.items():
        by_id(notebook, name.replace("_", "-"))["source"] = code
    return notebook


def marks(master, work):
    return {test.removeprefix("test_"): mark for test, mark in result_of(master, work).auto_marks.items()}  # fmt: skip


def choices_of(student_id):
    namespace = own_code("ownlake") | {"lake": lake_of(variant_seed(student_id, "first"))}
    for name in "todo3-discounts", "todo3-costs":
        exec(by_id(solved("ownlake"), name)["source"], namespace)
    return namespace


def test_choices_count_on_the_students_own_lake_only(ownlake):
    ada = choices_of("ada")
    typed = {"todo3_discounts": f"discounts = {ada['discounts']}", "todo3_costs": f"costs = {ada['costs']}"}  # fmt: skip
    assert sum(m.points for m in marks(ownlake, under("ada", solved("ownlake"), **typed)).values()) == 85  # fmt: skip
    copied = marks(ownlake, under("bo", blank("ownlake"), **typed))["costs"]
    assert copied.points == 0 and "the best policy takes" in copied.diagnosis.example


def test_slips_cost_their_own_marks_and_are_explained(ownlake):
    work = solved(
        "ownlake",
        bellman_backup="return np.array([[sum(p * (r + gamma * values[s]) for p, s, r, _ in own) for own in row] for row in model])",
        learn_within_budget="return np.zeros((env.n_states, env.n_actions))",
    )
    replacing("todo2-train", "arrival, terminated)", "arrival, terminated or truncated)")(work)
    found = marks(ownlake, under("cy", work, todo3_costs="costs = {'middle': 'cheap'}"))
    lost = {name: (mark.points, mark.diagnosis.mistake) for name, mark in found.items() if mark.diagnosis}  # fmt: skip
    assert {name: points for name, (points, _) in lost.items()} == {"bellman_backup": 5, "train": 7, "costs": 0, "learn_within_budget": 0}  # fmt: skip
    assert lost["bellman_backup"][1] == "looks past the end"
    assert lost["train"][1] == "truncation taken for termination"
    assert "of the ceiling" in found["learn_within_budget"].diagnosis.example


def test_planning_on_the_known_model_earns_nothing_of_the_budget(ownlake):
    work = solved("ownlake", learn_within_budget="return optimal_table(lake.env(), 0.999)")
    assert marks(ownlake, under("dee", work))["learn_within_budget"].points == 0


@settings(max_examples=8)
@given(st.text(min_size=1))
def test_any_id_gives_a_lake_on_which_every_way_can_be_had(student_id):
    own = choices_of(student_id)
    lake = own["lake"]
    assert lake == lake_of(variant_seed(f" {student_id.casefold()} ", "first"))
    assert best_possible_success(lake.env()) > 0.99
    assert [way_taken(lake, own["discounts"][way]) for way in ("long", "short")] == ["the long way", "the short way"]  # fmt: skip
    assert [way_taken(lake, 0.999, *own["costs"][way]) for way in ("middle", "short")] == ["the middle way", "the short way"]  # fmt: skip


def test_value_iteration_ends_at_the_helpers_optimum():
    code, lake = own_code("ownlake", "todo1-backup", "todo1-iteration"), lake_of(1)
    planned = code["value_iteration"](lake.model(), 0.95, 1e-10)[0]
    assert np.allclose(planned, optimal_table(lake.env(), 0.95), atol=1e-8)
