"""The kernel's confinement: Landlock for files, and a seccomp allow-list for everything else.

Connections, signals and tracing are left to seccomp, because Landlock's rules for them need a
newer kernel than many hubs have. Without Landlock, root guards the files through `stranger`.
"""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import signal
import site
import socket
import sys
import sysconfig
import tempfile
import termios
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import landlockpy
import numpy as np
from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter, supported

from qcourse.sandbox import stranger
from qcourse.sandbox.policy import Policy

PACKAGE = Path(__file__).resolve().parents[1]
READ = AccessFS.READ_FILE | AccessFS.READ_DIR
WRITE = (
    AccessFS.WRITE_FILE
    | AccessFS.TRUNCATE
    | AccessFS.MAKE_REG
    | AccessFS.MAKE_DIR
    | AccessFS.REMOVE_FILE
    | AccessFS.REMOVE_DIR
)
SYSTEM = "/lib /lib64 /usr/lib /usr/lib64 /usr/share/zoneinfo /sys/devices/system/cpu"
SYSTEM_FILES = "/etc/ld.so.cache /etc/localtime /proc/cpuinfo /dev/urandom"
# What a `!command` may start. It takes the place of a confined process, and so is held alike.
PROGRAMS = """
    bash cat cp cut diff echo find grep head ls mkdir pwd rm rmdir sed sort tail uniq wc
"""

# Missing on purpose: connections, new processes, signals to others, ptrace, io_uring, shared
# memory, and all that changes a file's owner, mode, times or length by its name.
CALLS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 open openat ftruncate fsync
    stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 flock umask
    brk mmap munmap mremap mprotect madvise futex set_robust_list rseq membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall
    setitimer getitimer alarm pause nanosleep clock_nanosleep select pselect6 poll ppoll
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid getcpu sched_getaffinity sched_yield
    exit exit_group execve arch_prctl set_tid_address getpgrp
    epoll_create1 epoll_ctl epoll_wait epoll_pwait getsockname sendto recvfrom
