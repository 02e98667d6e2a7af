"""Tell an error that the grader's machine caused from one that the student would have seen too."""

import traceback

BY_MODULE = {
    "socket": "the network",
    "multiprocessing": "processes of its own",
    "shutil": "the right to set a file's mode or times",
}
# What Python has gained since 3.11 that a course is likely to use.
NEWER = {
    "copy": ["replace"],
    "heapq": ["heapify_max", "heappop_max", "heappush_max"],
    "itertools": ["batched"],
    "math": ["fma", "fmax", "fmin", "sumprod"],
    "operator": ["is_none", "is_not_none"],
    "random": ["binomialvariate"],
}


def want_of(error: BaseException | None) -> str | None:
    """What the code asked for in vain, and the student may have had."""
    for _ in range(10):
        if error is None:
            break
        if isinstance(error, ImportError):
            return f"the library {error.name or ''} ({error})"
        if isinstance(error, ChildProcessError):
            return str(error)
        if isinstance(error, FileNotFoundError):
            return f"a file that was not handed in ({error})"
        if isinstance(error, AttributeError):
            module = getattr(error.obj, "__name__", "")
            if error.name in NEWER.get(module, ()):
                return f"a newer Python, for {module}.{error.name}"
        for frame, _ in traceback.walk_tb(error.__traceback__):
            module = str(frame.f_globals.get("__name__")).split(".")[0]
            if isinstance(error, OSError) and module in BY_MODULE:
                return BY_MODULE[module]
        error = error.__cause__ or (error.__context__ if isinstance(error, OSError) else None)
    return None
