"""The only place where a student's code runs. Nothing that it sends back is trusted."""

import contextlib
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

from qcourse.runtime.diagnosis import traits_of
from qcourse.runtime.probes import Case, Function, error_reading, observe, with_mistake
from qcourse.runtime.repair.workshop import Workshop
from qcourse.sandbox import objects, wire
from qcourse.sandbox.notebook import Gap, Notebook
from qcourse.sandbox.policy import OUT_OF_MEMORY, Plan, Policy
from qcourse.sandbox.reach import Reach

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

    def serve(self) -> None:
        try:
            request = self._exchange("ready", None)
            while True:
                if request[0] != "serve_loan":  # all calls of one loan share one limit
                    _allow(self.policy.call_seconds)
                try:
                    reply = "done", getattr(self, request[0])(*request[1:])
                except MemoryError:
                    raise
                except BaseException as error:
                    self._met(error)
                    reply = "raised", error_reading(error, self.namespace)
                request = self._exchange(*reply)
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
            self._tell("starting", text)
            is_patient = plan.is_trusted or text in plan.needed
            _allow(self.policy.cell_seconds if is_patient else GLANCE_SECONDS)

        for name, data in plan.files.items():
            with contextlib.suppress(OSError, ValueError):
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(data)
        sys.path.append(str(Path.cwd()))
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
            "mentions": sorted(reach.mentions),
            "traits": list(traits_of(self.namespace.get(name))[1:]),
            "fingerprint": reach.fingerprint(),
            "gaps": list(notebook.gaps_of(reach.names)),
        }

    def gaps_met(self) -> list[Gap]:
        """What lay behind the errors of the calls since `describe`."""
        return list(self.met)

    def observe(self, name: str, probe: Function, cases: list[Case], mistake: str = "") -> Any:
        namespace = with_mistake(self.namespace, name, mistake) if mistake else self.namespace
        return observe(probe, self._timed(namespace.get(name)), cases, namespace, self._met)

    def do(self, operation: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        """The result, and the arguments as they are afterwards."""
        return [objects.OPERATIONS[operation](*arguments, **named), [*arguments, *named.values()]]

    def open_workshop(self, name: str, code: str, probe: Function, cases: list[Case]) -> None:
        self.workshop = Workshop(name, code, self.namespace, probe, cases)

    def in_workshop(self, method: str, *arguments: Any) -> Any:
        return getattr(self.workshop, method)(*arguments)

    def serve_loan(self, name: str, request: bytes) -> bytes:
        """The other end of `_borrowed`, in a child that ran the instructor's solution."""
        arguments, named = wire.unpack(request)
        return wire.pack([self.namespace[name](*arguments, **named), [*arguments, *named.values()]])

    def _met(self, error: BaseException) -> None:
        self.met |= self.notebook.gaps_behind(error)

    def _borrowed(self, name: str) -> Function:
        def borrowed(*arguments: Any, **named: Any) -> Any:
            answer = self._exchange("borrow", [name, wire.pack([list(arguments), named])])
            if answer is None:
                raise TypeError(f"{name} cannot take these arguments")
            returned, changed = wire.unpack(answer)
            objects.copy_back([*arguments, *named.values()], changed)
            return returned

        return borrowed

    def _timed(self, function: Any) -> Function:
        renew_at = 0.0

        def timed(*arguments: Any, **named: Any) -> Any:
            nonlocal renew_at
            if (now := monotonic()) > renew_at:  # setting the timer costs more than most calls
                renew_at = now + RENEW_SECONDS
                _allow(self.policy.call_seconds + RENEW_SECONDS)
            return function(*arguments, **named)

        return timed

    def _tell(self, kind: str, content: Any) -> None:
        self.writer.write(wire.framed(wire.pack([kind, content], objects.keep)))
        self.writer.flush()

    def _exchange(self, kind: str, content: Any) -> Any:
        self._tell(kind, content)
        return pickle.loads(wire.unframed(self.reader.read, most=1 << 32))
