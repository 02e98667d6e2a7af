"""Read the file that a marking page saves."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from qcourse.errors import CourseError
from qcourse.handmarks.versions import Version

FORMAT = 1
MAX_BYTES = 100 << 20


class Proposal(NamedTuple):
    """A mark for a student's answer, or new points for a rubric's item."""

    cell: str
    about: str  # the student's alias, or the item's wording
    version: Version
    given_for: list[Any] | None = None  # of a mark: a Basis, without the submission


def _text(value: Any) -> str:
    return str.encode(value, errors="replace").decode()


def _points(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _mark(value: Any) -> dict[str, Any] | None:
    return value and {
        "ticks": {_text(text): _points(points) for text, points in value["ticks"].items()},
        "extra": None if value["extra"] is None else _points(value["extra"]),
        "comment": _text(value["comment"]).strip(),
    }


def _proposal(raw: Any, value: Any, given_for: list[Any] | None = None) -> Proposal:
    version = Version(_text(raw["id"]), [*map(_text, raw["replaces"])], _text(raw["marker"]), value)
    return Proposal(_text(raw["cell"]), _text(raw["about"]), version, given_for)


def read_proposals(path: Path, assignment: str) -> tuple[list[Proposal], list[Proposal]]:
    """Its marks, and its changes to the rubrics."""
    advice = "Give the .json file that a marking page's Save button makes. No mark changed."
    if path.stat().st_size > MAX_BYTES:
        raise CourseError(f"{path} is larger than {MAX_BYTES >> 20} MB. {advice}")
    try:
        saved = json.loads(path.read_bytes())
        if saved["qcourse_marks"] > FORMAT:
            raise CourseError(f"{path} is from a newer qcourse. Upgrade this one.")
        if saved["assignment"] != assignment:
            raise CourseError(
                f"{path} holds marks for {saved['assignment']}, not {assignment}. No mark changed."
            )
        return (
            [
                _proposal(raw, _mark(raw["value"] or None), [*raw["given_for"]])
                for raw in saved["marks"]
            ],
            [_proposal(raw, _points(raw["value"])) for raw in saved["items"]],
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise CourseError(f"{path} is not a file of marks, or is damaged. {advice}") from None
