"""Typeset written answers in Formgrader's page for one submission. `plugin` installs this."""

import html
import re
from typing import Any

from qcourse.grading.rebuild import AS_TYPED
from qcourse.lexing import squeezed
from qcourse.reports.pages import template
from qcourse.reports.typeset import typeset
from qcourse.reports.written import figures_in

# The notebook's markdown must not end the HTML at a blank line, nor MathJax find a formula in it.
AS_ENTITIES = {ord(character): f"&#{ord(character)};" for character in "\n$\\`["}


def typeset_answers(notebook: Any, resources: Any) -> tuple[Any, Any]:
    """An nbconvert preprocessor. A graded notebook stores the student's text as it was typed."""
    figures, style = figures_in(notebook.cells), squeezed(template("enclosures.css").render())

    def as_html(typed: re.Match[str]) -> str:
        shown = str(typeset(html.unescape(typed[1]), figures)).translate(AS_ENTITIES)
        return (
            f'<div class="tex2jax_ignore" style="contain:paint">{shown}<style>{style}</style></div>'
        )

    for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
        cell.source = re.sub(rf"(?s){re.escape(AS_TYPED)}(.*?)</pre>", as_html, cell.source)
    return notebook, resources
