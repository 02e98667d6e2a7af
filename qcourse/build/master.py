"""Read an assignment's source notebooks into the grader's Master."""

import contextlib
from pathlib import Path
from typing import Any

from nbgrader import utils

from qcourse import source
from qcourse.build import set_up
from qcourse.build.handed_out import earlier_wording
from qcourse.build.modules import lessons_for
from qcourse.build.sources import (
    handout_of,
    notebooks_of,
    read_filled_in,
    refuse_old,
    sources,
)
from qcourse.course import Course
from qcourse.errors import CourseError, naming
from qcourse.grading.model import Master, Question, assignment_of
from qcourse.lexing import defined_in, telling_lines
from qcourse.names import parsed
from qcourse.source import JSON


def _names(value: Any) -> list[str] | None:
    return value if isinstance(value, list) and all(type(v) is str for v in value) else None


def _without_dropped(settings: JSON, dropped: set[str]) -> None:
    """A tier or an optional library may still name an exercise that an earlier release had."""
    with contextlib.suppress(AttributeError, TypeError):  # which `_check_settings` explains
        needs = (tier.get("needs", []) for tier in settings.get("tiers", []))
        for names in [*needs, *settings.get("optional", {}).values()]:
            names[:] = [name for name in names if name not in dropped]


def _check_settings(settings: JSON, graded: set[str], assignments: set[str]) -> None:
    optional = settings.get("optional", {})
    lists = [("hand_in", None), ("files", None), ("checks_from", assignments)]
    named = [(f"`{key}`", settings.get(key, []), known) for key, known in lists]
    for library, names in optional.items() if isinstance(optional, dict) else [("", None)]:
        named.append((f"`optional` {library}", names, graded))
    tiers = settings.get("tiers", [])
    for tier in tiers if isinstance(tiers, list) else [None]:
        if not isinstance(tier, dict) or not isinstance(tier.get("name"), str):
            raise CourseError("`tiers` must be a list, and each tier needs a `name`.")
        is_band = type(tier.get("score")) in (int, float) and 0 <= tier["score"] <= 100
        if not (is_band or ("needs" in tier and "score" not in tier)):
            raise CourseError(
                f"The tier {tier['name']!r} must have `needs`, a list of exercises, or `score`, "
                "a percentage."
            )
        named.append((f"The tier {tier['name']!r}", tier.get("needs", []), graded))
    for what, value, known in named:
        if (names := _names(value)) is None:
            raise CourseError(f"{what} must hold a list of names.")
        if known is not None and (unknown := [name for name in names if name not in known]):
            raise CourseError(f"{what} names {unknown[0]}, which is not one of {sorted(known)}.")


def _side_files(course: Course, name: str, notebooks: dict[str, JSON]) -> dict[str, bytes]:
    """What lies beside the notebooks, apart from what students hand in and stray notebooks."""
    folder, most = course.folder("source", ".", name), course.settings.scratch_mb << 18
    settings = [notebook["metadata"].get("qcourse", {}) for notebook in notebooks.values()]
    cells = [cell["source"] for notebook in notebooks.values() for cell in notebook["cells"]]
    text = "\n".join([*cells, *(file for own in settings for file in own.get("files", []))])
    skipped = [f"{title}.ipynb" for title in notebooks]
    skipped += [file for own in settings for file in own.get("hand_in", [])]
    paths = {}
    for path in map(
        Path, sorted(utils.find_all_files(str(folder), [*course.directory.ignore, ".*"]))
    ):
        file = path.relative_to(folder).as_posix()
        if file not in skipped and (path.suffix != ".ipynb" or path.name in text):
            paths[file] = path
    if sum(path.stat().st_size for path in paths.values()) > most:
        raise CourseError(
            f"The files in source/{name} take more than {most >> 20} MB, a quarter of "
            "c.QCourse.scratch_mb. Raise that, or move away those that no student needs."
        )
    return {file: path.read_bytes() for file, path in paths.items()}


def load_master(course: Course, name: str) -> Master:
    if name not in (known := course.assignments()):
        raise CourseError(f"There is no assignment {name!r}. This course has: {', '.join(known)}.")
    titles = list(notebooks_of(course, name))
    if not (titles or course.notebook("source", name).exists()):
        raise CourseError(f"{name} is an ordinary nbgrader assignment. Run `qcourse adopt {name}`.")
    refuse_old(everything := sources(course))
    notebooks = {title: read_filled_in(course, name, title) for title in titles or [name]}
    members, files = [], _side_files(course, name, notebooks)
    for title, notebook in notebooks.items():
        others = {place: other for place, other in everything.items() if place != (name, title)}
        with naming(name, title):
            members.append(_master(course, (name, title), notebook, files, others))
    return assignment_of(members)


def _master(
    course: Course,
    place: tuple[str, str],
    notebook: JSON,
    files: dict[str, bytes],
    others: dict[tuple[str, str], JSON],
) -> Master:
    (name, title), tests, exercises = place, source.tests(notebook), source.definitions(notebook)
    exercises |= {
        t.function: source.Definition(source.CELL) for t in tests if t.function not in exercises
    }
    parts = set_up.SetUp(*[""] * 4)
    for cell in filter(source.is_set_up, notebook["cells"]):
        parts = set_up.split(cell)
        cell["source"] = parts.rest
    blank = handout_of(course, notebook)
    settings, earlier = (
        blank["metadata"].get("qcourse", {}),
        earlier_wording(course, name, title, blank),
    )
    once = defined_in("\n".join(text for texts in earlier.values() for text in texts))
    _without_dropped(settings, set(once) - set(exercises))
    _check_settings(settings, {test.function for test in tests}, {other for other, _ in others})
    functions = {
        other: [
            f for f, one in source.definitions(own).items() if one.is_code and f not in exercises
        ]
        for (other, _), own in others.items()
        if other != name
    }
    own_lines = telling_lines(cell["source"] for cell in blank["cells"])
    own_lines -= telling_lines(
        cell["source"] for other in others.values() for cell in other["cells"]
    )
    optional = settings.get("optional", {}).items()
    hidden = [
        node
        for cell in filter(source.is_test, notebook["cells"])
        for node in source.statements(cell)
    ]
    return Master(
        name=name,
        title=title,
        notebook=blank,
        earlier=earlier,
        set_up=set_up.released(parts, course.root, {}, {}) if parts.title else "",
        set_up_imports=parts.helpers,
        solution=[c["source"] for c in source.code_cells(notebook) if not source.is_test(c)],
        tests=tests,
        questions=[
            Question(source.name_of(c), source.points_of(c), i, bool(role.get("task")), c["source"])
            for i, c in enumerate(notebook["cells"])
            if (role := source.role(c)).get("task") or (role.get("grade") and role.get("solution"))
        ],
        exercises=exercises,
        others=functions,
        own_lines=tuple(sorted(own_lines)),
        libraries={f: [m for m, names in optional if f in names] for f in exercises},
        lessons=lessons_for([*hidden, parsed(parts.helpers)], course.root),
        warm=[module for module, _ in lessons_for(hidden, course.root).helpers_only().modules],
        files=files,
        policy=course.policy,
        seed=course.settings.seed,
    )
