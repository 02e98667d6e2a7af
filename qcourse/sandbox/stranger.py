"""What keeps a child from our files where there is no Landlock, but we are root.

The child becomes a user who owns nothing but its scratch folder. If we may mount, it also sees
nothing but the libraries. If not, as in most containers, the folders' own permissions must do.
"""

import contextlib
import ctypes
import os
import pwd
import socket
from collections.abc import Callable
from pathlib import Path

USERS = range(62_000, 65_000)  # a rootless container has none past 65,535
SHARED = "/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/run/lock"  # where every user may write
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000

_libc = ctypes.CDLL(None, use_errno=True)


def _free_user() -> tuple[int, socket.socket]:
    """A number that no account has. It is ours while the socket is open, and so until we die."""
    claim = socket.socket(socket.AF_UNIX)
    for user in USERS:
        try:
            pwd.getpwuid(user)
        except KeyError:
            with contextlib.suppress(OSError):
                claim.bind(f"\0qcourse-user-{user}")
                return user, claim
    raise OSError("no user number is free")


def _check(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _mount(source: Path | str, target: Path, flags: int = 0, options: bytes | None = None) -> None:
    paths = os.fsencode(source), os.fsencode(target)
    _check(_libc.mount(*paths, b"tmpfs", ctypes.c_ulong(flags), options))


def _blank(root: Path) -> None:
    """Only ever in a child: no process that removes folders may have these mounts."""
    _check(_libc.unshare(CLONE_NEWNS))
    _mount("none", Path("/"), MS_REC | MS_PRIVATE)
    _mount("tmpfs", root, options=b"mode=711")


def may_mount(folder: Path) -> bool:
    if not (pid := os.fork()):
        try:
            _blank(folder)
            os._exit(0)
        finally:
            os._exit(1)
    return not os.waitpid(pid, 0)[1]


def view(root: Path, shown: set[Path], secrets: set[Path]) -> Callable[[], None]:
    """Returns what leaves a child with only these paths, less the secrets in them."""
    names = shown | {path.resolve() for path in shown}
    tops = {name: name.resolve() for name in names if names.isdisjoint(name.parents)}
    covered = [
        root / name.relative_to("/") / secret.relative_to(real)
        for name, real in tops.items()
        for secret in sorted(secrets, reverse=True)
        if secret.is_relative_to(real) and secret.is_dir()
    ]
    root.mkdir()

    def enter() -> None:
        here = Path.cwd()
        _blank(root)
        os.umask(0o066)  # the folders on the way can be passed, but not listed
        for name, real in tops.items():
            (place := root / name.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
            place.mkdir() if real.is_dir() else place.touch()
            _mount(real, place, MS_BIND | MS_REC)
        for place in covered:
            _mount("tmpfs", place, options=b"mode=0")
        os.chroot(root)
        os.chdir(here)

    return enter


def user(scratch: Path) -> Callable[[], None]:
    """Returns what makes a child the owner of this folder. No other child shares that user."""
    number, claim = _free_user()
    scratch.parent.chmod(0o711)
    scratch.chmod(0o700)
    os.chown(scratch, number, number)

    def enter() -> None:
        claim.close()
        os.umask(0o077)
        os.setgroups([])
        os.setresgid(number, number, number)
        os.setresuid(number, number, number)

    return enter
