"""A course folder: its settings, its paths and its lock."""

import contextlib
import functools
import itertools
import logging
import sys
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from dateutil.tz import tzlocal
from filelock import FileLock, Timeout
from traitlets import Bool, Dict, Float, Int, List, TraitError, Unicode
from traitlets.config import Config, Configurable

from qcourse.errors import CourseError
from qcourse.sandbox.policy import Policy

if TYPE_CHECKING:  # a worker that renders pages must not wait for nbgrader
    from nbgrader.coursedir import CourseDirectory


class QCourse(Configurable):
    """The `c.QCourse` settings of nbgrader_config.py."""

    plugged_in = Bool(False, help="Set by `plug_in`.").tag(config=True)
    call_seconds = Float(5, min=0.1, help="CPU time of one call.").tag(config=True)
    total_seconds = Int(30, min=1, help="CPU time of all calls of a function.").tag(config=True)
    cell_seconds = Float(10, min=0.1, help="CPU time of a needed statement.").tag(config=True)
    idle_seconds = Float(10, min=0.1, help="Time that a function may sleep.").tag(config=True)
    memory_mb = Int(2048, min=64, help="Memory beyond the libraries'.").tag(config=True)
    scratch_mb = Int(64, min=1, help="Size of the files that it writes.").tag(config=True)
    confine = Bool(True, help="False runs students' code with all your rights.").tag(config=True)
    seed = Int(0, help="Changes the generated test inputs.").tag(config=True)
    term = Unicode("", help="Changes each student's variant.").tag(config=True)
    earlier_terms = List(Unicode(), help="Folders of work to compare with.").tag(config=True)
    timezone = Unicode("", help="The zone of times that name none.").tag(config=True)
    late_policy = Dict(help="The fields of a LatePolicy.").tag(config=True)
    term_tiers = Dict(
        Dict(Unicode()), help="By tier, lowest first: each assignment's own tier."
    ).tag(config=True)


class LatePolicy(msgspec.Struct, forbid_unknown_fields=True):
    # Of the maximum, for each day that has begun.
    percent_per_day: Annotated[float, msgspec.Meta(ge=0, le=100)]
    grace_minutes: Annotated[float, msgspec.Meta(ge=0)] = 0
    cap_percent: Annotated[float, msgspec.Meta(ge=0, le=100)] = 100


class Course:
    def __init__(self, directory: "CourseDirectory", config: Config) -> None:
        self.directory, self.config, self.root = directory, config, Path(directory.root)
        self.stores: dict[tuple[str, str], Any] = {}  # what has been read since the lock was taken
        try:
            self.settings = QCourse(config=config)
        except TraitError as error:
            raise CourseError(f"nbgrader_config.py: {error}") from None

    @classmethod
    def here(cls) -> "Course":
        """The course in the working folder, configured as nbgrader itself would find it."""
        from nbgrader.apps.baseapp import NbGrader
        from nbgrader.coursedir import CourseDirectory

        if not Path("nbgrader_config.py").exists():
            raise CourseError(
                "There is no nbgrader_config.py here. Change to a course folder, or make one with "
                "`qcourse init DIR`."
            )
        if (folder := str(Path.cwd())) not in sys.path:  # for plug-ins, as nbgrader does
            sys.path.append(folder)
        app = NbGrader(raise_config_file_errors=True, log_level=logging.ERROR)
        try:
            app.load_config_file(suppress_errors=False)
        except Exception as error:
            raise CourseError(f"nbgrader_config.py cannot be read: {error!r}") from None
        return cls(CourseDirectory(config=app.config), app.config)

    @property
    def policy(self) -> Policy:
        limits = self.settings
        return Policy(
            limits.call_seconds,
            limits.total_seconds,
            limits.cell_seconds,
            limits.idle_seconds,
            limits.memory_mb,
            limits.scratch_mb,
            limits.confine,
            secrets=(str(self.root), str(Path.home())),
        )

    @functools.cached_property
    def zone(self) -> tzinfo:
        """The zone in which times are typed and shown. The default is this machine's."""
        try:
            return ZoneInfo(self.settings.timezone) if self.settings.timezone else tzlocal()
        except (ZoneInfoNotFoundError, ValueError):
            raise CourseError(f"{self.settings.timezone!r} is not a time zone.") from None

    @functools.cached_property
    def late_policy(self) -> LatePolicy | None:
        if not (given := self.settings.late_policy):
            return None
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(given, LatePolicy)
        raise CourseError(
            f"c.QCourse.late_policy is {given}. It takes percent_per_day, and perhaps "
            "grace_minutes and cap_percent. Each is a number from 0 up, and a percentage up to 100."
        )

    def folder(self, step: str, student: str, assignment: str) -> Path:
        """`step` is source, release, submitted, autograded or feedback."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(self.directory.format_path(name, student, assignment))

    def notebook(self, step: str, assignment: str, title: str = "") -> Path:
        return self.folder(step, ".", assignment) / f"{title or assignment}.ipynb"

    def reports(self, assignment: str) -> Path:
        return self.root / "reports" / assignment

    def assignments(self) -> list[str]:
        """Ordinary nbgrader assignments too."""
        folders = self.folder("source", ".", ".").glob("[!.]*")
        return sorted(folder.name for folder in folders if any(folder.glob("*.ipynb")))

    def students(self, assignment: str | None = None, step: str | None = None) -> list[str]:
        """Those with a folder for this assignment in this step, or else all that have any."""
        steps = [step] if step else ["submitted", "autograded"]
        parents = (str(self.folder(each, "\0", ".")).split("\0")[0] for each in steps)
        names = {path.name for parent in parents for path in Path(parent).glob("[!.]*/")}
        names -= set(self.directory.student_id_exclude.split(","))
        return sorted(
            name
            for name in names
            if not (assignment and step) or self.folder(step, name, assignment).is_dir()
        )

    def refuse_if_ungraded(self, assignment: str) -> None:
        if not self.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """One run at a time. The system lets go of the lock when its holder dies."""
        lock = FileLock(self.root / ".qcourse.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print("Waiting for another run in this course to finish ...", file=sys.stderr)
            lock.acquire()
        try:
            self.stores.clear()
            yield
        finally:
            if self.directory.groupshared:
                self._share()
            lock.release()

    def _share(self) -> None:
        """Lets the group change all that we make, as nbgrader's `groupshared` asks."""
        steps = "release", "submitted", "autograded", "feedback"
        tops = [*(self.folder(step, ".", ".") for step in steps), self.root / "reports"]
        paths = [self.root / "gradebook.db", self.root / ".qcourse.lock", *tops]
        for path in itertools.chain(paths, *(top.rglob("*") for top in tops)):
            with contextlib.suppress(FileNotFoundError, PermissionError):  # a colleague's file
                if not path.is_symlink():
                    path.chmod(path.stat().st_mode | (0o2770 if path.is_dir() else 0o660))


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Writes all of the file or none of it, whenever the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".partial")
    with partial.open("wb") as out:
        yield out
    partial.chmod(0o664 if path.parent.stat().st_mode & 0o020 else 0o644)
    partial.replace(path)


def write_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as out:
        out.write(data)