"""
CLONE_THREAD, PR_SET_PDEATHSIG = 0x10000, 1

Step = Callable[[], object]


class Confinement(NamedTuple):
    enter: Step  # which cannot be undone
    forbidden: dict[str, Step]  # what a trial process must then fail to do, by name
    needed: dict[str, Step]  # and what it must still be able to do


@functools.cache
def _around(folders: frozenset[Path], secrets: frozenset[Path]) -> list[Path]:
    """Landlock can only allow, so a folder with a secret in it is opened entry by entry."""
    above = {parent for secret in secrets for parent in secret.parents}
    paths = [path.resolve() for path in folders]
    for path in paths:
        if path in above and path not in secrets:
            paths += (entry for entry in path.iterdir() if not entry.is_symlink())
    return list(set(paths) - secrets - above)


def _sites() -> list[str]:
    sites = [*site.getsitepackages([sys.prefix, sys.base_prefix]), *site.getsitepackages()]
    sites += [str(Path(np.__file__).parents[1]), *(p for p in sys.path if p.endswith("-packages"))]
    return [*filter(os.path.isdir, [*sites, sysconfig.get_path("stdlib")])]


def _readable() -> set[Path]:
    libraries = [*_sites(), f"{sys.base_prefix}/lib", f"{sys.prefix}/lib"]
    programs = (f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in PROGRAMS.split())
    names = *libraries, *SYSTEM.split(), *SYSTEM_FILES.split(), *programs
    return set(map(Path, filter(os.path.exists, names)))


def _secrets(policy: Policy) -> set[Path]:
    checkout = [PACKAGE.parent] * (PACKAGE.parent / "nbgrader_config.py").exists()
    copies = [Path(folder, PACKAGE.name) for folder in _sites()]
    return {path.resolve() for path in (PACKAGE, *checkout, *copies, *map(Path, policy.secrets))}


def _landlock(scratch: Path, secrets: set[Path]) -> list[Step]:
    rules = Ruleset()
    for path in _around(frozenset(_readable()), frozenset(secrets)):
        with contextlib.suppress(OSError):  # what we cannot open, the child need not
            rules.allow_path(
                path, AccessFS.EXECUTE | (READ if path.is_dir() else AccessFS.READ_FILE)
            )
    for name in _sites():
        rules.allow_path(name, AccessFS.READ_DIR)  # imports list these
    rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
    rules.allow_path(scratch, READ | WRITE)

    def allow_own_maps() -> None:
        """scikit-learn reads them. The rule holds only while the file stays open."""
        with contextlib.suppress(OSError):
            os.open("/proc/self/maps", os.O_PATH)
            rules.allow_path("/proc/self/maps", AccessFS.READ_FILE)

    return [allow_own_maps, rules.restrict, rules.close]


def _has_landlock() -> bool:
    with contextlib.suppress(OSError):  # an old container engine denies calls it lacks
        return landlockpy.supported()
    return False


def _call_rules() -> Filter:
    calls = Filter(default=Action.ERRNO | errno.EPERM)
    for name in CALLS.split():
        with contextlib.suppress(ValueError):  # older calls do not exist on Arm
            if name in ("open", "openat"):  # before Linux 6.2, Landlock lets these empty a file
                for mode in os.O_RDONLY, os.O_ACCMODE:
                    flags = os.O_TRUNC | mode, os.O_TRUNC | os.O_ACCMODE
                    empties = ArgCmp(int(name == "openat") + 1, CmpOp.MASKED_EQ, *flags)
                    calls.errno(name, errno.EACCES, args=[empties])
            calls.allow(name)
    calls.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, CLONE_THREAD, CLONE_THREAD)])
    calls.errno("clone3", errno.ENOSYS)  # its flags cannot be filtered; libc then uses clone
    # asyncio wakes itself through a pair of stream sockets, which can reach nothing else.
    calls.allow("socketpair", args={0: socket.AF_UNIX, 1: socket.SOCK_STREAM | socket.SOCK_CLOEXEC})
    calls.allow("ioctl", args={1: termios.FIONBIO})
    calls.errno("ioctl", errno.ENOTTY)
    calls.allow("prlimit64", args={2: 0})  # reading limits only
    for command in "F_GETFD", "F_SETFD", "F_GETFL", "F_DUPFD", "F_DUPFD_CLOEXEC":
        calls.allow("fcntl", args={1: getattr(fcntl, command)})
    return calls


def _a_file_in(folder: Path) -> Path | None:
    with contextlib.suppress(OSError, ValueError):
        return min(path for path in folder.iterdir() if path.is_file() and not path.is_symlink())
    return None


def _forbidden(scratch: Path, secrets: set[Path]) -> dict[str, Step]:
    inside = map(_a_file_in, sorted(secrets))
    return {
        **{f"read {path}": functools.partial(path.open, "rb") for path in inside if path},
        "change a library": lambda: Path(np.__file__).open("a"),
        "write outside its folder": (scratch.parent / "canary").touch,
        "open a socket": socket.socket,
        "signal the grader": lambda: os.kill(os.getppid(), 0),
    }


def _left_open(secrets: set[Path], policy: Policy) -> dict[str, Step]:
    """What must fail too where permissions are the only guard, and any file may be readable."""
    shared = () if policy.is_disposable else stranger.SHARED
    return {f"enter {s} (`chmod o-x` it)": functools.partial(os.chdir, s) for s in secrets} | {
        f"write in {s} (`chmod o-w` it)": functools.partial(tempfile.TemporaryFile, dir=s)
        for s in shared
    }


def _needed(scratch: Path) -> dict[str, Step]:
    return {
        f"read {Path(os.__file__).parent}": Path(os.__file__).read_bytes,
        f"read {Path(np.__file__).parents[1]}": Path(np.__file__).read_bytes,
        f"write in {scratch.parents[1]}": lambda: (scratch / "trial").write_text(""),
    }


def prepare(scratch: Path, policy: Policy) -> Confinement:
    """Builds the rules once, for all the children that will work in this folder."""
    calls, libc, secrets = _call_rules(), ctypes.CDLL(None), _secrets(policy)
    # Both of these do work once, here, that would otherwise be repeated in every child.
    if not (supported() and calls.program):
        raise OSError("the kernel has no seccomp")
    forbidden = _forbidden(scratch, secrets)
    if _has_landlock():
        steps = _landlock(scratch, secrets)
    elif os.geteuid():
        raise OSError("the kernel has no Landlock, and only root can do without it")
    elif stranger.may_mount(scratch):
        shown = _readable() | {scratch, Path(os.devnull)}
        steps = [
            stranger.view(scratch.with_suffix(".view"), shown, secrets),
            stranger.user(scratch),
        ]
    else:
        steps = [stranger.user(scratch)]
        forbidden = _left_open(secrets, policy) | forbidden

    def enter() -> None:
        for step in steps:
            step()
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # which a change of user would clear
        calls.load()

    return Confinement(enter, forbidden, _needed(scratch))


def _works(attempt: Step) -> bool:
    with contextlib.suppress(PermissionError, FileNotFoundError):
        attempt()
        return True
    return False


def flaw(confinement: Confinement) -> str:
    """Confines this process, and says what is wrong with the result, if anything."""
    confinement.enter()
    if gaps := [name for name, attempt in confinement.forbidden.items() if _works(attempt)]:
        return f"a trial process was not held, and could {', '.join(gaps)}"
    if denied := [name for name, attempt in confinement.needed.items() if not _works(attempt)]:
        cause = (
            "Landlock grants nothing on a folder that is shared with another system, such as "
            "/mnt/c or a bind mount: move that to a Linux disk"
            if os.geteuid() not in stranger.USERS
            else "Without Landlock, every user must be able to reach that"
        )
        return f"the rules do not let it {' or '.join(denied)}. {cause}"
    return ""
