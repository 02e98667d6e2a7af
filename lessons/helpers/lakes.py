"""A lake for each student. Three ways lead over a channel of holes, from the start to the goal."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from lessons.helpers.exact import Dynamics, greedy_shares, optimal_table

MOVES = (0, -1), (1, 0), (0, 1), (-1, 0)  # of row and column: left, down, right, up
STEP_LIMIT = 100
# In a map, these letters stand where each way ends, and at the fishing spot. All are plain ice.
PLACES = {"s": "the short way", "m": "the middle way", "l": "the long way", "f": "the fish"}
# What `lake_of` draws from. Only the first six change the best policy.
OPTIONS: dict[str, list[Any]] = {
    "channel": [3, 4],  # its width
    "rim": [1, 2],  # the rows of holes between the middle way and the long one
    "ends": [(0, 0), (0, 1), (1, 0), (1, 1)],  # the rows of the start and the goal
    "fish_row": [3, 4],
    "slip": [0.06, 0.08, 0.1, 0.12],
    "fish_percent": [20, 25, 30, 35],  # of the prize
    "prize": [step * ten for ten in (1, 10, 100) for step in (20, 40, 60, 80, 100, 140)],
    "turns": [0, 1, 2, 3],
    "is_mirrored": [False, True],
}

Outcome = tuple[float, int, float, bool]
Model = list[list[list[Outcome]]]


@dataclass(frozen=True)
class Lake:
    rows: tuple[str, ...]  # S is the start, G the goal, and H a hole
    slip: float  # the chance of sliding to one side or the other
    prize: float = 1  # what the goal is worth when there are stakes
    fish: float = 0  # and what the fishing spot is then worth

    @property
    def tiles(self) -> str:
        return "".join(self.rows)

    @property
    def start(self) -> int:
        return self.tiles.index("S")

    def neighbour(self, state: int, action: int) -> int:
        """Where a move leads if it does not slip. One into the shore stays where it is."""
        width = len(self.rows[0])
        row, column = state // width + MOVES[action][0], state % width + MOVES[action][1]
        is_on_lake = 0 <= row < len(self.rows) and 0 <= column < width
        return row * width + column if is_on_lake else state

    def model(self, step: float = 0, endings: dict[str, float] | None = None) -> Model:
        """model[state][action] lists that action's (chance, next_state, reward, terminated).

        `endings` are the tiles that end an episode, with their rewards. Other moves earn `step`.
        """
        endings, tiles = endings or {"G": 1, "H": 0}, self.tiles
        turns = (1 - self.slip, 0), (self.slip / 2, 1), (self.slip / 2, 3)

        def outcomes(state: int, action: int) -> list[Outcome]:
            if tiles[state] in endings:
                return [(1.0, state, 0, True)]
            places = [(p, self.neighbour(state, (action + turn) % 4)) for p, turn in turns]
            return [(p, s, endings.get(tiles[s], step), tiles[s] in endings) for p, s in places]

        return [[outcomes(state, action) for action in range(4)] for state in range(len(tiles))]

    def env(self, model: Model | None = None) -> Any:
        """Gymnasium's FrozenLake, with this lake's rules."""
        import gymnasium  # which a hub may only just have installed

        plain = [row.translate(dict.fromkeys(map(ord, PLACES), "F")) for row in self.rows]
        env: Any = gymnasium.make("FrozenLake-v1", desc=plain, max_episode_steps=STEP_LIMIT)
        env.unwrapped.P = {s: dict(enumerate(row)) for s, row in enumerate(model or self.model())}
        return env

    def with_stakes(self, step: float = 0, hole: float = 0) -> Any:
        """The environment in which the goal and the fish have their worth."""
        return self.env(self.model(step, {"G": self.prize, "f": self.fish, "H": hole}))


def lake_with(drawn: dict[str, Any]) -> Lake:
    """`drawn` has one value for each of the OPTIONS."""
    channel = "HsHmm" + "H" * drawn["rim"] + "lll"  # its last column, from top to bottom
    inner = [("H" if tile == "H" else "F") * (drawn["channel"] - 1) + tile for tile in channel]
    grid = np.array([[*f"FF{row}FF"] for row in inner])
    grid[drawn["ends"][0], 0], grid[drawn["ends"][1], -1], grid[drawn["fish_row"], 0] = "SGf"
    grid = np.rot90(grid.T if drawn["is_mirrored"] else grid, drawn["turns"])
    fish = drawn["prize"] * drawn["fish_percent"] // 100
    return Lake(tuple(map("".join, grid)), drawn["slip"], drawn["prize"], fish)


def lake_of(seed: int) -> Lake:
    """No random generator is used, since NumPy's draws may differ between its versions."""
    drawn = {}
    for name, options in OPTIONS.items():
        seed, place = divmod(seed, len(options))
        drawn[name] = options[place]
    return lake_with(drawn)


def way_taken(lake: Lake, gamma: float, step: float = 0, hole: float = 0) -> str:
    """Where the best policy goes in most episodes, with the lake's stakes and these choices."""
    if not (0 < gamma < 1 and -1e9 < step <= 0 and -1e9 < hole <= 0):
        raise ValueError("gamma must lie between 0 and 1, and step and hole must be 0 or less")
    policy = greedy_shares(optimal_table(lake.with_stakes(step, hole), gamma))
    places = PLACES | {"H": "a hole"}
    rules = Dynamics(lake.env(lake.model(0, dict.fromkeys(places, 0))))  # which stop at each place
    chain, here = np.einsum("sa,san->sn", policy, rules.moves), np.eye(rules.n_states)[rules.start]
    visits = np.zeros(rules.n_states)
    for _ in range(STEP_LIMIT):
        visits, here = visits + here, here @ chain
    arrivals = (visits[:, None] * policy)[..., None] * rules.chance
    tiles = np.array([*lake.tiles])[rules.target]
    taken = (name for tile, name in places.items() if arrivals[tiles == tile].sum() > 0.5)
    return next(taken, "no single way")


def small_lakes(seed: int, count: int) -> list[Lake]:
    """Lakes of 5 x 5 tiles, each with four holes and a start that is far from its goal."""
    rng, lakes = np.random.default_rng(seed), list[Lake]()
    while len(lakes) < count:
        tiles = "".join(rng.permutation([*"SGHHHH".ljust(25, "F")]))
        lake = Lake(tuple(tiles[start : start + 5] for start in range(0, 25, 5)), slip=0.1)
        reached = [{lake.start}]
        for _ in range(8):
            ahead = {lake.neighbour(state, action) for state in reached[-1] for action in range(4)}
            reached.append({state for state in ahead | reached[-1] if tiles[state] != "H"})
        lakes += [lake] * (tiles.index("G") in reached[-1] - reached[3])
    return lakes


def warm_up() -> None:
    """The grader calls this once, so that no student's process waits for these libraries."""
    importlib.import_module("seaborn")
    lake_of(0).env()
