"""The warm-up's learning check. Its questions are in the notebook."""

from typing import Any

from qcourse.catalogue.exercise import Exercise
from qcourse.kit import probes
from qcourse.kit.readings import secret

# For each question, the right letter and what to say about every letter.
QUESTIONS: list[tuple[str, dict[str, str]]] = [
    ("b", {
        "a": "That is the number of the best action. The question asks what the state is worth.",
        "b": "A state is worth as much as its best action.",
        "c": "That is the average. The agent need not pick at random: it can choose.",
    }),
    ("c", {
        "a": "That is the target. The TD error compares it with the old value.",
        "b": "You left out the discount on the next state's value.",
        "c": "The TD error is the gap between the target and the old value.",
    }),
    ("a", {
        "a": "Without any weight on the future, the target is just the reward.",
        "b": "That happens with α = 0. Which term of the target does γ multiply?",
        "c": "That happens with γ = 1, where a late reward is as good as an early one.",
    }),
    ("c", {
        "a": "Random moves are rarely shortest, and luck would not work on every seed.",
        "b": "The update never stores a route. It changes one number at a time.",
        "c": "The target assumes the best next action, whatever is really done: off-policy.",
    }),
    ("b", {
        "a": "Sensors do not add states: each old state now comes in several versions.",
        "b": "Each old state splits into one new state for every level of the new sensor.",
        "c": "It would double if the new sensor had two levels.",
    }),
]  # fmt: skip


def _answer(question: int, letter: str) -> dict[str, Any]:
    return {"your answer": secret(repr(letter), salt=question)}


def _choosing(number: int, letter: str) -> probes.Function:
    return lambda question: _answer(question, letter) if question == number else {}


LEARNING_CHECK = Exercise(
    "learning_check",
    probes.quiz_answer,
    modelled=True,
    right=lambda question: _answer(question, QUESTIONS[question - 1][0]),
    examples=[{"question": number + 1} for number in range(len(QUESTIONS))],
    mistakes={
        f"question {number}, wrong choice {rank}": (reasons[letter], _choosing(number, letter))
        for number, (right, reasons) in enumerate(QUESTIONS, 1)
        for rank, letter in enumerate(sorted(set(reasons) - {right}), 1)
    },
    advice='Return a list of five letters, each "a", "b" or "c".',
    praise="\n".join(f"{n}. {reasons[right]}" for n, (right, reasons) in enumerate(QUESTIONS, 1)),
)

EXERCISES = [LEARNING_CHECK]
