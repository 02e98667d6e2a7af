"""Which of a student's attempts counts."""

import zipfile
from pathlib import Path

import pytest

from tests.notebooks import PNG, saved, solved

RIGHT, WEAKER, WEAKEST = (
    solved("qtable", **slip)
    for slip in ({}, {"grid_reward": "return 0"}, {"table_bytes": "return 0"})
)  # 88, 82 and 80 marks


def email(desk, notebook, *options):
    path = (
        desk.receive({"from ada.ipynb": notebook}, desk.root.with_name("mail")) / "from ada.ipynb"
    )
    return desk.run("qcourse", "grade", "qtable", path, "--student", "11", *options)


@pytest.mark.slow
@pytest.mark.parametrize("later", [{"policy.png": PNG}, {"f.pdf": b"%PDF"}, {"link.html": b"x"}])
def test_a_later_attempt_without_a_notebook_leaves_the_notebook(desk, later):
    desk.download({"a_11_901_f.ipynb": solved()}, name="frozenlake")
    desk.download({f"a_LATE_11_905_{n}": data for n, data in later.items()}, name="frozenlake")
    row = desk.grades("frozenlake")["11"]
    assert (row["score"], row["late"]) == ("85", "")
    assert ("policy.png was not" in desk.feedback("11")) == ("policy.png" not in later)


@pytest.mark.slow
@pytest.mark.parametrize("loaded_before", [False, True])
def test_next_weeks_download_does_not_hide_the_right_one(desk, loaded_before):
    right = {"a_11_901_f.ipynb": RIGHT}
    for files in [right] * loaded_before + [{"a_11_999_f.ipynb": solved()}, right]:
        desk.download(files)
    assert desk.scores() == {"11": "88"}


@pytest.mark.slow
def test_only_files_that_changed_are_unzipped_again(desk, monkeypatch):
    def work(answer):
        return solved("qtable", grid_reward=f"return {answer}")

    desk.download({"a_11_901_f.ipynb": RIGHT, "b_12_902_f.ipynb": work(0)})
    opened, real = [], zipfile.ZipFile.open

    def spy(archive, info, mode="r", **options):
        opened.extend([info.filename] if mode == "r" else [])
        return real(archive, info, mode, **options)

    monkeypatch.setattr(zipfile.ZipFile, "open", spy)
    said = desk.download({"a_11_901_f.ipynb": RIGHT, "b_12_902_f.ipynb": work(7)})  # of one size
    assert ("1 new or changed" in said, opened) == (True, ["b_12_902_f.ipynb"])
    assert b"return 7" in (desk.root / "submitted/12/qtable/f.ipynb").read_bytes()


@pytest.mark.slow
def test_a_loose_picture_gets_the_name_that_the_assignment_asks_for(desk):
    desk.edit_source(lambda notebook: notebook["metadata"]["qcourse"].update(hand_in=["a.png", "plan.png"]), "qtable")  # fmt: skip
    desk.download({"ada.ipynb": RIGHT, "ada.png": PNG, "bo.ipynb": RIGHT, "bo_plan.png": PNG})
    found = sorted(desk.root.glob("submitted/*/qtable/*.png"))
    assert [(path.parts[-3], path.name) for path in found] == [("ada", "a.png"), ("bo", "plan.png")]


def test_an_older_download_counts_only_by_force(desk):
    desk.download({"a_11_905_f.ipynb": WEAKER})
    assert "Another attempt still counts for 11" in desk.download({"a_11_901_f.ipynb": RIGHT})
    assert desk.scores() == {"11": "82"}
    assert "a (11): grid_reward 0 to 6" in desk.download({"a_11_901_f.ipynb": RIGHT}, "--force")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["a_LATE_11_901_f.ipynb", "A B_11_assignsubmission_file/f.ipynb", "11.ipynb"]
)
def test_a_replacement_stands_until_the_student_hands_in_again(desk, name):
    desk.download({name: WEAKEST, name.replace("11", "12").replace("901", "902"): RIGHT})
    email(desk, RIGHT)
    desk.download({name: WEAKEST, name.replace("11", "12").replace("901", "902"): RIGHT}, "--force")
    row = desk.grades("qtable")["11"]
    assert (row["score"], row["late"]) == ("88", "late" * ("LATE" in name))
    desk.download({name.replace("901", "903"): WEAKER})
    assert desk.scores()["11"] == "82"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a_11_901_f.ipynb", "11-5 - A - Sep 1, 2024 900 PM/f.ipynb"])
def test_a_timestamp_that_a_person_wrote_stands(desk, name):
    desk.download({name: RIGHT})
    desk.run("nbgrader", "db", "assignment", "add", "qtable", "--duedate=2024-09-24 21:00:00 UTC")
    (desk.root / "submitted/11/qtable/timestamp.txt").write_text("2024-09-24 23:00:00 +0100")
    assert "0 new or changed" in desk.download({name: RIGHT})
    with desk.gradebook() as book:
        assert book.find_submission("qtable", "11").total_seconds_late == 3600
    assert desk.grades("qtable")["11"]["late"] == "late"


def test_an_instructor_can_choose_an_attempt_and_the_choice_stands(desk):
    files = {
        f"11-5 - A - Sep {n}, 2024 900 PM/f.ipynb": w for n, w in enumerate([RIGHT, WEAKER], 1)
    }
    desk.download(files)
    lines = desk.run("qcourse", "attempts", "qtable", "11").splitlines()
    assert [("counts" in line, "Brightspace" in line) for line in lines] == [
        (False, True),
        (True, True),
    ]
    desk.run("qcourse", "attempts", "qtable", "11", "--use", 1)
    desk.download(files)
    assert desk.scores() == {"11": "88"}
    assert "Attempt 1 of 2 counts" in desk.grades("qtable")["11"]["notes"]
    assert "no attempt 3" in desk.run("qcourse", "attempts", "qtable", "11", "--use", 3, fails=True)
    assert "No student" in desk.run("qcourse", "attempts", "qtable", "12", fails=True)


@pytest.mark.slow
def test_a_folder_that_is_edited_back_counts_as_it_is(desk):
    for notebook in RIGHT, WEAKER, RIGHT:
        desk.grade({"ada.ipynb": notebook, "bo.ipynb": RIGHT}, "qtable")
    assert desk.scores() == {"ada": "88", "bo": "88"}


@pytest.mark.slow
@pytest.mark.parametrize("survived", range(6))
def test_no_attempt_is_lost_wherever_a_run_is_killed(desk, monkeypatch, survived):
    desk.download({"a_11_901_f.ipynb": WEAKER})
    steps = iter(range(survived))

    def dying(real):
        def move(path, target):
            if "submitted" in path.parts and next(steps, None) is None:
                raise KeyboardInterrupt
            return real(path, target)

        return move

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", dying(Path.rename))
        patch.setattr(Path, "replace", dying(Path.replace))
        desk.download({"a_11_905_f.ipynb": RIGHT}, fails=survived < 5)
    desk.run("qcourse", "grade", "qtable")
    assert desk.scores() == {"11": "88" if survived > 1 else "82"}
    desk.download({"a_11_905_f.ipynb": RIGHT})
    assert desk.scores() == {"11": "88"}
    kept = {path.read_bytes() for path in (desk.root / "submitted").rglob("*.ipynb")}
    assert kept == {saved(WEAKER), saved(RIGHT)}
