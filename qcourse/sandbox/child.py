"""The only place where a student's code runs. Nothing that it sends back is trusted."""

import __future__

import contextlib
import functools
import linecache
import os
import pickle
import random
import resource
import signal
import sys
import types
from typing import Any, BinaryIO
from unittest import mock

import numpy as np

from qcourse.kit.probes import Function, error_reading, observe
from qcourse.sandbox import wire
from qcourse.sandbox.policy import Policy

OUT_OF_MEMORY = 77  # an exit code


def limit(policy: Policy, baseline_bytes: int) -> None:
    limits = {
        resource.RLIMIT_CPU: policy.total_seconds,
        resource.RLIMIT_AS: baseline_bytes + (policy.memory_mb << 20),
        resource.RLIMIT_FSIZE: policy.scratch_mb << 20,
        resource.RLIMIT_NOFILE: 32,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with contextlib.suppress(ValueError):  # the machine's own limit is lower already
            resource.setrlimit(kind, (most, most))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def copy_back(originals: Any, changed: Any) -> None:
    """Repeats, on this side of the wire, what a call did to its arguments."""
    for original, after in zip(originals, changed, strict=True):
        if isinstance(original, np.ndarray | list):
            original[:] = after
        elif isinstance(original, dict):
            original.clear()
            original.update(after)


class Server:
    """Answers the judge's requests, each of which names one of its methods."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO, policy: Policy) -> None:
        self.reader, self.writer, self.policy = reader, writer, policy
        sys.modules["__main__"] = types.ModuleType("__main__")
        self.namespace = vars(sys.modules["__main__"])
        # IPython supplies these two, and exported scripts call the second for every magic.
        self.namespace |= {"display": print, "get_ipython": mock.Mock}

    def serve(self) -> None:
        try:
            request = self._exchange("ready", None)
            while True:
                # SIGPROF has no handler, so it ends the process whatever the code catches.
                signal.setitimer(signal.ITIMER_PROF, self.policy.call_seconds)
                try:
                    reply = "done", getattr(self, request[0])(*request[1:])
                except MemoryError:
                    raise
                except BaseException as error:
                    reply = "raised", error_reading(error)
                request = self._exchange(*reply)
        except MemoryError:
            os._exit(OUT_OF_MEMORY)

    def seed(self, seed: int) -> None:
        """Seeds every usual source of chance, so that a regrade gives the same marks."""
        random.seed(seed)
        np.random.seed(seed)
        vars(np.random.bit_generator)["randbits"] = random.Random(seed + 1).getrandbits

    def run(self, name: str, code: str) -> None:
        """Runs one statement. The function under test survives a later variable of its name."""
        file, before = f"answer-{len(linecache.cache)}", self.namespace.get(name)
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        try:
            exec(compile(code, file, "exec", __future__.annotations.compiler_flag), self.namespace)
        finally:
            if callable(before) and not callable(self.namespace.get(name)):
                self.namespace[name] = before

    def lend(self, name: str) -> None:
        """Binds a name to a function that the judge runs on its own side."""

        def borrowed(*arguments: Any, **named: Any) -> Any:
            returned, changed = self._exchange("borrow", [name, list(arguments), named])
            copy_back(arguments, changed)
            return returned

        self.namespace[name] = borrowed

    def observe(self, name: str, probe: Function, cases: list[dict[str, Any]]) -> Any:
        return observe(probe, self._timed(name), cases)

    def call(self, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        return [self._timed(name)(*arguments, **named), [*arguments, *named.values()]]

    def _timed(self, name: str) -> Function:
        function, seconds = self.namespace[name], self.policy.call_seconds

        @functools.wraps(function)
        def timed(*arguments: Any, **named: Any) -> Any:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            return function(*arguments, **named)

        return timed

    def _exchange(self, kind: str, content: Any) -> Any:
        self.writer.write(wire.framed(wire.pack([kind, content])))
        self.writer.flush()
        return pickle.loads(wire.unframed(self.reader.read))
