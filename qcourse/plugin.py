"""Make `nbgrader` and Formgrader's buttons take the same path as `qcourse`."""

import os
import sysconfig

from nbgrader.converters import GenerateAssignment, GenerateSolution
from nbgrader.preprocessors import ClearMarkScheme, Execute, IncludeHeaderFooter, SaveCells
from traitlets.config import Config

from qcourse import takeover
from qcourse.build.preprocessors import ClearMarkSchemeAndPictures, ClearOurHiddenTests, Prepare
from qcourse.records.cells import UpdateCells


def plug_in(config: Config) -> None:
    """Call this from nbgrader_config.py."""
    config.QCourse.plugged_in = True
    # nbgrader runs `alembic` to make a gradebook, which fails unless the venv is activated.
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    config.ExportApp.plugin_class = "qcourse.export.QuotedCsv"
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
        steps = [step for old in stock for step in own.get(old, [old])]
        config[converter.__name__].preprocessors = [f"{s.__module__}.{s.__name__}" for s in steps]
    takeover.install()
