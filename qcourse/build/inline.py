"""Make a notebook self-sufficient: copy the helper code into its set-up cell."""

import ast
import re
import textwrap
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from nbconvert import NotebookExporter
from nbgrader.preprocessors import ClearHiddenTests, NbGraderPreprocessor

from qcourse import kit
from qcourse.catalogue import stored_checks

KIT_IMPORT = re.compile(r"^from qcourse\.kit\.(\w+) import (?:\([^)]*\)|.*)\n", re.M)
CATALOGUE_IMPORT = "from qcourse.catalogue import stored_checks\n"

CELL = """\
{title}
# Plotting, exact solving, the fast trainer and the self-checks. You need not read this.
def _helpers():
{body}
    return {names}


# The helpers get globals of their own, so that none of your variables can disturb them.
{names} = type(_helpers)(_helpers.__code__, {{"__name__": "__main__", "__builtins__": __builtins__}})()"""  # noqa: E501


def _literal(value: Any, modules: list[str]) -> str:
    """Python source for stored data. Notes the kit modules whose probes it names."""
    if isinstance(value, FunctionType):
        modules.append(value.__module__.removeprefix("qcourse.kit."))
        return value.__name__
    if isinstance(value, np.ndarray):
        return f"np.array({_literal(value.tolist(), modules)})"
    if isinstance(value, SimpleNamespace):
        return f"SimpleNamespace(**{_literal(vars(value), modules)})"
    if isinstance(value, dict):
        pairs = (f"{_literal(k, modules)}: {_literal(v, modules)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(_literal(item, modules) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items},)"
    if isinstance(value, np.generic):
        value = value.item()
    # The last digits of a float can differ between machines, and a release must not.
    return repr(float(f"{value:.12g}") if isinstance(value, float) else value)


def _kit_source(modules: list[str], done: set[str]) -> str:
    """The modules' code, each after those that it imports."""
    parts = []
    for module in modules:
        if module not in done:
            done.add(module)
            source = Path(kit.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
            parts += [_kit_source(KIT_IMPORT.findall(source), done), KIT_IMPORT.sub("", source)]
    return "\n".join(filter(None, parts))


def inline(source: str, other_code: str) -> str:
    """The set-up cell for students. It hands out the names that the other cells use."""
    title, _, code = source.partition("\n")
    modules = KIT_IMPORT.findall(code)
    own = KIT_IMPORT.sub("", code).replace(CATALOGUE_IMPORT, "")
    for node in list(ast.walk(ast.parse(own))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "stored_checks":
            stored = stored_checks(ast.literal_eval(node.args[0]))
            lines = "".join(f"    {k!r}: {_literal(v, modules)},\n" for k, v in stored.items())
            own = own.replace(str(ast.get_source_segment(own, node)), f"{{\n{lines}}}")
    bound = compile(code, "set-up", "exec").co_names
    used = set(re.findall(r"\b(\w+)\(", other_code))
    names = ", ".join(
        name for name in bound if name in used and re.search(rf"\b{name}\b(?!\()", code)
    )
    body = textwrap.indent(f"{_kit_source(modules, set())}\n{own.strip()}", "    ")
    return CELL.format(title=title, body=body, names=f"[{names}]")


class InlineKit(NbGraderPreprocessor):
    """Must run before nbgrader stores the cells in the gradebook."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for cell in code:
            if KIT_IMPORT.search(cell.source) and "HIDDEN TESTS" not in cell.source:
                others = "\n".join(other.source for other in code if other is not cell)
                cell.source = inline(cell.source, others)
                cell.metadata.update(cellView="form", jupyter={"source_hidden": True})
        # Colab is reported to drop nbgrader's metadata from cells without an id of this kind.
        for cell in notebook.cells if "qcourse" in notebook.metadata else ():
            cell.metadata["id"] = cell.id
        return notebook, resources


class ClearOurHiddenTests(ClearHiddenTests):
    """They import qcourse, which the readers of a solution do not have."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        is_ours = "qcourse" in notebook.metadata
        return super().preprocess(notebook, resources) if is_ours else (notebook, resources)


class ReleaseExporter(NotebookExporter):
    """Running the source leaves the instructor's own policy.png beside it. That is not released."""

    def from_notebook_node(self, nb: Any, resources: Any = None, **options: Any) -> Any:
        converter: Any = self.parent
        folder = Path(converter._format_dest(resources["nbgrader"]["assignment"], "."))
        for name in nb.metadata.get("qcourse", {}).get("hand_in", []):
            (folder / name).unlink(missing_ok=True)
        return super().from_notebook_node(nb, resources, **options)
