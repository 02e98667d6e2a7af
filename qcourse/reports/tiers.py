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
    reached, missed = [], []
    for tier in tiers:
        if any(needed := _still_needed(tier, card)):
            missed.append((tier["name"], *needed))
        else:
            reached.append(tier)
    best = max(reversed(reached), key=lambda tier: tier.get("score", 0), default=None)
    following: Any = min(missed, key=lambda tier: tier[2] or 0, default=("", [], None))
    return Tier(best["name"] if best else NOT_YET * bool(tiers), len(reached), *following)


def tiers_reached(master: Master, card: Scorecard) -> dict[str, bool]:
    """Whether the work reaches each tier. Those that hang on a mark that waits are left out."""
    found = {}
    for tier in master.settings.get("tiers", []):
        lacking, band = _still_needed(tier, card)
        if card.is_absent and not (card.has_time or card.remarks):
            found[tier["name"]] = False
        elif _has_none(card):
            continue
        elif any(not card.functions[name].waits for name in lacking):
            found[tier["name"]] = False
        elif not lacking and (card.state == FINAL or "score" not in tier):
            found[tier["name"]] = not band
    return found
