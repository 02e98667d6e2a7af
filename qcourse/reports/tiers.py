"""The rubric's tiers, from the assignment's metadata."""

from typing import NamedTuple

from qcourse.grading.model import Master
from qcourse.records.scorecard import Scorecard


class Tier(NamedTuple):
    name: str  # empty where there are no tiers, or no marks
    rank: int
    following: str  # the first that was not reached
    lacking: list[str]  # the functions that it still needs


def tier_of(master: Master, card: Scorecard) -> Tier:
    tiers = master.settings.get("tiers", []) if card.score is not None else []
    full = {mark.name for mark in card.functions.values() if (mark.earned or 0) >= mark.points}
    lacking = {tier["name"]: [name for name in tier["needs"] if name not in full] for tier in tiers}
    reached = [name for name in lacking if not lacking[name]]
    following = next((name for name in lacking if lacking[name]), "")
    name = reached[-1] if reached else "Not yet" if tiers else ""
    return Tier(name, len(reached), following, lacking.get(following, []))
