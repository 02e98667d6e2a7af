"""Made-up submissions, for the tests and the benchmarks."""

import copy
import functools
import io
import json
import re
import textwrap
import tomllib
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
ASSIGNMENTS = ["qtable", "frozenlake", "extensions"]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(1)>"
TORCH = ["make_network", "dqn_loss"]


class Answer(NamedTuple):
    assignment: str
    function: str
    mistake: str | None
    body: str


@functools.cache
def answers():
    found = []
    for name in ASSIGNMENTS:
        text = (ROOT / "tests" / "answers" / f"{name}.toml").read_text("utf-8")
        for function, kinds in tomllib.loads(text).items():
            found += [Answer(name, function, None, body) for body in kinds["right"]]
            for title, body in kinds["wrong"].items():
                found.append(Answer(name, function, title.split(" / ")[0], body))
    return found


def load(step, name):
    return read(ROOT / step / name / f"{name}.ipynb")


def read(path):
    notebook = json.loads(path.read_bytes())
    for one in notebook["cells"]:
        one["source"] = "".join(one["source"])
    return notebook


def blank(name="frozenlake"):
    return load("release", name)


def typed_in(release, source):
    notebook = copy.deepcopy(release)
    for one in notebook["cells"]:
        if one["cell_type"] == "code" and one["metadata"].get("nbgrader", {}).get("solution"):
            answer = by_id(source, one["id"])["source"]
            one["source"] = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", answer)
    return notebook


def solved(name="frozenlake", **bodies):
    """The release with the instructor's code typed in, and these functions' bodies instead."""
    notebook = typed_in(blank(name), load("source", name))
    for function, body in bodies.items():
        rewrite(notebook, function, body)
    return notebook


def cell_of(notebook, function):
    found = (c for c in notebook["cells"] if re.search(rf"(?m)^def {function}\(", c["source"]))
    return next(found)


def rewrite(notebook, function, body):
    home, code = cell_of(notebook, function), textwrap.indent(textwrap.dedent(body).strip(), "    ")
    pattern = rf"(?m)^(def {function}\(.*\n)(?:(?: .*)?(?:\n|$))*"
    home["source"] = re.sub(pattern, lambda m: f"{m[1]}{code}\n\n\n", home["source"]).rstrip()
    return notebook


def by_id(notebook, cell_id):
    return next(one for one in notebook["cells"] if one.get("id") == cell_id)


def replacing(cell_id, old, new):
    """An edit of a notebook."""

    def change(notebook):
        assert old in by_id(notebook, cell_id)["source"]
        by_id(notebook, cell_id)["source"] = by_id(notebook, cell_id)["source"].replace(old, new)

    return change


def cell(source, kind="code"):
    made = {"cell_type": kind, "metadata": {}, "source": textwrap.dedent(source).strip("\n")}
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def graded_cell(name, source, points=None):
    """An answer, or with points, a test."""
    role = {"grade_id": name, "schema_version": 3, "task": False, "solution": not points}
    role |= {"grade": bool(points), "locked": bool(points)} | ({"points": points} if points else {})
    return cell(source) | {"id": name, "metadata": {"nbgrader": role}}


def insert(notebook, after, *cells):
    """Adds cells after the one with this id."""
    index = notebook["cells"].index(by_id(notebook, after)) + 1
    notebook["cells"][index:index] = cells
    return notebook


def answer_question(notebook, question, text):
    home = by_id(notebook, question)
    home["source"] = home["source"].replace("YOUR ANSWER HERE", text)
    return notebook


def stripped(notebook):
    """Without any metadata or cell id."""
    notebook.update(metadata={}, nbformat_minor=2)
    for one in notebook["cells"]:
        one["metadata"] = {}
        one.pop("id", None)
    return notebook


def as_colab_saves(notebook):
    widgets = {"application/vnd.jupyter.widget-state+json": {"abc": {"model_name": "HBoxModel"}}}
    notebook["metadata"] |= {"colab": {"provenance": []}, "widgets": widgets}
    notebook["nbformat_minor"] = 0
    for number, one in enumerate(notebook["cells"]):
        one["metadata"] |= {"id": one.pop("id", f"new{number}"), "outputId": f"out{number}"}
    notebook["cells"].insert(0, cell('<a href="x"><img alt="Open In Colab"/></a>', "markdown"))
    return notebook


def saved(notebook):
    cells = [one | {"source": one["source"].splitlines(True)} for one in notebook["cells"]]
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False).encode()


def as_script(notebook):
    return "\n\n".join(
        one["source"] if one["cell_type"] == "code" else textwrap.indent(one["source"], "# ")
        for one in notebook["cells"]
    ).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def hostile():
    notebook = solved(decay_epsilon=f"raise ValueError({SCRIPT!r})", q_change=f"return {SCRIPT!r}")
    answer_question(notebook, "question1", f"</pre>{SCRIPT}[x](javascript:alert(1))")
    shown = cell(f"# {SCRIPT}\nx = 1")
    data = {
        "text/html": SCRIPT,
        "image/svg+xml": f"<svg>{SCRIPT}</svg>",
        "image/png": f'">{SCRIPT}',
    }
    shown["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": data}]
    return insert(notebook, "title", cell(SCRIPT, "markdown"), shown)
