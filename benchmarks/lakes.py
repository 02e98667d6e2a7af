"""Whether ownlake is fair to every student: python -m benchmarks.lakes [IDS]"""

import random
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.common import show
from lessons.helpers.agent_probes import policy_learned
from lessons.helpers.exact import best_possible_success, exact_success
from lessons.helpers.lakes import lake_of, way_taken
from lessons.helpers.variants import variant_seed
from tests.notebooks import by_id, load

ASKED = [("discounts", "long"), ("discounts", "short"), ("costs", "middle"), ("costs", "short")]
SOLUTION = load("source", "ownlake")


def lake_for(number):
    return lake_of(variant_seed(f"s{number:05}", "benchmark"))


def passes(lake, name, way, choice):
    taken = way_taken(lake, choice) if name == "discounts" else way_taken(lake, 0.999, *choice)
    return taken == f"the {way} way"


def a_students_choice(lake, name, way, rng):
    """The first of some random tries that passes. Costs are tried in proportion to the prize."""
    while True:
        small = 10 ** rng.uniform(-3, -0.5)
        choice = 1 - small if name == "discounts" else (-small * lake.prize, 0)
        if passes(lake, name, way, choice):
            return choice


def measure(number):
    lake, rng = lake_for(number), random.Random(number)
    code = {"np": np, "lake": lake, "way_taken": way_taken}
    for cell in "todo2-agent", "todo2-train", "todo3-discounts", "todo3-costs", "todo5":
        exec(by_id(SOLUTION, cell)["source"], code)
    assert all(passes(lake, name, way, code[name][way]) for name, way in ASKED), lake
    env, classmate = lake.env(), lake_for(number + 1)
    ceiling, policy = (
        best_possible_success(env),
        policy_learned(code["learn_within_budget"], lake, number),
    )
    copied = {
        f"a classmate's {name}[{way!r}] passes": passes(
            classmate, name, way, a_students_choice(lake, name, way, rng)
        )
        for name, way in ASKED
    }
    return copied | {
        "all four of a classmate's choices pass": all(copied.values()),
        "the ceiling": ceiling,
        "one run of the solution, as a share of that": exact_success(env, policy) / ceiling,
    }


def main(count=1000):
    with ProcessPoolExecutor() as pool:
        columns = defaultdict(list)
        for row in pool.map(measure, range(count), chunksize=20):
            for label, value in row.items():
                columns[label].append(value)
    show("different lakes", len({lake_for(number) for number in range(count)}), "")
    for label, values in columns.items():
        spread = f"from {min(values):.2%} to {max(values):.2%}"
        print(f"{label}: mean {statistics.mean(values):.2%}, {spread}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
