"""Decide which of the files beside a source notebook go out, and which stay with the grader.

A file is needed if the notebook opens it when it runs, or names it. Nothing else goes anywhere,
unless the author lists it.
"""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from qcourse import source
from qcourse.grading.model import Master

HOW_TO_HAND_OUT = (
    "name it in the notebook's text, or list it under `files` in the notebook's qcourse metadata."
)
Opened = list[
    tuple[str, dict[str, bool]]
]  # each cell that ran, and its files: True if it emptied them


def _is_in(word: str, text: str) -> bool:
    return bool(word) and bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-]|\.\w)", text))


def named_in(text: str, files: Iterable[str]) -> set[str]:
    """The files whose path stands in the text, or whose name does if no path of that name does."""
    text, names = unquote(text), {file: PurePosixPath(file).name for file in files}
    by_path = {file for file in names if _is_in(file, text)}
    taken = {names[file] for file in by_path}
    return by_path | {
        file for file, name in names.items() if name not in taken and _is_in(name, text)
    }


def _is_hinted_at(file: str, text: str) -> bool:
    """Whether a student is told of it: by its module's name, its folder, or a numbered series."""
    path = PurePosixPath(file)
    words = path.stem.rstrip("0123456789_-"), path.parent.name
    patterns = re.findall(r"\*\.\w+", text)
    is_named = any(
        word and re.search(rf"(?<![a-zA-Z]){re.escape(word)}(?![a-zA-Z])", text) for word in words
    )
    return is_named or any(fnmatch.fnmatch(file, pattern) for pattern in patterns)


def sort_side_files(master: Master, solved: Opened, with_hidden_tests: Opened) -> Master:
    """Fills in the trial's lists of files, from a run without the hidden tests and one with them.

    What the notebook writes before it reads it is an answer, left there by the author's own run.
    """
    first_uses = {
        file: empties for _, own in reversed(with_hidden_tests) for file, empties in own.items()
    }
    files = {file: data for file, data in master.files.items() if not first_uses.get(file)}
    handout = "\n".join(cell["source"] for cell in master.notebook["cells"])
    given_cells = {cell["source"] for cell in source.code_cells(master.notebook)}
    opened = {file for _, own in solved for file in own if file in files}
    only_by_tests = first_uses.keys() - opened

    listed = master.settings.get("files", [])
    handed_out = {
        f
        for f in files
        for one in listed
        if fnmatch.fnmatch(f, one) or f.startswith(f"{one.rstrip('/')}/")
    }
    handed_out |= {
        file for cell, own in solved if cell in given_cells for file in own if file in files
    }
    handed_out |= named_in(handout, files) - only_by_tests
    for _ in range(3):  # a module that goes out may need another file
        modules = (
            files[file].decode(errors="replace") for file in handed_out if file.endswith(".py")
        )
        told = "\n".join([handout, *modules])
        handed_out |= {file for file in opened if _is_hinted_at(file, told)}

    for_solution = (opened | named_in("\n".join(master.solution), files)) - handed_out
    for_tests = first_uses.keys() & files | named_in(
        "\n".join(t.source for t in master.tests), files
    )
    compared = "\n".join(test.source for test in master.tests if not test.needs_kernel)
    inputs = {file for file in named_in(compared, files) if not _is_read_by_test(file, compared)}
    trial = replace(
        master.trial,
        handed_out=tuple(sorted(handed_out)),
        for_answers=tuple(sorted(handed_out | inputs)),
        for_solution=tuple(sorted(for_solution)),
        for_tests=tuple(sorted(handed_out | for_solution | for_tests)),
    )
    return replace(master, files=files, trial=trial)


def _is_read_by_test(file: str, code: str) -> bool:
    """Otherwise its name is an input, and the student's function must be able to read it."""
    return bool(
        re.search(rf"""(?:open|load\w*|read\w*|Path|txt)\(\s*["']{re.escape(file)}""", code)
    )
