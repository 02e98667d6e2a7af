"""The judge's handle on a warm process and on its children."""

import contextlib
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import psutil

from qcourse.errors import CourseError, GraderFault, Stopped
from qcourse.runtime.diagnosis import NO_MEMORY, TOO_SLOW, Diagnosis
from qcourse.sandbox import wire
from qcourse.sandbox.launch import launch, search_path
from qcourse.sandbox.policy import OUT_OF_MEMORY, Handout, Policy

TICK = 0.05  # seconds between two looks at a busy child
MAX_FILES = 500
STALLED_SECONDS = 1800  # past this the machine is at fault, not the student

REFUSAL = """\
Students' code cannot be confined on this machine ({cause}), so nothing was graded.
Grade in qcourse's container, with Docker or Podman. In the folder that holds qcourse's source:
    docker build -t qcourse -f Containerfile .
Then, in the course folder (docs/anywhere.md says more):
    docker run --rm --network none -v "${{PWD}}:/private/course" qcourse grade ASSIGNMENT DOWNLOAD
Linux 5.13 or later with Landlock enabled needs no container: a hub, a virtual machine or WSL 2.
To grade here all the same, put `c.QCourse.confine = False` in nbgrader_config.py.
Students' code can then read and change all that you can."""

DISK = Diagnosis("writes too much", "it wrote too much to disk", "It need not write any file.")
GARBLED = Diagnosis(
    "sends back no usable result",
    "its result was far too large, or it interfered with the grader",
    "Return what the contract asks for, and nothing else.",
)


class Sandbox:
    """A warm process. It starts in the background, and ends when this object or we do."""

    def __init__(self, policy: Policy, handout: Handout) -> None:
        if policy.confine and sys.platform != "linux":
            raise CourseError(REFUSAL.format(cause=f"it runs {sys.platform}"))
        self.policy, self.home = policy, ""
        launched = launch("\n".join(cell for cell, _ in handout.cells))
        launched.send((search_path(), policy, handout))  # the settings may have added to the path
        self.launched, self.control, self.close = launched, launched.control, launched.close

    def wait(self) -> None:
        """Returns once the process is warm and has shown that its confinement holds."""
        if not self.home:
            greeting = self._ask(b"")
            if "refused" in greeting:
                raise CourseError(REFUSAL.format(cause=greeting["refused"]))
            self.home = greeting["home"]

    def fork(self, room: str) -> "Child":
        self.wait()
        ours, theirs = socket.socketpair()
        with theirs:
            return Child(self, self._ask(room.encode(), theirs.fileno()), ours, room)

    def reap(self, pid: int, grace: int) -> int | None:
        return self._ask(f"{pid} {grace}".encode())

    def _ask(self, request: bytes, *fds: int) -> Any:
        try:
            if request:
                socket.send_fds(self.control, [request], fds)
            return wire.unpack(wire.unframed(lambda n: self.control.recv(n, socket.MSG_WAITALL)))
        except Exception as error:
            raise GraderFault(f"the warm process is gone ({error})") from error


@dataclass
class Budget:
    """What one job of a child may still use. Both count down while it is the child's `budget`."""

    cpu: float
    idle: float


