"""The wording of earlier releases, which is not a student's own when it comes back."""

import json
from pathlib import Path

from qcourse import source
from qcourse.course import Course, write_whole

FOLDER = "handed-out"


def _path(course: Course, name: str, title: str) -> Path:
    return course.root / FOLDER / (f"{name}.json" if title == name else f"{name}/{title}.json")


def earlier_wording(
    course: Course, name: str, title: str, current: source.JSON, *also: Path
) -> dict[str, list[str]]:
    """By cell, the texts that students may have been given and that `current` does not have."""
    path, release = _path(course, name, title), course.notebook("release", name, title)
    texts: dict[str, list[str]] = json.loads(path.read_bytes()) if path.exists() else {}
    for cell in (c for p in (release, *also) if p.exists() for c in source.read_source(p)["cells"]):
        texts.setdefault(cell["id"], []).extend([cell["source"]] * (not source.is_set_up(cell)))
    now = {cell["source"] for cell in current["cells"]}
    found = {
        cell: [text for text in dict.fromkeys(own) if text not in now]
        for cell, own in texts.items()
    }
    return {cell: own for cell, own in found.items() if own}


def remember(course: Course, name: str, title: str, new: source.JSON, *also: Path) -> None:
    """Call this before `new` replaces the release. `also` are other releases that went out."""
    path = _path(course, name, title)
    if (texts := earlier_wording(course, name, title, new, *also)) or path.exists():
        write_whole(path, json.dumps(texts, indent=1, ensure_ascii=False).encode())
