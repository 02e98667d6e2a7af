"""Only what students need goes out, and all that goes out is searched."""

import base64
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qcourse.build.audit import Secret, leaks_in_files
from tests.notebooks import PNG, as_script, cell, graded_cell, read, saved, zipped
from tests.ordinary import answer, hidden

SOLUTION = "def rescaled(values): return [value / max(values) for value in values]"
TEST = "from answer_key import WANTED\nassert rescaled([1, 4]) == WANTED"
PICTURE = {"image/png": base64.b64encode(PNG + b"the model answer").decode()}


@pytest.fixture
def own(desk):
    """An assignment with a set-up cell, a data file, and a module that only its test imports."""
    desk.run("qcourse", "new", "own")
    sketch = graded_cell("sketch", "BEGIN SOLUTION\n![](attachment:key.png)\nEND SOLUTION", 1)
    sketch["metadata"]["nbgrader"].update(solution=True, locked=False)
    sketch = {"cell_type": "markdown", "attachments": {"key.png": PICTURE}} | {k: sketch[k] for k in ("id", "metadata", "source")}  # fmt: skip
    cells = [cell("data = open('data.txt').read()") | {"id": "data"}, answer("a", SOLUTION), hidden("t", TEST), sketch]  # fmt: skip
    desk.edit_source(lambda notebook: notebook["cells"].extend(cells), "own")
    desk.source = desk.receive({"data.txt": b"1 4", "answer_key.py": b"WANTED = [0.25, 1]"}, desk.root / "source/own")  # fmt: skip
    return desk


def listing(*files):
    return lambda notebook: notebook["metadata"]["qcourse"].update(files=list(files))


def test_a_side_file_goes_out_only_if_it_is_needed_or_listed(own):
    source = read(own.source / "own.ipynb")
    litter = {"own.py": as_script(source), "own-Copy1.ipynb": source, "Untitled.ipynb": {"cells": [cell(SOLUTION)], "metadata": {}}}  # fmt: skip
    own.receive(
        litter | {"reading.txt": b"Chapter 6", "notes.txt": b"Ask harder ones."}, own.source
    )
    own.edit_source(listing("reading.txt"), "own")
    said = own.run("qcourse", "build", "own")
    assert "nothing leaks" in said
    assert "Left out of the release: Untitled.ipynb, answer_key.py, notes.txt, own-Copy1.ipynb, own.py." in said  # fmt: skip

    released = {path.name: path.read_text("utf-8") for path in (own.root / "release/own").iterdir()}
    assert sorted(released) == ["data.txt", "own.ipynb", "reading.txt"]
    for secret in "own.py", "answer_key", PICTURE["image/png"]:
        assert secret not in released["own.ipynb"]
    with own.gradebook() as book:
        assert book.find_assignment("own").max_score == 3
    work = read(own.root / "release/own/own.ipynb")
    work["cells"].append(cell("def rescaled(values): return [v / 4 for v in values]"))
    own.download({"ada.ipynb": work}, name="own")
    assert own.scores("own") == {"ada": "2"}


def test_a_listed_file_that_holds_a_secret_stops_the_build(own):
    own.receive({"extras.zip": zipped({"deep/key.txt.gz": gzip.compress(SOLUTION.encode())})}, own.source)  # fmt: skip
    own.edit_source(listing("extras.zip"), "own")
    said = own.run("qcourse", "build", "own", fails=True)
    assert "would leak: in its packed extras.zip/deep/key.txt.gz/unpacked, the solution of cell a" in said  # fmt: skip
    assert not (own.root / "release/own").exists()


def test_upgrade_names_what_an_earlier_release_gave_away(desk):
    assert "gives secrets away" not in desk.run("qcourse", "upgrade")
    source = read(desk.root / "source/qtable/qtable.ipynb")
    desk.receive({"qtable.py": as_script(source), "Untitled.ipynb": saved(source)}, desk.root / "release/qtable")  # fmt: skip
    said = desk.run("qcourse", "upgrade")
    assert "release/qtable gives secrets away. Look at what you have handed out" in said
    assert "qtable.py holds" in said and "Untitled.ipynb holds" in said


WRAPPERS = {
    "zip": lambda name, data: (f"{name}.zip", zipped({name: data})),
    "gzip": lambda name, data: (f"{name}.gz", gzip.compress(data)),
}


@settings(max_examples=40)
@given(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([" ", "  ", "\t", "\r\n  "]),
    st.lists(st.sampled_from(sorted(WRAPPERS)), max_size=3),
    st.booleans(),
)
def test_a_solution_is_found_however_it_is_saved(encoding, space, wrappers, is_there):
    text = SOLUTION if is_there else "def rescaled(values): pass"
    name, data = "notes.txt", f"Some notes\n{text.replace(' ', space)}\n".encode(encoding)
    for wrapper in wrappers:
        name, data = WRAPPERS[wrapper](name, data)
    secret = Secret("own", "the solution", [SOLUTION.replace(" ", "")])
    assert bool(list(leaks_in_files("own", {name: data}, [secret], ""))) == is_there
