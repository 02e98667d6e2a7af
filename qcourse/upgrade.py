"""Bring a course that an earlier release made up to date."""

import ast
import hashlib
import json
import re
import shutil
import time
from pathlib import Path

import msgspec
import nbformat

from qcourse import pipeline, scaffold, source
from qcourse.build import handed_out
from qcourse.build.master import load_master
from qcourse.build.sources import is_format_1, sources
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.records.attempts import FORMAT, PLAIN, Attempt, AttemptList, digest, files_in, stamp_in
from qcourse.scaffold import TEMPLATE
from qcourse.source import JSON, read_source

COPY = "before-upgrade"
# The `fingerprint` of each source notebook of 0.1.0.
SHIPPED = {"39fdc1fd332a5d57", "3c1bc65fe58d7810", "e312d8b20b00e98a"}
SHIPPED |= {"f857d8cbe50870d2", "d365b94ba07daa4f", "9fed35586c17aef0"}  # and of 0.2.0
SHIPPED_LESSONS = "82070e11858f63ab"  # the `_lessons_digest` of 0.2.0
NEW_SINCE = "ownlake"  # which comes with the lessons that replace those
UP_TO_DATE = "This course is up to date."
OWN_LESSONS = (
    f"{UP_TO_DATE} Its lessons/ are your own, so they were left. For the current ones, and the "
    f"assignment {NEW_SINCE}, make a new course with `qcourse init`."
)
# Any other metadata of a notebook, such as its kernel, is the instructor's, and is carried over.
NOT_OWN = "qcourse", "language_info", "widgets"
MARKS_IMPORT = re.compile(
    r"(?m)^( *)from qcourse\.marking import (?:Marks, cases|cases, Marks|(cases))$"
)


