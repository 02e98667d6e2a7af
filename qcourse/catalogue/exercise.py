"""One catalogue entry: a right implementation, small examples, and the known mistakes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qcourse.kit.probes import Case, Function, Reading


@dataclass(eq=False)
class Exercise:
    """What the self-check, the hidden tests and the feedback know about one function.

    `right` and the mistakes are run through `probe`, as a student's function is. Where `modelled`
    is set they take a case and return its reading at once, which suits chance and figures.
    """

    name: str
    probe: Function
    right: Function
    examples: list[Case]
    mistakes: dict[str, tuple[str, Function]]  # title: (what a teacher would say, the wrong code)
    advice: str  # for a wrong answer that is not in the catalogue
    modelled: bool = False
    helper: bool = False  # other answers may call it, and `right` is quick on any arguments
    signs: dict[str, tuple[str, str]] = field(default_factory=dict)  # title: (a telltale name, why)
    libraries: list[str] = field(default_factory=list)
    praise: str = ""

    def reading(self, implementation: Function, case: Case) -> Reading:
        return implementation(**case) if self.modelled else self.probe(implementation, **case)

    @cached_property
    def stored(self) -> dict[str, Any]:
        """Inputs and outputs only: all that a self-check needs, and no solution."""
        right = [self.reading(self.right, case) for case in self.examples]
        mistakes = {}
        for title, (why, wrong) in self.mistakes.items():
            readings = [self._wrong_reading(wrong, case) for case in self.examples]
            mistakes[title] = why, {i: r for i, r in enumerate(readings) if r != right[i]}
        return {
            "probe": self.probe,
            "cases": self.examples,
            "right": right,
            "mistakes": mistakes,
            "signs": self.signs,
            "advice": self.advice,
            "libraries": self.libraries,
            "praise": self.praise,
        }

    def _wrong_reading(self, wrong: Function, case: Case) -> Reading:
        try:
            return self.reading(wrong, case)
        except (IndexError, KeyError, ValueError) as error:
            return {"error": type(error).__name__}


def rows(names: str, *values: tuple[Any, ...]) -> list[Case]:
    """Cases from a line of parameter names and a tuple of values for each."""
    return [dict(zip(names.split(), row, strict=True)) for row in values]
