"""Colab has all that the notebooks need. Some hubs lack Gymnasium."""

import importlib.util
import site
import subprocess
import sys


def install_gymnasium() -> None:
    if not importlib.util.find_spec("gymnasium"):
        print("Installing gymnasium ...")
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "gymnasium>=1.2"], check=True)
        site.addsitedir(site.getusersitepackages())  # where pip puts it for a hub's user
        importlib.invalidate_caches()
