"""The rubric's tiers, from the assignment's metadata."""

from typing import Any, NamedTuple

from qcourse.grading.model import Master
from qcourse.records.scorecard import FINAL, Scorecard


class Tier(NamedTuple):
    name: str  # empty where there are no tiers, or no marks
    rank: int
    following: str  # the first that was not reached
    lacking: list[str]  # the exercises that it still needs
    band: float | None  # the percentage that it still needs


def tier_of(master: Master, card: Scorecard) -> Tier:
    """Tiers stand lowest first. A score band says nothing until the score is final."""
    tiers = master.settings.get("tiers", [])
    if card.score is None or (card.state != FINAL and any("score" in tier for tier in tiers)):
        return Tier("", 0, "", [], None)
    full = {mark.name for mark in card.functions.values() if (mark.earned or 0) >= mark.points}
    percent = round(100 * card.score / (card.max_score or 1), 6)
    reached, missed = [], []
    for tier in tiers:
        lacking = [name for name in tier.get("needs", []) if name not in full]
        band = tier["score"] if percent < tier.get("score", 0) else None
        if lacking or band:
            missed.append((tier["name"], lacking, band))
        else:
            reached.append(tier)
    best = max(reversed(reached), key=lambda tier: tier.get("score", 0), default=None)
    following: Any = min(missed, key=lambda tier: tier[2] or 0, default=("", [], None))
    return Tier(best["name"] if best else "Not yet" * bool(tiers), len(reached), *following)
