"""The only place where a student's code runs. Nothing that it sends back is trusted."""

import builtins
import contextlib
import marshal
import os
import pickle
import random
import resource
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any, BinaryIO

import numpy as np

from qcourse.runtime.probes import Case, Function, error_reading, observe, with_mistake
from qcourse.runtime.repair import runner
from qcourse.sandbox import wire
from qcourse.sandbox.notebook import Gap, Notebook
from qcourse.sandbox.policy import OUT_OF_MEMORY, Plan, Policy
from qcourse.sandbox.reach import Reach
from qcourse.sandbox.test_cells import TestCells, builtin_kind, score_of

COMMAND_OUTPUT = ".output"
RENEW_SECONDS = 0.01
GLANCE_SECONDS = 0.3  # for a statement that no function is known to need


def limit(policy: Policy, baseline_bytes: int) -> None:
    limits = {
        resource.RLIMIT_CPU: 100 * policy.total_seconds,  # the judge keeps the real count
        resource.RLIMIT_AS: baseline_bytes + (policy.memory_mb << 20),
        resource.RLIMIT_FSIZE: policy.scratch_mb << 20,
        resource.RLIMIT_NOFILE: 32,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with contextlib.suppress(ValueError):  # the machine's own limit is lower already
            resource.setrlimit(kind, (most, most))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def _allow(seconds: float) -> None:
    """SIGPROF has no handler, so it ends the process whatever the code catches."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


class Server:
    """Answers the judge's requests, each of which names one of its methods."""

    def __init__(
        self, reader: BinaryIO, writer: BinaryIO, policy: Policy, notebook: Notebook
    ) -> None:
        self.reader, self.writer, self.policy, self.notebook = reader, writer, policy, notebook
        self.namespace = notebook.namespace
        self.pauses: Iterator[list[str]] = iter(())
        self.met: set[Gap] = set()
        self.output, notebook.shell.run_command = Path.cwd() / COMMAND_OUTPUT, self._run_command

    def serve(self) -> None:
        try:
            request = self._exchange(wire.pack(["ready", None]))
            while True:
                if request[0] != "serve_loan":  # all calls of one loan share one limit
                    _allow(self.policy.call_seconds)
                try:
                    reply = wire.pack(["done", getattr(self, request[0])(*request[1:])])
                except MemoryError:
                    raise
                except BaseException as error:
                    self._met(error)
                    kind = {"kind": builtin_kind(error)}
                    reply = wire.pack(["raised", error_reading(error, self.namespace) | kind])
                request = self._exchange(reply)
        except MemoryError:
            os._exit(OUT_OF_MEMORY)

    def seed(self, seed: int) -> None:
        """Seeds every usual source of chance, so that a regrade gives the same marks."""
        random.seed(seed)
        np.random.seed(seed)
        vars(np.random.bit_generator)["randbits"] = random.Random(seed + 1).getrandbits

    def load(self, plan: Plan, lent: list[str], seed: int) -> None:
        """Prepares a run. The names in `lent` are bound to functions of another process."""

        def starting(text: str) -> None:
            self._tell(wire.pack(["starting", text]))
            is_patient = plan.is_trusted or text in plan.needed
            seconds = self.policy.cell_seconds if is_patient else GLANCE_SECONDS
            _allow(2 * self.policy.total_seconds if plan.runs_everything else seconds)

        for name, data in plan.files.items():
            with contextlib.suppress(OSError, ValueError):
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(data)
        # As in a kernel, a module beside the notebook comes before an installed one.
        installed = (place for place, path in enumerate(sys.path) if path.endswith("-packages"))
        sys.path.insert(next(installed, len(sys.path)), str(Path.cwd()))
        self.seed(seed)
        self.notebook.pinned = {name: self._borrowed(name) for name in lent}
        self.pauses = self.notebook.run(plan, starting)

    def resume(self, wanted: set[str]) -> list[str] | None:
        """Runs on to the next self-check of these functions, and names them. None at the end."""
        return next((checked for checked in self.pauses if wanted.intersection(checked)), None)

    def describe(self, name: str, seed: int) -> dict[str, Any]:
        """What the judge needs to know before it tests a function."""
        self.seed(seed)
        notebook, reach = self.notebook, Reach([name], self.namespace)
        self.met = set()
        return {
            "written": notebook.is_written(name),
            "error": notebook.errors.get(name),
            "code": notebook.code_of(name, reach.names),
            "fingerprint": reach.fingerprint(),
            "gaps": list(notebook.gaps_of(reach.names)),
        }

    def gaps_met(self) -> list[Gap]:
        """What lay behind the errors of the calls since `describe`."""
        return list(self.met)

    def observe(self, name: str, probe: Function, cases: list[Case], mistake: str = "") -> Any:
        namespace = with_mistake(self.namespace, name, mistake) if mistake else self.namespace
        return observe(probe, self._timed(namespace.get(name)), cases, namespace, self._met)

    def value_of(self, name: str) -> Any:
        return wire.listed(self.namespace[name])

    def serve_call(self, name: str, request: bytes) -> bytes:
        return wire.serve_call(self.namespace[name], request)

    serve_loan = serve_call  # in a child that ran the instructor's solution

    def run_guard(self, code: bytes, functions: list[str], values: dict[str, Any]) -> Any:
        """Runs a test in a child that holds no student's code. The `functions` are another's."""
        _allow(self.policy.total_seconds)
        scope = {"__name__": "__main__"} | values | {n: self._borrowed(n) for n in functions}
        body, last = marshal.loads(code)
        exec(body, scope)
        return score_of(eval(last, scope))

    def open_test_cells(self, *arguments: Any) -> None:
        self.test_cells = TestCells(self.notebook, *arguments)

    def in_test_cells(self, seconds: float, method: str, *arguments: Any) -> Any:
        _allow(seconds)
        return getattr(self.test_cells, method)(*arguments)

    def become(self, command: list[str]) -> None:
        """Turns this child into a shell that runs another's `!command` in the given folder."""
        os.dup2(output := os.open(self.output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), 1)
        os.dup2(output, 2)
        os.chdir(command[1])
        arguments = ["bash", "--norc", "-c", command[0]]
        os.execve("/bin/bash", arguments, os.environ | {"PATH": os.defpath})

    def run_all(self, *arguments: Any) -> list[runner.Run]:
        self.seed(0)  # so that a message does not depend on what was tried before
        return runner.run_all(self.namespace, *arguments)

    def define(self, code: str) -> None:
        """Makes these edited definitions the notebook's own."""
        exec(runner.compiled(code), self.namespace)

    def _met(self, error: BaseException) -> None:
        self.met |= self.notebook.gaps_behind(error)

    def _borrowed(self, name: str) -> Function:
        """Stands for a function of another process."""

        def send(request: bytes) -> bytes:
            reply = self._exchange(wire.pack(["borrow", [name, request]]))
            if not isinstance(reply, bytes):
                raise getattr(builtins, reply[0])(reply[1])
            return reply

        return lambda *arguments, **named: wire.call_across(send, *arguments, **named)

    def _run_command(self, command: str) -> str:
        self.output.touch()
        self._exchange(wire.pack(["command", [command, str(Path.cwd())]]))
        text = self.output.read_text(errors="replace")
        self.output.unlink()
        return text

    def _timed(self, function: Any) -> Function:
        renew_at = 0.0

        def timed(*arguments: Any, **named: Any) -> Any:
            nonlocal renew_at
            if (now := monotonic()) > renew_at:  # setting the timer costs more than most calls
                renew_at = now + RENEW_SECONDS
                _allow(self.policy.call_seconds + RENEW_SECONDS)
            return function(*arguments, **named)

        return timed

    def _tell(self, message: bytes) -> None:
        self.writer.write(wire.framed(message))
        self.writer.flush()

    def _exchange(self, message: bytes) -> Any:
        self._tell(message)
        return pickle.loads(wire.unframed(self.reader.read, most=1 << 32))
