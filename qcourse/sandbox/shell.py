"""IPython as a notebook's kernel has it, with no screen, no history and no programs to start."""

import ast
import contextlib
import functools
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config


def _nothing(*_: Any, **__: Any) -> None:
    pass


class Shell(InteractiveShell):
    ask_exit = enable_gui = showtraceback = showsyntaxerror = showindentationerror = _nothing
    system = _nothing  # in a kernel, a command that fails raises nothing either

    def getoutput(self, *_: Any, **__: Any) -> SList:
        return SList()

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    @functools.lru_cache(maxsize=256)  # noqa: B019  there is one shell, for the process's life
    def transform_cell(self, raw_cell: str) -> str:
        """Plain Python passes as it is, since transforming a cell costs more than running it."""
        with contextlib.suppress(SyntaxError):
            ast.parse(raw_cell)
            return raw_cell
        return super().transform_cell(raw_cell)


def start_shell(folder: str) -> Shell:
    config = Config({"HistoryManager": {"enabled": False}})
    shell = Shell.instance(config=config, ipython_dir=folder)
    shell.display_formatter.active_types = ["text/plain"]
    shell.run_cell("0", store_history=True)  # the first cell imports what later ones need
    return shell
