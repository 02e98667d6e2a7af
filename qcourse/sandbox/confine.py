"""The kernel's confinement: Landlock for files, and a seccomp allow-list for everything else.

Connections, signals and tracing are left to seccomp, because Landlock's rules for them need a
newer kernel than many hubs have.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import site
import socket
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter, supported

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

# Missing on purpose: sockets, new processes, signals to others, ptrace, io_uring, shared memory,
# and all that changes a file's owner, mode, times or length by its name.
CALLS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 open openat ftruncate fsync
    stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 flock umask
    brk mmap munmap mremap mprotect madvise futex set_robust_list rseq membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall
    setitimer getitimer alarm pause nanosleep clock_nanosleep select pselect6 poll ppoll
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid getcpu sched_getaffinity sched_yield
    exit exit_group
"""
CLONE_THREAD, PR_SET_PDEATHSIG = 0x10000, 1


def _around(path: Path, secrets: set[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder with a secret in it is opened entry by entry."""
    if path in secrets:
        return
    if not any(path in secret.parents for secret in secrets):
        yield path
        return
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _around(entry, secrets)


def _file_rules(scratch: Path, private: tuple[str, ...]) -> Ruleset:
    sites = [*site.getsitepackages([sys.prefix, sys.base_prefix]), *site.getsitepackages()]
    sites += [str(Path(np.__file__).parents[1]), *(p for p in sys.path if p.endswith("-packages"))]
    libraries = [
        *sites,
        sysconfig.get_path("stdlib"),
        f"{sys.base_prefix}/lib",
        f"{sys.prefix}/lib",
    ]
    secrets = {PACKAGE, *(Path(folder, PACKAGE.name).resolve() for folder in sites)}
    secrets |= {Path(folder).resolve() for folder in private}

    rules = Ruleset()
    for name in {*libraries, *SYSTEM.split(), *SYSTEM_FILES.split()}:
        for path in _around(Path(name).resolve(), secrets) if Path(name).exists() else ():
            with contextlib.suppress(OSError):  # what we cannot open, the child need not
                rules.allow_path(path, READ if path.is_dir() else AccessFS.READ_FILE)
    for name in filter(os.path.isdir, [*sites, sysconfig.get_path("stdlib")]):
        rules.allow_path(name, AccessFS.READ_DIR)  # imports list these
    rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
    rules.allow_path(scratch, READ | WRITE)
    return rules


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
    calls.errno("ioctl", errno.ENOTTY)
    calls.allow("prlimit64", args={2: 0})  # reading limits only
    for command in fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC:
        calls.allow("fcntl", args={1: command})
    return calls


def prepare(scratch: Path, private: tuple[str, ...]) -> Callable[[], None]:
    """Builds the rules once. Each child calls the result, which cannot be undone."""
    files, calls, libc = _file_rules(scratch, private), _call_rules(), ctypes.CDLL(None)
    # Both of these do work once, here, that would otherwise be repeated in every child.
    if not (supported() and calls.program):
        raise OSError("the kernel has no seccomp")

    def enter() -> None:
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        files.restrict()
        files.close()
        calls.load()

    return enter


def gaps(outside: Path) -> list[str]:
    """What a confined process can still do that it must not. `outside` is a folder of our own."""
    attempts: dict[str, Callable[[], object]] = {
        "read the package": Path(__file__).read_bytes,
        "write outside its folder": (outside / "canary").touch,
        "open a socket": socket.socket,
        "signal the grader": lambda: os.kill(os.getppid(), 0),
    }
    return _allowed(attempts)


def _allowed(attempts: dict[str, Callable[[], object]]) -> list[str]:
    found = []
    for name, attempt in attempts.items():
        with contextlib.suppress(PermissionError):
            attempt()
            found.append(name)
    return found


def wrongly_denied(scratch: Path) -> list[str]:
    """What a confined process must still be able to do, and cannot."""
    attempts: dict[str, Callable[[], object]] = {
        f"read {Path(os.__file__).parent}": Path(os.__file__).read_bytes,
        f"read {Path(np.__file__).parents[1]}": Path(np.__file__).read_bytes,
        f"write in {scratch.parents[1]}": lambda: (scratch / "trial").write_text(""),
    }
    return [name for name in attempts if name not in _allowed(attempts)]
