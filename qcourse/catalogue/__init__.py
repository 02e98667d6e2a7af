"""The instructor's side of each exercise: its right answer and its known mistakes."""

from typing import Any

from qcourse.catalogue import deep, exploration, measures, quiz, sweeps, tables, updates, variants

CATALOGUE = {
    exercise.name: exercise
    for topic in (tables, updates, quiz, exploration, measures, sweeps, variants, deep)
    for exercise in topic.EXERCISES
}


def stored_checks(todos: dict[str, list[str]]) -> dict[str, dict[str, Any]]:
    """The data for a notebook's self-checks. The build replaces this call with its result.

    A function that is not in the catalogue is checked by its visible assertions alone.
    """
    return {
        name: {"todo": todo} | (CATALOGUE[name].stored if name in CATALOGUE else {})
        for todo, names in todos.items()
        for name in names
    }
