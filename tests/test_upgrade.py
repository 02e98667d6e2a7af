"""Courses that were made, edited and hand-marked with 0.1.0 and with 0.2.0."""

import contextlib
import shutil
import sqlite3
import tarfile

import pytest

from tests.notebooks import ROOT, by_id, read, replacing, saved, typed_in


@pytest.fixture
def old(desk):
    """frozenlake and extensions are as shipped, qtable is edited, and steps is the teacher's own."""
    shutil.rmtree(desk.root)
    with tarfile.open(ROOT / "tests/stored/course-1.tar.xz") as stored:
        stored.extractall(desk.root, filter="data")
    return desk


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_any_other_command_says_to_upgrade_and_changes_nothing(old):
    before = files_in(old.root)
    for command in [
        "qcourse grade frozenlake",
        "qcourse report steps",
        "qcourse build",
        "qcourse new other",
        "qcourse attempts qtable cy",
        "nbgrader autograde qtable",
        "nbgrader export",
    ]:
        assert "Run `qcourse upgrade`" in old.run(*command.split(), fails=True), command
    assert {p: data for p, data in files_in(old.root).items() if p.name[0] != "."}.items() <= before.items()  # fmt: skip


@pytest.mark.slow
def test_it_upgrades_and_regrades_with_nothing_lost(old):
    before = files_in(old.root)
    opened = read(path := old.root / "source/frozenlake/frozenlake.ipynb")
    opened["metadata"]["language_info"]["version"] = "3.12"
    path.write_bytes(saved(opened))
    before[path.relative_to(old.root)] = path.read_bytes()

    said = old.run("qcourse", "upgrade")
    assert "frozenlake: you had not edited it" in said
    assert "qtable: you edited this lesson" in said
    assert "steps: your own" in said
    assert "attention" not in said
    assert files_in(old.root / "before-upgrade") == {p: d for p, d in before.items() if p.name != ".qcourse.lock"}  # fmt: skip
    assert read(path) == read(ROOT / "source/frozenlake/frozenlake.ipynb")
    assert old.run("qcourse", "upgrade") == "This course is up to date.\n"

    for name in "frozenlake", "qtable", "steps":
        assert "Marks that moved" not in old.run("qcourse", "grade", name)
    rows = old.grades()
    assert (rows["11"]["score"], rows["11"]["decay_epsilon"]) == ("96", "4")
    assert rows["11"]["waiting_for_hand_marks"] == ""
    assert "Say which hole." in old.feedback("11")
    assert (rows["12"]["late"], rows["12"]["waiting_for_hand_marks"]) == ("late", "question1 question2 question3")  # fmt: skip
    assert len(old.run("qcourse", "attempts", "frozenlake", "12").splitlines()) == 2
    old.run("qcourse", "attempts", "frozenlake", "12", "--use", 1)
    assert "first answer" in old.feedback("12")
    assert (old.scores("qtable"), old.scores("steps")) == ({"cy": "95"}, {"cy": "8"})

    assert "Exceptional 0" in old.run("qcourse", "report")

    handed_out = read(old.root / "before-upgrade/release/qtable/qtable.ipynb")
    source = read(old.root / "source/qtable/qtable.ipynb")
    for name in "qtable", "steps":
        old.run("qcourse", "build", name)
    assert "argmax for max" in by_id(read(old.root / "release/qtable/qtable.ipynb"), "setup")["source"]  # fmt: skip
    lake = read(old.root / "before-upgrade/release/frozenlake/frozenlake.ipynb")
    old.download({"dee.ipynb": typed_in(handed_out, source)})
    old.download({"dee.ipynb": typed_in(lake, read(path))}, name="frozenlake")
    for name, score in ("qtable", "94"), ("frozenlake", "85"):
        row = old.grades(name)["dee"]
        assert (row["score"], row["waiting_for_hand_marks"]) == (score, "")


@pytest.mark.slow
def test_an_edited_lesson_keeps_what_it_took_from_the_package(old):
    old.edit_source(replacing("title", "four extensions", "four projects"), "extensions")
    assert "extensions: you edited" in old.run("qcourse", "upgrade")
    upgraded = read(old.root / "source/extensions/extensions.ipynb")
    assert "four projects" in by_id(upgraded, "title")["source"]
    assert upgraded["metadata"] == read(ROOT / "source/extensions/extensions.ipynb")["metadata"]
    release = read(old.root / "release/extensions/extensions.ipynb")
    work = typed_in(release, upgraded)
    replacing("part2", "next_state, next_action]", "next_state].max()")(work)
    said = old.download({"dee.ipynb": work}, name="extensions")
    assert "sarsa_update: takes the max" in said


def test_an_interrupted_upgrade_keeps_the_first_copy(old, monkeypatch):
    before = (old.root / "source/extensions/extensions.ipynb").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("qcourse.upgrade._migrate", lambda *_: bytes(1 << 60))
        old.run("qcourse", "upgrade")
    assert "qtable: you edited" in old.run("qcourse", "upgrade")
    (copy,) = old.root.glob("before-upgrade*")
    assert (copy / "source/extensions/extensions.ipynb").read_bytes() == before