class Child:
    """One confined process. `ask` raises Stopped if the code breaks a limit or ends it."""

    def __init__(self, sandbox: Sandbox, pid: int, channel: socket.socket, room: str) -> None:
        self.sandbox, self.pid, self.channel, self.policy = sandbox, pid, channel, sandbox.policy
        self.room, self.scratch, self.process = room, f"{sandbox.home}/{room}", psutil.Process(pid)
        self.lend: Callable[[str, bytes], wire.Reply] = lambda *_: ("TypeError", "")
        self.running = ""  # the statement that it last said it would start
        self.budget, self.used = Budget(self.policy.total_seconds, self.policy.idle_seconds), 0.0
        self.looked = self.born = time.monotonic()
        channel.settimeout(TICK)
        try:
            self._receive()
        except Stopped as death:  # no student's code has run yet
            raise GraderFault(f"a child could not start: {death}") from None

    @property
    def is_alive(self) -> bool:
        return self.channel.fileno() >= 0

    def charge_to(self, budget: Budget) -> None:
        self._count_cpu()
        self.budget = budget

    def ask(self, *request: Any) -> tuple[str, Any]:
        """Returns ("done", anything) or ("raised", anything)."""
        self._send(request)
        while True:
            began = time.thread_time()
            kind, content = self._receive()
            if kind == "starting" and type(content) is str:
                self.running = content
            elif (
                kind == "borrow" and type(content) is list and [*map(type, content)] == [str, bytes]
            ):
                try:
                    self._send(self.lend(*content))
                except Stopped as stop:
                    self.stop(stop.diagnosis)
            elif kind == "command":
                self._run_command(content)
            else:
                return kind, content
            self.budget.cpu -= time.thread_time() - began  # our own work for it counts too

    def close(self) -> None:
        if self.is_alive:
            self.channel.close()
            self.sandbox.reap(self.pid, 0)

    def stop(self, diagnosis: Diagnosis) -> NoReturn:
        self.close()
        raise Stopped(diagnosis)

    def _run_command(self, command: Any) -> None:
        """No child can start a process, so a second one in its folder becomes the program."""
        with (
            contextlib.closing(self.sandbox.fork(self.room)) as other,
            contextlib.suppress(Stopped),
        ):
            other._send(("become", command))
            other._receive()
        self.budget.idle -= TICK  # or there would be no end of commands
        self._send(None)

    def _send(self, message: Any) -> None:
        rest = memoryview(wire.framed(pickle.dumps(message)))
        while rest:
            rest = rest[self._wait_for(self.channel.send, rest) :]

    def _receive(self) -> tuple[str, Any]:
        def read(size: int) -> bytes:
            data = bytearray()
            while len(data) < size:
                data += self._wait_for(self.channel.recv, min(size - len(data), 1 << 18))
            return bytes(data)

        try:
            reply = wire.unpack(wire.unframed(read))
        except ValueError:
            self.stop(GARBLED)
        if not (type(reply) is list and len(reply) == 2 and type(reply[0]) is str):
            self.stop(GARBLED)
        return reply[0], reply[1]

    def _wait_for(self, operation: Callable[[Any], Any], argument: Any) -> Any:
        waited = False
        while True:
            if time.monotonic() - self.looked >= TICK:
                self._look(waited)
            try:
                return operation(argument) or self._ended()
            except TimeoutError:
                waited = True
            except ConnectionError:
                self._ended()

    def _look(self, waited: bool) -> None:
        """Only time spent asleep counts here, so a machine that is merely busy changes nothing."""
        self.looked = time.monotonic()
        with contextlib.suppress(psutil.NoSuchProcess):
            self.budget.idle -= TICK * (waited and self.process.status() in ("sleeping", "zombie"))
        self._count_cpu()
        if self.budget.cpu < 0:
            what = f"its calls used over {self.policy.total_seconds} s of CPU time"
            self.stop(TOO_SLOW._replace(example=what))
        if self.budget.idle < 0:
            what = f"it slept or waited for over {self.policy.idle_seconds:g} s"
            self.stop(Diagnosis("does not finish", what, "Remove sleeps, and loops that wait."))
        if _too_full(self.scratch, self.policy.scratch_mb << 20):
            self.stop(DISK)
        if self.looked - self.born > STALLED_SECONDS:
            self.close()
            raise GraderFault("the machine made no progress for half an hour")

    def _count_cpu(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            used = sum(self.process.cpu_times()[:2])
            self.budget.cpu, self.used = self.budget.cpu - (used - self.used), used

    def _ended(self) -> NoReturn:
        code = self.sandbox.reap(self.pid, 2)
        self.channel.close()
        policy = self.policy
        if code is None:
            raise Stopped(GARBLED)
        if code == -signal.SIGXFSZ:
            raise Stopped(DISK)
        if code == -signal.SIGPROF:
            what = f"one call used over {policy.call_seconds:g} s of CPU time"
            raise Stopped(TOO_SLOW._replace(example=what))
        if code == OUT_OF_MEMORY:
            what = f"it used over {policy.memory_mb} MB of memory"
            raise Stopped(NO_MEMORY._replace(example=what))
        if code == -signal.SIGKILL:  # a confined child cannot send this, not even to itself
            raise GraderFault("the system killed a child, perhaps for lack of memory")
        how = f"crashed Python ({signal.strsignal(-code)})" if code < 0 else "ended Python"
        raise Stopped(Diagnosis("ends the interpreter", f"it {how}", "A function must return."))


def _too_full(scratch: str, most_bytes: int) -> bool:
    folders, count, size = [scratch], 0, 0
    while folders and count <= MAX_FILES and size <= most_bytes:
        try:
            for entry in os.scandir(folders.pop()):
                count, size = count + 1, size + entry.stat().st_size
                folders += [entry.path] * entry.is_dir()
        except FileNotFoundError:
            continue
        except OSError:  # nested too deeply to look into, or hidden from us
            return True
    return count > MAX_FILES or size > most_bytes
