"""A hub for one course. People log in with their Unix accounts. See install.sh."""

import pwd
from pathlib import Path

HUB = Path(__file__).resolve().parent
INSTRUCTOR = (HUB / "instructor").owner()

c = get_config()
c.JupyterHub.bind_url = "http://127.0.0.1:8000"  # put a proxy with TLS in front of this
c.Authenticator.allow_all = True


def choose_environment(spawner):
    """Only the instructor's environment holds qcourse. Formgrader works in the course folder."""
    is_instructor = spawner.user.name == INSTRUCTOR
    programs = HUB / ("instructor" if is_instructor else "students") / "bin"
    spawner.cmd = [
        "env",
        "-C",
        "course" if is_instructor else ".",
        f"{programs}/jupyterhub-singleuser",
    ]
    spawner.environment = {"PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin"}
    # Many systems let everyone read a home folder, and with it the notebooks and the feedback.
    Path(pwd.getpwnam(spawner.user.name).pw_dir).chmod(0o700)


c.Spawner.pre_spawn_hook = choose_environment