def test_a_course_of_format_2_opens_whole(desk):
    """It has a sheet, extensions, two attempts, hand marks, and a marker's file yet to be taken."""
    shutil.rmtree(desk.root)
    with tarfile.open(ROOT / "tests/stored/course-2.tar.xz") as stored:
        stored.extractall(desk.root, filter="data")
    before = {name: desk.scores(name) for name in ("qtable", "planning")}
    assert before["qtable"] == {"11": "94", "12": "82", "13": "", "14": "0"}
    assert (before["planning"]["ada"], before["planning"]["bo"]) == ("20", "16")

    desk.run("qcourse", "upgrade")
    for name, scores in before.items():
        assert "Marks that moved" not in desk.run("qcourse", "grade", name)
        assert {student: desk.scores(name)[student] for student in scores if scores[student]} == {
            student: score for student, score in scores.items() if score
        }
    assert desk.grades("qtable")["13"]["status"] == "excused"
    assert "Say how it spreads." in desk.feedback("11", "qtable")
    assert len(desk.run("qcourse", "attempts", "qtable", "12").splitlines()) == 2
    desk.run("qcourse", "report", "qtable", "--marks", desk.root / "marker-2.json")
    assert desk.grades("qtable")["12"]["question1"] == "2"
    assert "its markers" not in desk.run("qcourse", "report", "qtable")
    assert "why (it selects lucky errors)" in desk.feedback("11", "qtable")  # a tick


def test_format_2_keeps_a_repriced_item_and_a_comment_on_code(desk):
    shutil.rmtree(desk.root)
    with tarfile.open(ROOT / "tests/stored/course-2.tar.xz") as stored:
        stored.extractall(desk.root, filter="data")
    with contextlib.closing(sqlite3.connect(desk.root / "gradebook.db")) as book, book:
        book.execute("UPDATE qcourse_marking SET score = 1 WHERE id = '31e05c4e92550ec5'")
        book.execute("UPDATE comment SET manual_comment = 'Neat.' WHERE cell_id IN (SELECT id FROM base_cell WHERE name = 'todo2')")  # fmt: skip
    desk.run("qcourse", "grade", "qtable")  # with no upgrade first
    assert "Neat." in desk.feedback("11", "qtable")
    assert desk.grades("qtable")["11"]["question1"] == "3"


def test_format_2_keeps_its_people_and_their_extensions(desk):
    shutil.rmtree(desk.root)
    with tarfile.open(ROOT / "tests/stored/course-2.tar.xz") as stored:
        stored.extractall(desk.root, filter="data")
    assert "Dee Madeup: Canvas 14" in desk.run("qcourse", "roster")
    said = desk.run("qcourse", "grade", "planning")
    assert "The extension for cy" in said
    assert "bo: handed in 2026-09-26 22:00 CEST, extended to 2026-09-25 23:00 CEST" in said


def test_a_kill_while_a_lesson_is_copied_leaves_no_part_of_it(old, monkeypatch):
    def killed(source, target, real=shutil.copyfile, **options):
        if "lessons" in str(source) and source.stat().st_size:
            target.write_bytes(source.read_bytes()[:10])
            raise KeyboardInterrupt
        return real(source, target, **options)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", killed)
        old.run("qcourse", "upgrade", fails=True)
    (old.root / "lessons/qtable.py").write_bytes(b"")  # as a killed run of 0.2.0 left it
    assert "attention" not in old.run("qcourse", "upgrade")
    for path in (ROOT / "lessons").rglob("*.py"):
        assert (old.root / path.relative_to(ROOT)).read_bytes() == path.read_bytes()


def test_an_unedited_lesson_keeps_the_instructors_kernel(old):
    old.edit_source(lambda nb: nb["metadata"]["kernelspec"].update(name="rl-course"), "frozenlake")
    old.run("qcourse", "upgrade")
    for step in "source", "release":
        kernel = read(old.root / step / "frozenlake/frozenlake.ipynb")["metadata"]["kernelspec"]
        assert kernel["name"] == "rl-course"


@pytest.mark.parametrize("reworded", [["source"], ["source", "release"], ["release"]])
def test_a_question_that_the_instructor_reworded_is_no_prose_of_the_students(old, reworded):
    paths = {
        step: old.root / step / "frozenlake/frozenlake.ipynb" for step in ("source", "release")
    }
    handed_out = {"before": read(paths["release"])}
    for step in reworded:
        cells = (notebook := read(paths[step]))["cells"]
        for cell in cells[cells.index(by_id(notebook, "question1")) - 1], by_id(notebook, "title"):
            cell["source"] = "Say in your own words why the safe move looks so odd."
        paths[step].write_bytes(saved(notebook))
    handed_out["after"] = read(paths["release"])
    old.run("qcourse", "upgrade")
    old.download({f"{name}.ipynb": one for name, one in handed_out.items()}, name="frozenlake")
    for name in handed_out:
        assert "Other text that you wrote" not in old.feedback(name)
        assert old.grades()[name]["waiting_for_hand_marks"] == ""


@pytest.mark.parametrize("is_edited", [False, True])
def test_format_2_gets_the_current_lessons_unless_it_has_edited_them(desk, is_edited):
    shutil.rmtree(desk.root)
    with tarfile.open(ROOT / "tests/stored/course-2.tar.xz") as stored:
        stored.extractall(desk.root, filter="data")
    (desk.root / "lessons/mine.py").write_text("MINE = 1")
    with (common := desk.root / "lessons/common.py").open("a") as file:
        file.write("EDITED = True\n" * is_edited)
    assert ("lessons/ are your own" in desk.run("qcourse", "upgrade")) == is_edited
    assert (common.read_bytes() == (ROOT / "lessons/common.py").read_bytes()) != is_edited
    assert (desk.root / "release/ownlake/ownlake.ipynb").exists() != is_edited
    assert (desk.root / "lessons/mine.py").exists()
    assert "up to date" in desk.run("qcourse", "upgrade")
