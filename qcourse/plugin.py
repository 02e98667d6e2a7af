"""Make `nbgrader` and Formgrader's buttons take the same path as `qcourse`."""

import os
import sysconfig

from nbgrader.converters import GenerateAssignment, GenerateSolution
from nbgrader.preprocessors import ClearMarkScheme, Execute, IncludeHeaderFooter, SaveCells
from traitlets import import_item
from traitlets.config import Config

from qcourse import nbgrader_overrides
from qcourse.build.preprocessors import ClearMarkSchemeAndPictures, ClearOurHiddenTests, Prepare
from qcourse.records.cells import UpdateCells
from qcourse.reports.formgrader import typeset_answers


def plug_in(config: Config) -> None:
    """Call this from nbgrader_config.py."""
    config.QCourse.plugged_in = True
    # nbgrader runs `alembic` to make a gradebook, which fails unless the venv is activated.
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    config.ExportApp.setdefault("plugin_class", "qcourse.export.QuotedCsv")
    config.HTMLExporter.setdefault("preprocessors", [typeset_answers])  # for Formgrader
    swaps: dict[type, dict[type, list[type]]] = {
        GenerateAssignment: {
            SaveCells: [UpdateCells],
            ClearMarkScheme: [ClearMarkSchemeAndPictures],
        },
        GenerateSolution: {
            IncludeHeaderFooter: [IncludeHeaderFooter, Prepare],
            Execute: [ClearOurHiddenTests, Execute],
        },
    }
    for converter, own in swaps.items():
        stock = converter.class_traits()["preprocessors"].default()  # type: ignore[attr-defined]
        chosen = config[converter.__name__].get("preprocessors")  # a course may have its own
        listed = (
            [import_item(s) if type(s) is str else s for s in chosen]
            if type(chosen) is list
            else stock
        )
        # Ours are added only once. nbgrader's own list has a step twice, and needs both.
        config[converter.__name__].preprocessors = [
            step
            for old in listed
            for step in own.get(old, [old])
            if step is old or step not in listed
        ]
    nbgrader_overrides.install()
