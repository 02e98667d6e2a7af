"""Our steps in nbgrader's generate_assignment and generate_solution."""

from typing import Any

import nbformat
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, NbGraderPreprocessor

from qcourse.build.generate import for_students
from qcourse.build.master import load_master
from qcourse.build.proof import set_up_for_students
from qcourse.build.sources import drop_unused_attachments, read_filled_in
from qcourse.course import Course
from qcourse.grading.trial import prove_tests


class Prepare(NbGraderPreprocessor):
    """Gives a solution the set-up cell and the points that the release has."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if "qcourse" not in notebook.metadata:
            return notebook, resources
        course = Course(self.parent.parent.coursedir, self.config)
        name, title = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        for master in load_master(course, name).notebooks:
            if master.title == title:
                prove_tests(master)
                cell = set_up_for_students(course, master)
                notebook = nbformat.from_dict(
                    for_students(read_filled_in(course, name, title), cell)
                )
        return notebook, resources


class ClearOurHiddenTests(ClearHiddenTests):
    """They import qcourse, which the readers of a solution do not have."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        is_ours = "qcourse" in notebook.metadata
        return super().preprocess(notebook, resources) if is_ours else (notebook, resources)


class ClearMarkSchemeAndPictures(ClearMarkScheme):
    """The last step that hides anything also drops the pictures that only hidden text showed."""

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        cell, resources = super().preprocess_cell(cell, resources, index)
        drop_unused_attachments(cell)
        return cell, resources
