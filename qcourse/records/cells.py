"""Let an assignment's cells change after work has been graded, which nbgrader refuses."""

import itertools
from typing import Any

from nbgrader.preprocessors import SaveCells


class UpdateCells(SaveCells):
    """Adds and removes cells in the gradebook first. It never removes a marker's work."""

    def _create_notebook(self, nb: Any) -> None:
        notebooks = self.gradebook.find_assignment(self.assignment_id).notebooks
        graded = (one for one in notebooks if one.name == self.notebook_id and one.submissions)
        for stored, kind in itertools.product(graded, ("grade", "solution", "task", "source")):
            wanted = getattr(self, f"new_{kind}_cells")
            present = {cell.name: cell for cell in getattr(stored, f"{kind}_cells")}
            for name in present.keys() - wanted.keys():
                self._remove(present[name])
            for name in wanted.keys() - present.keys():
                add = getattr(self.gradebook, f"add_{kind}_cell")
                add(name, self.notebook_id, self.assignment_id, **wanted[name])
            self.gradebook.db.commit()
        super()._create_notebook(nb)

    def _remove(self, cell: Any) -> None:
        rows = [*(getattr(cell, "grades", None) or []), *(getattr(cell, "comments", None) or [])]
        by_hand = ("manual_score", "extra_credit", "manual_comment")
        if any(getattr(row, key, None) not in (None, "") for row in rows for key in by_hand):
            raise RuntimeError(
                f"The cell {cell.name} is gone, but it has hand marks or comments. Restore it, or "
                "clear them in Formgrader."
            )
        for row in [*rows, cell]:
            self.gradebook.db.delete(row)
