"""IPython as a notebook's kernel has it, with no screen and no history."""

import ast
import contextlib
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config


def _nothing(*_: Any, **__: Any) -> None:
    pass


def close_figures(*_: Any, **__: Any) -> None:
    """A kernel closes all figures when it has shown them: at `plt.show()`, and after each cell."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
        vars(pyplot)["show"] = close_figures


class Shell(InteractiveShell):
    ask_exit = enable_gui = showtraceback = showsyntaxerror = showindentationerror = _nothing
    run_command: Callable[[str], str]  # which returns the output of a `!command`

    def system(self, command: str) -> None:
        """In a kernel, a command that fails raises nothing either."""
        print(self.run_command(self.var_expand(command, depth=1)), end="")

    def getoutput(self, command: str, split: bool = True, depth: int = 0) -> SList:
        output = self.run_command(self.var_expand(command, depth=depth + 1))
        if re.search(r"(?m)^bash: .*(fork|pipe error|Permission denied)", output):
            raise ChildProcessError(f"the command `{command[:100]}`")
        return SList(output.splitlines())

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
