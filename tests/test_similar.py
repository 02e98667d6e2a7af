"""Copies are named with their evidence, and only a person acts on it."""

import csv
import json
import random
import re

from hypothesis import given
from hypothesis import strategies as st

from qcourse.similarity import fingerprints
from qcourse.similarity.pairs import similar_pairs
from tests.notebooks import (
    SCRIPT,
    answer_question,
    answers,
    blank,
    by_id,
    cell,
    load,
    rewrite,
    solved,
)

STYLES = {}
for known in answers():
    if known.assignment == "qtable" and not known.mistake:
        STYLES.setdefault(known.function, []).append(known.body)
ODD = {
    "discounted_return": "total = 0  # remeber to discount evry reward acording to its step\nfor k in range(len(rewards)):\n    total = total + rewards[k] * pow(gamma, k + 1)\nreturn total",
    "greedy_policy": "chosen = []\nfor row in Q:\n    chosen = chosen + [sorted(range(len(row)), key=lambda a: -row[a])[0]]\nreturn chosen",
    "table_bytes": "size = 8 * n_actions\nwhile n_sensors > 0:\n    size, n_sensors = size * levels, n_sensors - 1\nreturn size",
}  # fmt: skip
ESSAY = f"My noisy estimates are sometimes too high and sometimes too low, and taking the largest of several picks out whichever happened to be lucky, so errors pile upwards. {SCRIPT}"


def honest(seed, **bodies):
    rng = random.Random(seed)
    return solved("qtable", **{name: rng.choice(own) for name, own in STYLES.items()} | bodies)


def only(bodies):
    notebook = blank("qtable")
    for name, body in bodies.items():
        rewrite(notebook, name, body)
    return notebook


def pairs(desk):
    with (desk.root / "reports/qtable/similar.csv").open(encoding="utf-8-sig") as sheet:
        return {(row["student"], row["other"]): row["evidence"] for row in csv.DictReader(sheet)}


def test_each_kind_of_copy_is_named_and_no_mark_changes(desk):
    renamed = {
        name: re.sub(r"\b(total|chosen|size)\b", r"my_\1", body) for name, body in ODD.items()
    }
    model = by_id(load("source", "qtable"), "question1")["source"].split("SOLUTION")[1].split("Rubric")[0]  # fmt: skip
    added = cell("print(1)") | {"id": "9f3a61c2-77b0"}
    work = {
        "ada": only(ODD),
        "bo": only(renamed),
        "cy": answer_question(blank("qtable"), "question1", ESSAY),
        "dee": solved("qtable"),
        "eli": answer_question(blank("qtable"), "question1", model),
        "fay": blank("qtable") | {"cells": [*blank("qtable")["cells"], added]},
        "gus": blank("qtable") | {"cells": [*blank("qtable")["cells"], added]},
        "hal": blank("qtable"),
        "ivy": honest(4),
    }
    desk.receive({"zed/qtable.ipynb": answer_question(blank("qtable"), "question2", "Decay.")}, desk.root / "old")  # fmt: skip
    desk.receive({"yan.ipynb": answer_question(blank("qtable"), "question1", ESSAY), "other.ipynb": blank()}, desk.root / "old")  # fmt: skip
    desk.configure("c.QCourse.earlier_terms = ['old']")
    said = desk.download({f"{name}.ipynb": notebook for name, notebook in work.items()})
    found = pairs(desk)
    assert set(found) == {("ada", "bo"), ("cy", "old/yan.ipynb"), ("dee", "(solution)"), ("eli", "(solution)"), ("fay", "gus")}  # fmt: skip
    for evidence in "greedy_policy, table_bytes: code that is 100% alike", "comments with the same", "the same wrong result", "nobody else comes as close":  # fmt: skip
        assert evidence in found["ada", "bo"]
    assert "traces of one and the same file" in found["fay", "gus"]
    assert "Similar work (5)" in said
    assert desk.scores()["dee"] == "88" and desk.grades("qtable")["dee"]["notes"] == ""

    reports = desk.root / "reports/qtable"
    page = (reports / "similar.html").read_text("utf-8")
    assert "<mark>remeber to discount evry</mark>" in page and "<script>" not in page
    assert "<b>ada</b> and <b>bo</b>" in (reports / "report.html").read_text("utf-8")
    desk.run("qcourse", "mark", "qtable")
    for text in desk.feedback("bo", "qtable"), *(p.read_text("utf-8") for p in reports.glob("marking/*.html")):  # fmt: skip
        assert "% alike" not in text and "(solution)" not in text

    desk.configure("c.QCourse.earlier_terms = ['gone']")
    assert "names gone, which is not a folder" in desk.run("qcourse", "grade", "qtable", fails=True)


