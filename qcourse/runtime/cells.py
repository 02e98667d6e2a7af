"""Watch the cells that a student runs, so that no check judges old code in silence."""

import difflib
import re
from collections.abc import Collection
from typing import Any

from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis
from qcourse.runtime.stubs import StubRemover


class Watcher:
    """`stale` has each exercise whose latest cell did not define it, with what happened."""

    def __init__(self, exercises: Collection[str], shell: Any) -> None:
        self.exercises, self.namespace = exercises, shell.user_ns
        self.remover = StubRemover(exercises, shell.user_ns)
        self.stale: dict[str, Diagnosis] = {}
        self.notes: dict[str, str] = {}
        self.homes: dict[str, Any] = {}  # the cell that defined each, where cells have ids
        self.values = {name: self.namespace.get(name) for name in exercises}
        # Running the set-up cell again must not leave two of us.
        others = shell.ast_transformers
        others[:] = [*(t for t in others if type(t).__name__ != "StubRemover"), self.remover]
        shell.events.register("post_run_cell", self.after_cell)

    def after_cell(self, result: Any = None) -> None:
        info = getattr(result, "info", None)
        skipped, self.remover.skipped = self.remover.skipped, []
        text, cell = getattr(info, "raw_cell", ""), getattr(info, "cell_id", None)
        if "def _helpers(" in text:
            return
        typed = re.findall(r"(?m)^[ \t]*(?:def|class) +(\w+)", text)
        for name in self.exercises:
            value, is_home = self.namespace.get(name), cell and self.homes.get(name) == cell
            is_set = result.success and re.search(rf"(?m)^{name} *=[^=]", text)
            is_new = is_set or value is not self.values.get(name)
            if is_new:
                self.values[name], self.homes[name] = value, cell
                self.stale.pop(name, None)
                self.notes.pop(name, None)
            # A line that has lost its indentation fails after the `def` above it has run.
            has_failed = result.error_before_exec or not (result.success or is_new)
            if has_failed and (name in typed or (is_home and not typed)):
                self.stale[name] = _did_not_run(result.error_before_exec or result.error_in_exec)
            elif is_new:
                continue
            elif name in skipped and is_home:
                self.stale[name] = NOT_WRITTEN
            elif name in skipped:
                self.notes[name] = "A later cell has only the stub, so this is your earlier code."
            elif is_home or not cell or name not in self.homes:
                self._look_for_a_typo(
                    name, [own for own in typed if own not in self.exercises], text
                )

    def _look_for_a_typo(self, name: str, typed: list[str], text: str) -> None:
        variants = (own for own in typed if name not in own or len(own) == len(name) + 1)
        close = difflib.get_close_matches(
            name, [own for own in variants if own[-1] not in "0123456789"], 1, 0.8
        )
        if close and not re.search(rf"\b{name}\(", text):
            why = (
                f"Your cell defines `{close[0]}`. Did you mean `{name}`? Mend it and run it again."
            )
            self.stale[name] = Diagnosis("misspelt", why=why)


def _did_not_run(error: BaseException) -> Diagnosis:
    detail = getattr(error, "msg", None) or str(error)
    why = "Your cell did not run, so there is nothing new to check. Mend it and run it again."
    line = (getattr(error, "text", None) or "").strip()
    return Diagnosis(
        "its cell did not run", f"it raised {type(error).__name__}: {detail}", why, line
    )
