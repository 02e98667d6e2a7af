"""The rubric's tiers, from the assignment's metadata."""

from typing import Any, NamedTuple

from qcourse.grading.model import Master
from qcourse.records.scorecard import FINAL, FROM_SOURCE, Scorecard

NOT_YET = "Not yet"


class Tier(NamedTuple):
    name: str  # empty where there are no tiers, or no marks
    rank: int
    following: str  # the first that was not reached
    lacking: list[str]  # the exercises that it still needs
    band: float | None  # the percentage that it still needs


def _still_needed(tier: dict[str, Any], card: Scorecard) -> tuple[list[str], float | None]:
    marks = (card.functions[name] for name in tier.get("needs", []))
    percent = round(100 * (card.score or 0) / (card.max_score or 1), 6)
    band = tier["score"] if percent < tier.get("score", 0) else None
    return [mark.name for mark in marks if (mark.earned or 0) < mark.points], band


def _has_none(card: Scorecard) -> bool:
    return card.score is None or card.is_absent or card.is_excused or FROM_SOURCE in card.holds


def tier_of(master: Master, card: Scorecard) -> Tier:
    """Tiers stand lowest first. A score band says nothing until the score is final."""
    tiers = master.settings.get("tiers", [])
    if _has_none(card) or (card.state != FINAL and any("score" in tier for tier in tiers)):
        return Tier("", 0, "", [], None)
    reached = [tier for tier in tiers if not any(_still_needed(tier, card))]
    missed = [(tier["name"], *_still_needed(tier, card)) for tier in tiers if tier not in reached]
    best = max(reversed(reached), key=lambda tier: tier.get("score", 0), default=None)
    following: Any = min(missed, key=lambda tier: tier[2] or 0, default=("", [], None))
    return Tier(best["name"] if best else NOT_YET * bool(tiers), len(reached), *following)


def reaches(master: Master, card: Scorecard, name: str) -> bool | None:
    """Whether the work reaches the tier of this name. None if that hangs on what is to come."""
    if _has_none(card):
        return False if card.is_absent and not (card.has_time or card.remarks) else None
    tier = next(tier for tier in master.settings["tiers"] if tier["name"] == name)
    lacking, band = _still_needed(tier, card)
    if lacking:
        return None if all(card.functions[function].waits for function in lacking) else False
    return not band if card.state == FINAL or "score" not in tier else None
