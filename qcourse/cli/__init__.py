"""The `qcourse` command. Each subcommand imports what it needs, so that --help is instant."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Any

import click

from qcourse.errors import CourseError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # jsonschema would spend half of our start-up on a grammar of IRIs that no notebook needs.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only hinder our workers
        gc.set_threshold(50_000)  # a class's records make many objects, and hardly any garbage
        atexit.register(gc.freeze)  # Python would go through them all before it ends
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as under `| head`, which click ends quietly
            raise
        except (CourseError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands)
@click.version_option(package_name="qcourse")
def main() -> None:
    """Graded Jupyter assignments that teach tabular Q-learning."""


for module in pkgutil.iter_modules(__path__, f"{__name__}."):
    for command in vars(importlib.import_module(module.name)).values():
        if isinstance(command, click.Command):
            main.add_command(command)
