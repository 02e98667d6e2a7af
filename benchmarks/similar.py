"""Finding planted copies: python -m benchmarks.similar [PROGRAMS.json]

PROGRAMS.json holds real students' programs, as {"exercises": {name: {"right": {id: code}}}}. With
copydetect and compare50 installed, they are run on the same classes.
"""

import ast
import importlib.util
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import BIN, show, submission
from qcourse.build.master import load_master
from qcourse.build.sources import read_filled_in
from qcourse.course import Course
from qcourse.grading.document import read_cell
from qcourse.reports.similar import references_of, work_in
from qcourse.similarity.fingerprints import comments_in
from qcourse.similarity.pairs import similar_pairs

PLANTED, SEEDS = 12, range(1000, 1020)  # the weights were set on other seeds


def disguised(code, rng):
    tree = ast.parse(code)
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.arg)]
    own = {
        getattr(n, "id", None) or n.arg
        for n in nodes
        if not isinstance(getattr(n, "ctx", 0), ast.Load)
    }
    names = {name: f"v{rng.randrange(10**4)}" for name in sorted(own)}
    for node in nodes:
        field = "arg" if isinstance(node, ast.arg) else "id"
        setattr(node, field, names.get(getattr(node, field), getattr(node, field)))
    return ast.unparse(tree)


def real_class(exercises, seed):
    """Five answers each. Student 2k + 1 copies all from 2k, or five, three or two in disguise."""
    rng, pools = random.Random(seed), [[*one["right"].values()] for one in exercises.values()]
    columns = [rng.sample(pools[number % len(pools)], 150) for number in range(5)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    for k in range(PLANTED):
        for place in rng.sample(range(5), [5, 5, 3, 2][k % 4]):
            code = rows[2 * k][place]
            rows[2 * k + 1][place] = disguised(code, rng) if k % 4 else code
    return rows


def by_qcourse(rows):
    work = [
        {(kind, str(n)): read(code) for n, code in enumerate(row) for kind, read in KINDS.items()}
        for row in rows
    ]
    return [(pair.first, pair.second) for pair in similar_pairs(work, [{}], [])]


KINDS = {"code": str, "comments": comments_in}


def written_out(rows, folder):
    for number, row in enumerate(rows):
        Path(folder, f"{number}.py").write_text("\n\n".join(row))
    return [str(Path(folder, f"{number}.py")) for number in range(len(rows))]


def by_copydetect(rows):
    from copydetect import CodeFingerprint, compare_files

    with tempfile.TemporaryDirectory() as folder:
        prints = [CodeFingerprint(path, 25, 1) for path in written_out(rows, folder)]
    pairs = [(a, b) for b in range(len(rows)) for a in range(b)]
    return sorted(pairs, key=lambda p: -max(compare_files(prints[p[0]], prints[p[1]])[1]))[:PLANTED]


def by_compare50(rows):
    program = """if True:
        import compare50, json, pathlib, sys
        from compare50 import _api, _data, passes
        _api.Executor = _api.FauxExecutor
        paths = map(pathlib.Path, sys.argv[1:])
        steps = _data.Preprocessor(passes.structure.preprocessors)
        work = [compare50.Submission(p.parent, [p.name], preprocessor=steps) for p in paths]
        scores = _api.rank(work, [], set(), passes.structure, n=12)
        pairs = [(score.sub_a, score.sub_b) for score in scores]
        print(json.dumps([sorted(int(s.files[0].name.stem) for s in pair) for pair in pairs]))"""
    with tempfile.TemporaryDirectory() as folder:
        command = [BIN / "python", "-c", program, *written_out(rows, folder)]
        return [*map(tuple, json.loads(subprocess.check_output(command)))]


def on_real_programs(path):
    exercises = json.loads(Path(path).read_bytes())["exercises"]
    planted = {(2 * k, 2 * k + 1) for k in range(PLANTED)}
    for name, finder in (
        ("qcourse", by_qcourse),
        ("copydetect", by_copydetect),
        ("compare50", by_compare50),
    ):
        if importlib.util.find_spec(name):
            seeds = SEEDS if finder is by_qcourse else SEEDS[:5]
            lists = [set(finder(real_class(exercises, seed))) for seed in seeds]
            show(
                f"{name}: planted pairs listed, mean of {len(seeds)}",
                statistics.mean(len(one & planted) for one in lists),
                "",
            )
            show(
                f"{name}: other pairs listed",
                statistics.mean(len(one - planted) for one in lists),
                "",
            )


def on_frozenlake():
    """The second student of each of the first five pairs has the first one's notebook."""
    master = load_master(course := Course.here(), "frozenlake")
    solution = references_of(master, {}, [read_filled_in(course, "frozenlake", "frozenlake")])
    seeds = [90_000 + (number // 2 * 2 if number < 10 else number) for number in range(2000)]
    cells = ([*map(read_cell, submission(seed)["cells"])] for seed in seeds)
    work = [work_in(master, {"frozenlake": own}) for own in cells]
    handout = [cell["source"] for cell in master.notebook["cells"]]
    for count in 30, 200, 2000:
        start = time.perf_counter()
        pairs = similar_pairs(work[:count], [*solution.values()], handout)
        show(f"frozenlake, {count} students", time.perf_counter() - start)
        found = sum(seeds[pair.first] == [*seeds[:count], 0][pair.second] for pair in pairs)
        print(f"  {found} of 5 planted pairs, and {len(pairs) - found} others")


if __name__ == "__main__":
    for programs in sys.argv[1:]:
        on_real_programs(programs)
    on_frozenlake()
