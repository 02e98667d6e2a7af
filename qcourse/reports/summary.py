"""The closing lines of a run."""

import os
import statistics

from qcourse.course import Course
from qcourse.grading.model import Master
from qcourse.reports.overview import commonest_mistakes, needing_a_person
from qcourse.reports.standing import Standing, number

SHOWN = 8  # students of one group; the class report has all


def summary(
    course: Course, master: Master, standings: list[Standing], fresh: int | None = None
) -> list[str]:
    scored = [s for s in standings if s.score is not None]
    head = f"{master.name}: {len(scored)} of {len(standings)} submissions have a score"
    partly = fresh not in (None, len(standings))
    lines = [f"{head} ({fresh} graded now, the rest unchanged)." if partly else f"{head}."]
    if scored:
        scores = [s.score or 0 for s in scored]
        lines.append(
            f"  Median {number(statistics.median(scores))} of {number(scored[0].max_score)}, "
            f"lowest {number(min(scores))}, highest {number(max(scores))}."
        )
        for line in scored[0].functions.values():
            if line.earned is None and line.finding and not line.waiting:
                lines.append(f"  {line.name} was not graded: {line.finding.example}.")
    for mistake in commonest_mistakes(standings)[:3]:
        lines.append(f"  Mistake in {mistake.function}: {mistake.title} ({len(mistake.makers)})")
    for title, members in needing_a_person(standings).items():
        names = ", ".join(s.who for s, _ in members[:SHOWN]) + ", ..." * (len(members) > SHOWN)
        detailed = any(detail for _, detail in members)
        lines.append(f"  {title} ({len(members)}):" + ("" if detailed else f" {names}"))
        lines += [f"    {s.who}: {detail}" for s, detail in members[:SHOWN] if detail]
    reports = os.path.relpath(course.reports(master.name))
    feedback = os.path.relpath(course.folder("feedback", "<student>", master.name))
    return [
        *lines,
        f"Class report: {reports}/report.html",
        f"Marks:        {reports}/grades.csv",
        f"Feedback:     {feedback}/{master.name}.html",
    ]
