"""`qcourse` as the container starts it: as root, in a course folder that is someone else's."""

import signal
import subprocess
from pathlib import Path

from qcourse.cli import main


def run() -> None:
    """However the command ends, all that root made is given to the folder's owner."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as `docker stop` sends it
    try:
        main(prog_name="qcourse")
    finally:
        if Path.cwd().stat().st_uid:
            subprocess.run(["chown", "-hR", "--from=0", "--reference=.", "."], check=False)
