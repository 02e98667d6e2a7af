"""Installs the conda-forge packages that a file lists. It runs by itself, on Python 3.10 too."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(listing: Path, prefix: Path, cache: Path) -> None:
    wanted, machine = listing.read_text().split(), VirtualPackage.detect()
    packages = await solve(["conda-forge"], wanted, Gateway(cache), virtual_packages=machine)
    await install(packages, prefix, cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
    os._exit(0)  # rattler's threads can abort a Python that shuts down in the usual way
