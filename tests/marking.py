"""A made-up class with written answers, graded once, and what tests do with its pages and files."""

import base64
import copy
import io
import json
import shutil
import uuid

import pytest
from bs4 import BeautifulSoup
from PIL import Image, ImageDraw

from qcourse.grading import workers
from tests.conftest import QuickInstructor
from tests.notebooks import SCRIPT, answer_question, blank, by_id, cell, insert, solved

LUCKY = "The maximum picks the lucky estimate, so it is too high."
FORMULA = (
    "Noise makes $\\mathbb{E}[\\max_a Q(s,a)] \\ge \\max_a \\mathbb{E}[Q(s,a)] = 0$, so the "
    "**maximum is too high**. Earlier states learn from it:\n\n"
    "$$Q(s,a) \\leftarrow Q(s,a) + \\alpha \\left[r + \\gamma \\max_{a'} Q(s',a') - Q(s,a)\\right]$$\n\n"
    "![image.png](attachment:image.png)\n\nIn my sketch, `np.max` takes the tallest bar: "
    "$\\boxed{q} \\ne \\cancel{z}$."
)
ITEMS = [
    "the maximum being too high on average",
    "why (it selects lucky errors)",
    "the spread through the targets",
]
SHEET = "Student,ID,qtable (7)\nPoints Possible,,100\n" + "".join(
    f"S,{n},\n" for n in range(11, 17)
)


def sketch(colour="#0173b2"):
    image = Image.new("RGB", (360, 130), "white")
    (pen := ImageDraw.Draw(image)).line([(10, 75), (350, 75)], "black")
    for at, height in enumerate([25, -35, 60, -15]):
        pen.rectangle(
            [40 + 80 * at, min(75, 75 - height), 85 + 80 * at, max(75, 75 - height)], colour
        )
    image.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def work(first, second="α must shrink, but slowly.", picture=None, **bodies):
    notebook = answer_question(solved("qtable", **bodies), "question1", first)
    if picture:
        encoded = base64.b64encode(picture).decode()
        by_id(notebook, "question1")["attachments"] = {"image.png": {"image/png": encoded}}
    return answer_question(notebook, "question2", second)


def with_results(notebook, table, colour="#029e73", at="trained"):
    """As if this cell had printed a table and drawn a figure."""
    drawn = {"image/png": base64.b64encode(sketch(colour)).decode(), "text/plain": "<Figure>"}
    by_id(notebook, at)["outputs"] = [
        {"output_type": "stream", "name": "stderr", "text": "a warning"},
        {"output_type": "stream", "name": "stdout", "text": table},
        {"output_type": "display_data", "metadata": {}, "data": drawn},
    ]
    return notebook


def download():
    signed = with_results(work(FORMULA, picture=sketch()), "state  value\n    4   0.51")
    insert(signed, "title", cell("Handed in by Ada Madeup", "markdown"))
    return {
        "madeupada_11_901_f.ipynb": signed,
        "madeupbo_12_902_f.ipynb": work(LUCKY),
        "madeupcy_13_903_f.ipynb": work(LUCKY.replace(" ", "  ")),
        "madeupdee_14_904_f.ipynb": work(f"</script>{SCRIPT}[x](javascript:alert(1))", "No idea."),
        "madeupeli_15_905_f.ipynb": work("It stays 0.", "YOUR ANSWER HERE", table_bytes="import colab_only\nreturn 0"),
        "madeupfay_16_906_f.ipynb": blank("qtable"),
    }  # fmt: skip


_graded = []


@pytest.fixture
def graded(tmp_path_factory, tmp_path, monkeypatch):
    """An instructor with a copy of that class."""
    monkeypatch.setattr(workers, "FEWEST_FOR_A_POOL", 99)
    if not _graded:
        (first := QuickInstructor(tmp_path_factory.mktemp("graded"))).download(download())
        _graded.append(first)
    own = copy.copy(_graded[0])
    own.root, own.inbox = tmp_path / "course", tmp_path / "inbox"
    shutil.copytree(_graded[0].root, own.root)
    return own


def page_path(desk, marker=1, name="qtable"):
    return desk.root / f"reports/{name}/marking/marker-{marker}.html"


def data_of(desk, marker=1, name="qtable"):
    text = page_path(desk, marker, name).read_text("utf-8")
    return json.loads(BeautifulSoup(text, "html.parser").find(id="page").string)


def feedback(desk, student):
    return BeautifulSoup(desk.feedback(student, "qtable"), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


def take(desk, *files, fails=False):
    options = [part for file in files for part in ("--marks", file)]
    return desk.run("qcourse", "report", "qtable", *options, fails=fails)


def texts_of(page, answer, kind="texts"):
    return "".join(page["texts"][number] for number in answer[kind])


def version(subject, value, marker="Max", after=None):
    """As a page saves it. `subject` is one of the page's, with its cell."""
    known = {key: subject[key] for key in ("cell", "about", "given_for")}
    replaces = subject["seen"] + ([after["id"], *after["replaces"]] if after else [])
    return known | {"id": uuid.uuid4().hex, "replaces": replaces, "marker": marker, "value": value}


def saved_file(desk, *versions, name="qtable"):
    items = [one for one in versions if isinstance(one["value"], int | float)]
    marks = [one for one in versions if one not in items]
    path = desk.root.with_name(f"{uuid.uuid4().hex}.json")
    about = {"qcourse_marks": 2, "assignment": name, "course": data_of(desk, name=name)["course"]}
    path.write_text(json.dumps(about | {"marks": marks, "items": items}))
    return path
