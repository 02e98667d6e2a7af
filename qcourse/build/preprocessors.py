"""Our steps in nbgrader's generate_assignment and generate_solution."""

from pathlib import Path
from typing import Any

from nbconvert import NotebookExporter
from nbgrader.preprocessors import ClearHiddenTests, NbGraderPreprocessor
from traitlets import Unicode

from qcourse import source
from qcourse.build.master import load_master, read_filled_in
from qcourse.build.release import set_up_for_students
from qcourse.course import Course


class Prepare(NbGraderPreprocessor):
    """Must run before nbgrader stores the cells in the gradebook."""

    set_up = Unicode(None, allow_none=True, help="The finished set-up cell.").tag(config=True)

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if "qcourse" not in notebook.metadata:
            return notebook, resources
        converter = self.parent.parent
        course, name = Course(converter.coursedir, self.config), resources["nbgrader"]["assignment"]
        filled = read_filled_in(course, name)
        notebook.nbformat_minor = filled["nbformat_minor"]
        for cell, own in zip(notebook.cells, filled["cells"], strict=True):
            # Colab is reported to drop nbgrader's metadata from cells without an id of its kind.
            cell.id = cell.metadata["id"] = own["id"]
            cell.source = own["source"]
            if source.is_set_up(cell):
                cell.source = self.set_up or set_up_for_students(course, load_master(course, name))
                cell.metadata.update(cellView="form", jupyter={"source_hidden": True})
        return notebook, resources


class ClearOurHiddenTests(ClearHiddenTests):
    """They import qcourse, which the readers of a solution do not have."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        is_ours = "qcourse" in notebook.metadata
        return super().preprocess(notebook, resources) if is_ours else (notebook, resources)


class ReleaseExporter(NotebookExporter):
    """Running the source leaves the instructor's own files to hand in. They are not released."""

    def from_notebook_node(self, nb: Any, resources: Any = None, **options: Any) -> Any:
        converter: Any = self.parent
        folder = Path(converter._format_dest(resources["nbgrader"]["assignment"], "."))
        for name in nb.metadata.get("qcourse", {}).get("hand_in", []):
            (folder / name).unlink(missing_ok=True)
        return super().from_notebook_node(nb, resources, **options)