def test_the_members_of_a_team_are_no_pair(desk):
    people = [{":name": f"{n} Madeup", ":sid": n, ":email": f"{n}@example.invalid"} for n in ("ada", "bo", "cy")]  # fmt: skip
    about = {
        "submission_1": {":submitters": people[:2], ":created_at": "2027-01-01 10:00:01 Z"},
        "submission_2": {":submitters": people[2:], ":created_at": "2027-01-01 10:00:09 Z"},
    }
    files = {f"{folder}/qtable.ipynb": honest(1, **ODD) for folder in about}
    desk.download(files | {"submission_metadata.yml": json.dumps(about).encode()})
    assert list(pairs(desk)) == [("ada", "cy")]


def test_a_hold_and_a_deduction_survive_a_regrade(desk):
    desk.download({"ada.ipynb": honest(1)})
    sheet = "Student,ID,SIS User ID,SIS Login ID,Section,qtable (7)\nAda Madeup,11,,ada,A,\n"
    assert "ada: 88 of 100, so far" in desk.run("qcourse", "hold", "qtable", "ada")
    assert "--reason" in desk.run("qcourse", "deduct", "qtable", "ada", 8, fails=True)
    desk.run("qcourse", "deduct", "qtable", "ada", 8, "--reason", f"Copied. {SCRIPT}")
    assert "Held by the instructor (1)" in desk.run("qcourse", "grade", "qtable", "--force")
    assert desk.filled(sheet)[1][-1][-1] == ""

    desk.run("qcourse", "hold", "qtable", "ada", "--release")
    assert desk.filled(sheet)[1][-1][-1] == "80"
    assert "deducted 8 marks:</b> Copied. &lt;script" in desk.feedback("ada", "qtable")
    with desk.gradebook() as book:
        submission = book.find_submission("qtable", "ada")
        assert submission.score - submission.late_submission_penalty == 80
    assert "(ada): 88 of 100." in desk.run("qcourse", "deduct", "qtable", "ada", 0)


def test_what_many_write_alike_is_no_evidence():
    def work(bodies):
        return {("code", name): body for name, body in bodies.items()}

    rng = random.Random(0)
    others = [work({name: rng.choice(own) for name, own in STYLES.items()}) for _ in range(60)]
    assert [pair[1:3] for pair in similar_pairs([work(ODD)] * 2 + others, [{}], [])] == [(0, 1)]
    assert not similar_pairs([work(ODD)] * 40 + others, [{}], [])
    assert not similar_pairs([work(ODD)] * 2 + others, [{}], list(ODD.values()))


@given(st.sampled_from([known.body for known in answers()]), st.sampled_from([" ", "   "]), st.text("xyz", min_size=1))  # fmt: skip
def test_names_layout_and_comments_do_not_change_the_fingerprints(code, space, suffix):
    disguised = re.sub(r"(?<![.\w])(Q|state|row|runs|gamma)\b", rf"\1_{suffix}", code)
    disguised = disguised.replace(" ", space).replace("\n", "  # a remark\n\n")
    assert fingerprints.of_code(disguised).keys() == fingerprints.of_code(code).keys()
