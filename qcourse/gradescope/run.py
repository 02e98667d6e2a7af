"""What the autograder's two scripts call, from /autograder/source."""

import json
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from qcourse import archives
from qcourse.errors import CourseError, GraderFault
from qcourse.gradescope.results import HURRIED, results
from qcourse.grading.grade import grade, grader_failure
from qcourse.grading.model import GRADED, GRADER_ERROR, Autograded, Master
from qcourse.grading.notebook_process import forget_sandboxes
from qcourse.grading.self_checks import self_checks
from qcourse.grading.submission import choose
from qcourse.grading.trial import prove_tests
from qcourse.grading.variants import plain_id

PRIVATE = "source", "submission", "results"
OTHER_ID = "other-id"  # a status
TYPE_YOUR_ID = "Type into `student_id` the student id or the email that Gradescope has for you."


def _master(root: Path) -> Master:
    master = pickle.loads((root / "source/master.pickle").read_bytes())
    secrets = *(str(root / name) for name in PRIVATE), str(Path.home())
    return replace(master, policy=replace(master.policy, secrets=secrets))


def _hurried(master: Master) -> Master:
    """Under these limits, a notebook ends in time even if none of its functions does."""
    policy = master.policy
    shorter = replace(
        policy,
        call_seconds=min(policy.call_seconds, 1),
        total_seconds=min(policy.total_seconds, 3),
        cell_seconds=min(policy.cell_seconds, 3),
        idle_seconds=min(policy.idle_seconds, 1),
    )
    return replace(master, policy=shorter)


def _is_a_submitters(student_id: str, root: Path) -> bool:
    """Nothing is known of the class here, so the id must be one that Gradescope has for them."""
    users = json.loads((root / "submission_metadata.json").read_bytes()).get("users", [])
    ids = [str(user.get(key) or "") for user in users for key in ("sid", "email", "name")]
    known = {plain_id(text) for own in ids for text in (own, own.partition("@")[0])}
    return bool(student_id) and (plain_id(student_id) in known or not users)


def grade_submission(root: Path, is_hurried: bool) -> None:
    master = _hurried(_master(root)) if is_hurried else _master(root)
    entries = (entry for entry in archives.in_folder(root / "submission") if not entry.unsafe)
    files, checked = archives.Allowance().read(archives.notebooks_first(entries)), []
    try:
        result = grade(master, files)[0]
        chosen = choose(master, files) if result.status == GRADED else {}
        for notebook in (notebook for notebook in master.notebooks if notebook.title in chosen):
            checked += self_checks(notebook, chosen[notebook.title])
    except (CourseError, GraderFault) as error:
        result = grader_failure(error)
    if master.has_variants and not _is_a_submitters(result.student_id, root):
        result = Autograded(OTHER_ID, [TYPE_YOUR_ID]) if result.status == GRADED else result
    if result.status == GRADER_ERROR or result.from_source:
        print(*result.notes, result.from_source)  # which only the instructor sees
    result.notes += [HURRIED] * (is_hurried and result.status == GRADED)
    (root / "results/results.json").write_text(
        json.dumps(results(master, result, checked), indent=1)
    )


def main(step: str) -> None:
    root = Path.cwd().parent
    try:
        if step == "prove":
            prove_tests(_master(root))
        else:
            grade_submission(root, step == "hurried")
    except CourseError as error:
        sys.exit(str(error))
    finally:
        forget_sandboxes()


if __name__ == "__main__":
    main(sys.argv[1])
