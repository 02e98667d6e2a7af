"""The files that wait to be uploaded: filled sheets and feedback.zip. None keeps an old mark."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from qcourse.course import whole_file, write_whole
from qcourse.records.scorecard import Scorecard

ZIP = "feedback.zip"
CONTENTS = ".outgoing.json"  # by file, the stamp of each student's card that went into it


def read_notes(path: Path) -> dict[str, Any]:
    """One of the hidden files in which qcourse notes what it has sent out."""
    return json.loads(path.read_bytes()) if path.exists() else {}


@contextlib.contextmanager
def outgoing_file(path: Path, cards: Iterable[Scorecard]) -> Iterator[BinaryIO]:
    """Writes a file that passes on what these cards say."""
    path.unlink(missing_ok=True)  # so that no kill leaves it beside the notes on its successor
    contents = read_notes(path.with_name(CONTENTS)) | {path.name: [c.stamp.decode() for c in cards]}
    write_whole(path.with_name(CONTENTS), json.dumps(contents).encode())
    with whole_file(path) as out:
        yield out


def remove_stale(folder: Path, cards: list[Scorecard]) -> None:
    """Nothing is known of a file that 0.2.0 wrote, so it goes too."""
    contents, stamps = read_notes(folder / CONTENTS), {card.stamp.decode() for card in cards}
    for path in [*folder.glob("*-filled.csv"), *folder.glob(ZIP)]:
        if path.name not in contents or not stamps.issuperset(contents[path.name]):
            path.unlink()