def fingerprint(notebook: JSON) -> str:
    """The same after a notebook was only opened, run and saved."""
    cells = [
        (cell["source"].strip(), {key: value for key, value in source.role(cell).items() if value})
        for cell in notebook["cells"]
        if cell["source"].strip()
    ]
    content = json.dumps([cells, notebook["metadata"]["qcourse"]], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _is_as_shipped(notebook: JSON) -> bool:
    has_extras = any(c.get("attachments") or c["metadata"].get("tags") for c in notebook["cells"])
    return fingerprint(notebook) in SHIPPED and not has_extras  # which the fingerprint does not see


def _lessons_digest(folder: Path) -> str:
    """Of those files in `lessons/` that qcourse ships too. An instructor's own do not count."""
    own = (folder / path.relative_to(TEMPLATE) for path in sorted(TEMPLATE.glob("lessons/**/*.py")))
    texts = [path.read_bytes().splitlines() for path in own if path.exists()]
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def _save_copy(course: Course) -> Path:
    """An upgrade that was interrupted has made its copy already."""
    numbered = (course.root / f"{COPY}{f'-{n}' * (n > 1)}" for n in range(1, 1000))
    copy = next(p for p in numbered if not p.exists() or (p / ".unfinished").exists())
    if not copy.exists():
        shutil.rmtree(partial := course.root / f".{COPY}", ignore_errors=True)
        partial.mkdir(0o700)
        steps = "source", "release", "submitted", "autograded", "feedback"
        names = [getattr(course.directory, f"{step}_directory") for step in steps]
        for path in (
            course.root / name for name in [*names, "reports", "gradebook.db", *scaffold.PARTS[2:]]
        ):
            if path.is_dir():
                shutil.copytree(path, partial / path.name, symlinks=True)
            elif path.exists():
                shutil.copy2(path, partial)
        (partial / ".unfinished").touch()
        partial.rename(copy)
    return copy


def _migrate_set_up(cell: JSON) -> list[str]:
    """Returns the functions that the cell listed."""
    lines, listed = cell["source"].split("\n"), []
    for node in reversed(source.statements(cell)):
        text, new = ast.unparse(node), []
        if "stored_checks(" in text:
            listed = re.findall(r"'(\w+)'", text)
        elif re.match(r"from qcourse\.(catalogue|kit\.checks) import", text):
            new = [scaffold.SET_UP] * ("Checks" in text)
        elif not re.search(r"= \(?checks\.self_check|= checks\.(ready|show_progress)$", text):
            continue
        lines[node.lineno - 1 : node.end_lineno] = new
    lines.sort(key=lambda line: not line.startswith(("#@title", scaffold.SET_UP)))
    cell["source"] = "\n".join(lines).rstrip()
    if not source.is_set_up(cell):
        cell["id"] = source.SET_UP_ID
    return listed


def _migrate(notebook: JSON, name: str, shipped: dict[str, JSON], assignments: list[str]) -> None:
    """Points the notebook at the course's copy of what it took from the package."""
    homes = {test.function: lesson for lesson, own in shipped.items() for test in source.tests(own)}
    listed = []
    for cell in source.code_cells(notebook):
        if "stored_checks(" in cell["source"] or "from qcourse.kit.checks" in cell["source"]:
            listed += _migrate_set_up(cell)
        text = re.sub(r"\bqcourse\.kit\.(?=\w+ import)", "lessons.helpers.", cell["source"])
        text = MARKS_IMPORT.sub(
            r"\1from qcourse.marking import Marks\n\1from lessons import inputs as cases", text
        )
        made = re.search(r"""(?m)^( *)(\w+ = Marks\(\s*["'](\w+)["'].*)\)$""", text)
        if made and made[3] in homes and ".agrees(" in text:
            indent, options = made[1], made[3].upper()
            imports = f"{indent}from lessons.{homes[made[3]]} import {options}\n"
            text = text.replace(made[0], f"{imports}{indent}{made[2]}, **{options})")
        cell["source"] = text
    settings, tested = notebook["metadata"]["qcourse"], {t.function for t in source.tests(notebook)}
    lenders = {homes.get(function) for function in listed if function not in tested}
    if borrowed := [other for other in assignments if other in lenders and other != name]:
        settings["checks_from"] = borrowed
    for own in shipped.values():
        for library, functions in own["metadata"]["qcourse"].get("optional", {}).items():
            if needing := [function for function in functions if function in tested]:
                settings.setdefault("optional", {})[library] = needing


def _write(path: Path, notebook: JSON) -> None:
    text = nbformat.v4.writes_json(nbformat.from_dict(notebook))
    write_whole(path, f"{text}\n".encode())


def _add_term_tiers(course: Course) -> None:
    path = course.root / "nbgrader_config.py"
    if b"term_tiers" not in (own := path.read_bytes()):
        setting = (TEMPLATE / path.name).read_bytes().rpartition(b"\n\n")[2]
        write_whole(path, own + b"\n\n" + setting)


def _migrate_receipt(path: Path, receipt: JSON) -> None:
    """0.1.0 had a receipt for the attempt that counts, and only the files of earlier ones."""
    name = path.stem.removeprefix(".")
    earlier = [
        Attempt(
            PLAIN,
            time=stamp_in(folder),
            order=None,
            content=digest(files_in(folder)),
            folder=folder.name,
            loaded=int(when[1]) / 1e9,
        )
        for folder in sorted(path.parent.glob(".earlier/*"))
        if (when := re.fullmatch(rf"{re.escape(name)}-(\d+)", folder.name))
    ]
    last = Attempt(
        receipt["system"],
        time="" if receipt["system"] in ("Canvas", "Moodle") else stamp_in(path.with_name(name)),
        folder=f"{name}-{time.time_ns()}",
        **{key: receipt[key] for key in ("name", "lms_id", "late", "order", "refused")},
    )
    write_whole(
        path, msgspec.json.encode(AttemptList(FORMAT, [*earlier, last], len(earlier), len(earlier)))
    )


def _migrate_records(course: Course, name: str) -> None:
    """Work and hand marks that 0.1.0 stored. 0.2.0 left those that it never came to read."""
    for student in course.students():
        path = course.folder("submitted", student, name).with_name(f".{name}.json")
        if path.exists() and "format" not in (receipt := json.loads(path.read_bytes())):
            _migrate_receipt(path, receipt)
    master = load_master(course, name)
    if (graded := course.students(name, "autograded")) and not master.is_adopted:
        with pipeline.recording(course, master) as book:
            for store in map(book.store, graded):
                # A hand mark was for the stored result, unless it was flagged or this file is left.
                if (result := store.result()) and not (store.autograded / ".resubmitted").exists():
                    book.vouch_for(store.student, result.submission, but_for_flagged=True)


def upgrade(course: Course) -> list[str]:
    """Returns what to tell the instructor."""
    said = _migrate_sources(course)
    for name in dict.fromkeys(name for name, _ in sources(course)):
        try:
            _migrate_records(course, name)
        except CourseError as error:
            said.append(f"This needs your attention, and then `qcourse upgrade` again. {error}")
    return said


def _migrate_sources(course: Course) -> list[str]:
    as_it_was = next((p.parent for p in course.root.glob(f"{COPY}*/.unfinished")), course.root)
    has_old_lessons = _lessons_digest(as_it_was) == SHIPPED_LESSONS
    old = {
        name: notebook
        for (name, _), notebook in sources(course).items()
        if is_format_1(notebook) or (has_old_lessons and _is_as_shipped(notebook))
    }
    if not (old or has_old_lessons):
        return [UP_TO_DATE if (course.root / f"lessons/{NEW_SINCE}.py").exists() else OWN_LESSONS]
    shipped = {path.stem: read_source(path) for path in TEMPLATE.glob("source/*/*.ipynb")}
    copy = _save_copy(course)
    for path in TEMPLATE.glob("lessons/**/*.py") if has_old_lessons else ():
        write_whole(course.root / path.relative_to(TEMPLATE), path.read_bytes())
    for part in "lessons", handed_out.FOLDER, f"source/{NEW_SINCE}", f"release/{NEW_SINCE}":
        scaffold.copy_part(part, course.root)
    _add_term_tiers(course)
    said = [f"A copy of the course as it was is in {copy.name}/."]
    said.append(f"lessons/ is the current one, and {NEW_SINCE} is a new assignment.")
    for name, notebook in old.items():
        packaged = TEMPLATE / "release" / name / f"{name}.ipynb"
        if name in shipped and _is_as_shipped(notebook):
            release = read_source(packaged)
            handed_out.remember(course, name, name, release)
            own = {key: value for key, value in notebook["metadata"].items() if key not in NOT_OWN}
            for step, new in ("release", release), ("source", shipped[name]):
                _write(course.notebook(step, name), new | {"metadata": new["metadata"] | own})
            said.append(f"{name}: you had not edited it, so it is now the current lesson.")
            continue
        # Students may hold a lesson as it was shipped, from before the instructor reworded it.
        handed_out.remember(course, name, name, {"cells": []}, packaged)
        try:
            _migrate(notebook, name, shipped, course.assignments())
            _write(course.notebook("source", name), notebook)
        except CourseError as error:
            raise CourseError(f"In source/{name}: {error} Mend it, and upgrade again.") from None
        whose = "you edited this lesson, so its content was left" if name in shipped else "your own"
        said.append(f"{name}: {whose}. Only its imports and set-up changed.")
    (copy / ".unfinished").unlink()
    return [*said, "Run `qcourse grade ASSIGNMENT` for each that has marks. Hand marks stay."]
