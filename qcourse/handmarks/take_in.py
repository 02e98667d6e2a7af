"""Take markers' files into the gradebook."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import Master
from qcourse.handmarks.files import Proposal, read_proposals
from qcourse.handmarks.ledger import Ledger, alias
from qcourse.handmarks.rubric import guides
from qcourse.handmarks.versions import Version
from qcourse.records.database import opened
from qcourse.records.facts import Basis, bases
from qcourse.records.gradebook import Book, points_in
from qcourse.records.scorecard import number
from qcourse.records.store import Store, store_of


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _by_subject(proposals: Iterable[Proposal]) -> dict[str, dict[str, list[Proposal]]]:
    found: dict[str, dict[str, list[Proposal]]] = defaultdict(lambda: defaultdict(list))
    for proposal in proposals:
        found[proposal.about][proposal.cell].append(proposal)
    return found


def _change(then: list[object] | None, now: Basis | None) -> str:
    """Why a mark is not for what is there now. Empty if it is."""
    if now is None:
        return "the work is no longer graded"
    parts = zip(("answer", "automatic mark", "maximum"), then or [None], now[1:], strict=False)
    return next((f"the {name} changed meanwhile" for name, a, b in parts if a != b), "")


class _Taking:
    def __init__(self, course: Course, ledger: Ledger) -> None:
        self.course, self.ledger, self.master = course, ledger, ledger.book.master
        self.said: list[str] = []
        self.counts = Counter[str]()

    def items(self, proposals: list[Proposal]) -> None:
        wished = _by_subject(proposals)
        for cell, guide in self.ledger.guides.items():
            for text in guide.items:
                item = self.ledger.item(cell, text)
                if item.offer([proposal.version for proposal in wished[text][cell]]):
                    points, who = number(item.current.value), item.current.marker
                    self.said.append(f"{cell}: {who} made “{text}” worth {points}, for everyone.")
                elif item.disputed and wished[text][cell]:
                    wishes = ", ".join(f"{v.marker} {number(v.value)}" for v in item.disputed)
                    self.counts["conflicts"] += 1
                    self.said.append(
                        f"Conflict: the points of “{text}” in {cell}: {wishes}. "
                        f"It stays at {number(item.current.value)}."
                    )
                self.ledger.put_item(cell, text, item)

    def reprice(self, student: str) -> None:
        """A mark that was in doubt stays so, since it keeps what it was given for."""
        for cell in self.ledger.repriced:
            grade = self.ledger.grade(student, cell)
            value = self.ledger.value(grade, cell)
            if value != self.ledger.priced(cell, value):
                given_for = self.ledger.book.entry(self._store(student)).hand_marks[cell].given_for
                self.ledger.put_mark(grade, cell, self.ledger.mark(grade, cell), given_for)
                self.counts["repriced"] += 1

    def _store(self, student: str) -> Store:
        return store_of(self.course, self.master.name, student)

    def marks(self, student: str, by_cell: dict[str, list[Proposal]]) -> None:
        name = self.ledger.book.entry(store := self._store(student)).name
        now = bases(self.master, result) if (result := store.result()) else {}
        for cell, proposals in by_cell.items():
            where = f"{f'{name} ({student})' if name else student}, {cell}"
            if cell in self.ledger.guides and self.ledger.grade(student, cell)["id"]:
                self._mark(student, cell, proposals, now.get(cell), where)
            else:
                self.said.append(f"Not taken: {where}: the gradebook has no such cell.")

    def _mark(
        self, student: str, cell: str, proposals: list[Proposal], now: Basis | None, where: str
    ) -> None:
        mark, fitting = self.ledger.mark(grade := self.ledger.grade(student, cell), cell), []
        past = mark.past.union(*(proposal.version.replaces for proposal in proposals))
        for proposal in {c.version.id: c for c in proposals if c.version.id not in past}.values():
            version = proposal.version._replace(
                value=self.ledger.priced(cell, proposal.version.value)
            )
            if change := _change(proposal.given_for, now):
                self.said.append(f"Not taken: {where}: {self._told(cell, version)}, but {change}.")
                self.counts["changed"] += 1
            else:
                fitting.append(version)
        self.counts["known"] += all(proposal.version.id in past for proposal in proposals)
        if not fitting:
            return
        if mark.offer(fitting):
            self.ledger.put_mark(grade, cell, mark, now)
            self.counts["taken"] += 1
            return
        self.ledger.put_lineage(grade, cell, mark)
        rivals = "; ".join(self._told(cell, version) for version in mark.disputed)
        stays = f"{self._told(cell, mark.current)}, which stays" if mark.current.value else ""
        self.said.append(f"Conflict: {where}: {rivals}; {stays or 'neither was taken'}.")
        self.counts["conflicts"] += 1

    def _told(self, cell: str, version: Version) -> str:
        value, order = version.value, list(self.ledger.points[cell])
        if not value:
            return f"{version.marker} took the mark back"
        keys = [str(at) for at, text in enumerate(order, 1) if text in value["ticks"]]
        details = [f"ticked {', '.join(keys)}"] * bool(keys)
        details += [f"“{' '.join(value['comment'].split())[:60]}”"] * bool(value["comment"])
        score = number(self.ledger.score(cell, value)) or "no score"
        return f"{version.marker} gave {score}" + f" ({'; '.join(details)})" * bool(details)


def take_marks(course: Course, master: Master, paths: Iterable[Path]) -> list[str]:
    """Also brings each mark in line with its rubric's points. Returns what to say."""
    files = {path: read_proposals(path, master.name) for path in map(Path, paths)}
    students = {alias(master.name, student): student for student in course.students()}
    for path, (marks, _) in files.items():
        if marks and not any(proposal.about in students for proposal in marks):
            raise CourseError(f"{path} is for another course's students. No mark changed.")
    with opened(course) as gradebook:
        if points_in(gradebook, master) is None:
            if files:
                raise CourseError(f"The gradebook is new. Run `qcourse grade {master.name}` first.")
            return []
        taking = _Taking(course, Ledger(Book(course, master, gradebook), guides(course, master)))
        taking.items([proposal for _, items in files.values() for proposal in items])
        proposals = _by_subject(proposal for marks, _ in files.values() for proposal in marks)
        for known_as, student in students.items():
            taking.reprice(student)
            if known_as in proposals:
                taking.marks(student, proposals.pop(known_as))
        taking.ledger.book.commit()

    counts, said = taking.counts, taking.said
    if files:
        before = f"; {counts['known']:,} had been taken in before" * bool(counts["known"])
        files_read = counted(len(files), "file")
        said.insert(0, f"Took in {counted(counts['taken'], 'mark')} from {files_read}{before}.")
    if counts["repriced"]:
        said.append(f"The rubric's new points changed {counted(counts['repriced'], 'mark')}.")
    if proposals:
        said.append(
            f"Not taken: the marks of {counted(len(proposals), 'student')} who left no work here."
        )
    if counts["conflicts"] or counts["changed"]:
        said.append(f"To settle these, run `qcourse mark {master.name}`: its page asks for them.")
    return said
