"""`qcourse build`: nbgrader's own generate_assignment, between checks."""

import re
import shutil

from qcourse.build import handed_out
from qcourse.build.audit import secrets_of
from qcourse.build.generate import generate
from qcourse.build.given_share import code_lines
from qcourse.build.proof import Proof
from qcourse.course import Course, write_whole
from qcourse.errors import naming, raise_all
from qcourse.grading.model import Master
from qcourse.grading.side_files import HOW_TO_HAND_OUT
from qcourse.source import notebook_in

LITTER = re.compile(r"(^|/)(\.|__pycache__)")


def build(course: Course, master: Master) -> list[str]:
    """Replaces the release only if every check passes. Returns what to tell the instructor."""
    name, secrets, problems, said = master.name, secrets_of(course), [], []
    proofs = {notebook.title: Proof(course, notebook) for notebook in master.notebooks}
    set_up_cells = {title: proof.set_up for title, proof in proofs.items()}
    for title, data in generate(course, master, set_up_cells, record=False).items():
        proof, release = proofs[title], notebook_in(data)
        with naming(name, title):
            proof.check(release, secrets)
        problems += [f"In source/{name}/{title}.ipynb: {problem}" for problem in proof.problems]
        given, solved = code_lines(release), code_lines(proof.original)
        share = f"{given / (solved or 1):.0%} of the code is given ({given} of {solved} lines)"
        label = f"{name}/{title}" if master.members else name
        said += [f"{label}: {', '.join(proof.findings)}. {share}.", *proof.remarks]
    raise_all(problems)

    files = {file: data for proof in proofs.values() for file, data in proof.files.items()}
    for title, data in generate(course, master, set_up_cells, record=True).items():
        handed_out.remember(course, name, title, notebook_in(data))
        files[f"{title}.ipynb"] = data
    shutil.rmtree(target := course.folder("release", ".", name), ignore_errors=True)
    for file, data in files.items():
        write_whole(target / file, data)

    if beside := sorted({file for proof in proofs.values() for file in proof.beside}):
        said.append(f"Hand out with the notebook: {', '.join(beside)}.")
    folder = course.folder("source", ".", name)
    in_source = (
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
    if left_out := sorted(
        file for file in in_source if file not in files and not LITTER.search(file)
    ):
        said.append(
            f"Left out of the release: {', '.join(left_out)}. To hand one out, {HOW_TO_HAND_OUT}"
        )
    return said
