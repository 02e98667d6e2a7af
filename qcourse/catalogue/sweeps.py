"""The sweep, its heatmap, and the choice of the best setting."""

from collections.abc import Callable
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.catalogue.measures import UNLABELLED
from qcourse.kit import figure_probes, probes
from qcourse.kit.readings import any_of

Scores = dict[tuple[float, float, float], float]


def _sweeping(
    grid: Callable[..., Any] = product,
    asked: Callable[..., Any] = lambda *setting: setting,
    use: Callable[[Any], Any] = list,
) -> probes.Function:
    def sweep(trainer: Any, env: Any, alphas: Any, gammas: Any, decays: Any, seeds: Any) -> Any:
        results = {}
        for setting in grid(alphas, gammas, decays):
            alpha, gamma, decay = asked(*setting)
            settings = SimpleNamespace(alpha=alpha, gamma=gamma, epsilon_decay=decay)
            results[setting] = trainer(env, settings, use(seeds))
        return results

    return sweep


SWEEP = Exercise(
    "sweep",
    probes.sweep_calls,
    right=_sweeping(),
    examples=rows("alphas gammas decays seeds", ([0.2, 0.5], [0.8, 0.9], [0.95, 0.99], [3, 7])),
    mistakes={
        "zip for all combinations": (
            "zip pairs the lists item by item. A sweep needs every combination.",
            _sweeping(grid=zip),
        ),
        "returns too early": (
            "Only one setting is there. Is the return inside a loop, or the dict made inside one?",
            _sweeping(grid=lambda *lists: [next(product(*lists))]),
        ),
        "decay not passed on": (
            "Every run used the default decay. Set epsilon_decay in the Settings too.",
            _sweeping(asked=lambda alpha, gamma, decay: (alpha, gamma, 0.999)),
        ),
        "settings not passed on": (
            "Every run used the default Settings. Make new ones for each combination.",
            _sweeping(asked=lambda *_: (0.1, 0.99, 0.999)),
        ),
        "one seed only": (
            "Hand the trainer all the seeds: it returns one run for each.",
            _sweeping(use=lambda seeds: seeds[:1]),
        ),
        "own seeds": (
            "Use the seeds that are passed in.",
            _sweeping(use=lambda seeds: range(len(seeds))),
        ),
        "returns a list": (
            "Return a dict, so that each setting's runs can be looked up.",
            lambda *_: [],
        ),
    },
    signs={
        f"calls {name} itself": (name, f"Call the trainer that is passed in, not {name}.")
        for name in ("fast_train", "train")
    },
    advice="Call trainer(env, settings, seeds) once for each combination, and keep its result.",
)


def _heatmap(scores: Scores, decay: float) -> probes.Reading:
    alphas, gammas = (sorted({key[i] for key in scores}) for i in (0, 1))
    return {
        "a heatmap is drawn": True,
        "the sorted list of row ticks": alphas,
        "the sorted list of column ticks": gammas,
        "the heatmap": [[scores[alpha, gamma, decay] for gamma in gammas] for alpha in alphas],
        "both axes have labels": True,
    }


def _showing(change: Callable[[np.ndarray], np.ndarray]) -> probes.Function:
    def reading(scores: Scores, decay: float) -> probes.Reading:
        right = _heatmap(scores, decay)
        return right | {"the heatmap": change(np.array(right["the heatmap"])).tolist()}

    return reading


def _other_decays(scores: Scores, decay: float) -> probes.Reading:
    grids = np.array([_heatmap(scores, d)["the heatmap"] for d in sorted({k[2] for k in scores})])
    options = [*grids, grids.mean(axis=0), grids.max(axis=0)]
    return _heatmap(scores, decay) | {"the heatmap": any_of(grid.tolist() for grid in options)}


SCORES = dict(
    zip(
        product([0.1, 0.5], [0.8, 0.9, 0.99], [0.9, 0.95, 0.99]),
        [0.03 * (7 * i % 18) for i in range(18)],
        strict=True,
    )
)

PLOT_HEATMAP = Exercise(
    "plot_heatmap",
    figure_probes.heatmap_shown,
    modelled=True,
    libraries=["matplotlib"],
    right=_heatmap,
    examples=rows("scores decay", (SCORES, 0.95)),
    mistakes={
        "no heatmap": (
            "Draw the grid with sns.heatmap or plt.imshow.",
            lambda **_: {"a heatmap is drawn": False},
        ),
        "transposed": (
            "Your rows are gammas. Make one row for each alpha, and one column for each gamma.",
            lambda scores, **_: {"the sorted list of row ticks": sorted({k[1] for k in scores})},
        ),
        "ticks show positions": (
            "The ticks say 0, 1, 2. Label them with the values of alpha and gamma.",
            lambda scores, **_: {
                "the sorted list of row ticks": [*range(len({k[0] for k in scores}))]
            },
        ),
        "upside down": (
            "The rows and their ticks run in opposite directions.",
            _showing(np.flipud),
        ),
        "unlabelled axes": (
            UNLABELLED,
            lambda **case: _heatmap(**case) | {"both axes have labels": False},
        ),
        "ignores decay": ("Show the scores of the decay that is passed in only.", _other_decays),
    },
    advice="Read the alphas and gammas from the keys of scores: other sweeps have other values.",
)


def _best_settings(scores: Scores) -> Any:
    return any_of(list(key) for key in scores if scores[key] == max(scores.values()))


BEST_SETTING = Exercise(
    "best_setting",
    probes.result,
    helper=True,
    right=_best_settings,
    examples=rows(
        "scores",
        ({(0.1, 0.9, 0.99): 0.4, (0.2, 0.9, 0.99): 0.7, (0.5, 0.9, 0.99): 0.6},),
        ({(0.1, 0.9, 0.99): 0.0},),
    ),
    mistakes={
        "largest key": (
            "max(scores) compares the keys. Compare the scores that they lead to.",
            max,
        ),
        "score for setting": (
            "That is the best score. Return the setting that has it.",
            lambda scores: max(scores.values()),
        ),
        "setting and score": (
            "Return the setting alone, without its score.",
            lambda scores: max(scores.items(), key=lambda item: item[1]),
        ),
        "lowest score": (
            "That is the worst setting. Higher scores are better.",
            lambda scores: min(scores, key=scores.get),
        ),
        "best starts at zero": (
            "Your best score starts at 0, so nothing is chosen when all scores are 0.",
            lambda scores: _best_settings(scores) if max(scores.values()) > 0 else None,
        ),
    },
    advice="Return the key of scores whose value is the highest.",
)

EXERCISES = [SWEEP, PLOT_HEATMAP, BEST_SETTING]
