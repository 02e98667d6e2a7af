"""Make a notebook self-sufficient: copy helpers, self-checks and data into its set-up cell."""

import ast
import base64
import re
import textwrap
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from qcourse import source
from qcourse.build.modules import RUNTIME, gather, imported_by, within
from qcourse.errors import CourseError
from qcourse.names import parsed, sets_and_uses
from qcourse.sandbox.lessons import HELPERS, PACKAGE

AUTHORING = "qcourse.authoring"
RELEASED_AS = {RUNTIME: "self_checks", HELPERS: "course_helpers"}
STORED_CHECK = re.compile(r"(?m)^ +'(\w+)': (Check\(.*),$")
MOST_PACKED_BYTES = 1 << 20  # larger data files lie beside the notebook only
TITLE = "#@title Set-up: run this cell first"

CELL = """\
{title}
# The helpers and the self-checks. You need not read this.
def _helpers():
    import base64, pathlib, sys, textwrap, types, zlib
    import numpy as np

    def find(module_name, name=None):
        return getattr(__import__(module_name, fromlist=["_"]), name)

    def module(name, text):
        made = sys.modules[name] = types.ModuleType(name)
        parent, _, leaf = name.rpartition(".")
        made.__package__, made.__path__ = parent, []
        setattr(sys.modules.get(parent, made), leaf, made)
        exec(compile(textwrap.dedent(text), name, "exec"), vars(made))

    def data_file(name, packed):
        if not (path := pathlib.Path(name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(zlib.decompress(base64.b64decode(packed)))

{body}
    return {names}


# The helpers get globals of their own, so that none of your variables can disturb them.
{names} = type(_helpers)(_helpers.__code__, {{"__name__": "__main__", "__builtins__": __builtins__}})()"""  # noqa: E501


class SetUp(NamedTuple):
    """The parts of a source's set-up cell."""

    title: str
    helpers: str  # its imports from the course
    checks: str  # its imports of `self_check` and the like
    rest: str


def split(cell: source.JSON) -> SetUp:
    lines, helpers, checks = cell["source"].split("\n"), list[str](), list[str]()
    for node in reversed(source.statements(cell)):
        ours = [m for m in imported_by(node) if within(m, "qcourse") or within(m, PACKAGE)]
        if not ours:
            continue
        is_check = isinstance(node, ast.ImportFrom) and node.module == AUTHORING
        is_plain = isinstance(node, ast.Import | ast.ImportFrom) and ours[-1][-1] != "*"
        if not is_plain or not (is_check or within(ours[-1], HELPERS)):
            raise CourseError(
                f"The set-up cell can import names from {AUTHORING} and {HELPERS} only, each by "
                f"name and at the margin. Students cannot be given `{ast.unparse(node)[:80]}`."
            )
        (checks if is_check else helpers).insert(0, ast.unparse(node))
        del lines[node.lineno - 1 : node.end_lineno]
    title = lines.pop(0) if lines and lines[0].startswith(("#@title", "# @title")) else TITLE
    return SetUp(title, "\n".join(helpers), "\n".join(checks), "\n".join(lines).strip("\n"))


def _renamed(code: str) -> str:
    for name, released in RELEASED_AS.items():
        code = re.sub(rf"\b{re.escape(name)}\b", released, code)
    return code


def packed(files: dict[str, bytes]) -> dict[str, str]:
    """The data files that the notebook carries: all, or none."""
    found = {name: zlib.compress(data, 9) for name, data in files.items()}
    fits = sum(map(len, found.values())) <= MOST_PACKED_BYTES
    return {name: base64.b64encode(data).decode() for name, data in found.items() if fits}


def released(
    set_up: SetUp,
    root: Path,
    checks: dict[str, str],
    files: dict[str, bytes],
    given: Collection[str] = (),
) -> str:
    """The cell without its `rest`. `checks` has the source of each exercise's Check."""
    stored = "".join(f"    {name!r}: {_renamed(text)},\n" for name, text in checks.items())
    original = {new: old for old, new in RELEASED_AS.items()}
    named = (
        f"{original.get(top, top)}{rest}"
        for top, rest in re.findall(r"find\('(\w+)([\w.]*)'", stored)
    )
    wanted = [f"{RUNTIME}.checks", *imported_by(parsed(set_up.helpers)), *named]
    modules = gather(wanted, root, (RUNTIME, HELPERS))
    body = [f"data_file({name!r}, {text!r})" for name, text in packed(files).items()]
    for name, text in modules.items():
        for other in imported_by(parsed(text)):
            if other.split(".")[0] in (PACKAGE, "qcourse") and _renamed(other) == other:
                raise CourseError(f"{name} is released, so it cannot import {other}, which is not.")
        quoted = _renamed(text).replace("\\", "\\\\").replace("'''", "\\'\\'\\'")
        body.append(f"module({_renamed(name)!r}, '''\n{textwrap.indent(quoted, '    ')}''')\n")
    body += [
        "from self_checks.checks import Check, Checks",
        "from self_checks.diagnosis import Examples, NamedMistake",
        f"_checks = Checks({{\n{stored}}}, {sorted(given)})",
        *(
            f"{alias.asname or alias.name} = _checks.{alias.name}"
            for node in ast.walk(parsed(set_up.checks))
            for alias in getattr(node, "names", ())
        ),
        _renamed(set_up.helpers),
    ]
    bound = sets_and_uses(parsed(_renamed(f"{set_up.checks}\n{set_up.helpers}")))[0]
    indented = textwrap.indent("\n".join(body).strip(), "    ")
    return CELL.format(title=set_up.title, body=indented, names=f"[{', '.join(sorted(bound))}]")
