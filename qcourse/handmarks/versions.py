"""Decide between what the gradebook holds and what markers' files say.

Whatever a marker saves, be it a mark or an item's points, has an id, and lists the ids of those
that its marker had before them. So files can come in any order and any number of times: a version
takes the place only of one that it lists.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class Version(NamedTuple):
    id: str
    replaces: list[str]
    marker: str
    value: Any


@dataclass
class Lineage:
    """Of one mark, or of one item's points."""

    current: Version  # its value is None while there is none
    past: set[str] = field(default_factory=set)  # ids that must not come back
    disputed: list[Version] = field(default_factory=list)

    @classmethod
    def read(cls, stored: Any, value: Any, origin: str) -> "Lineage":
        """`value` is what holds now. If it is not the one on record, `origin` changed it."""
        current = Version(digest(value), [], origin, value)
        if not stored:
            return cls(current)
        lineage = cls(Version(*stored["current"]), set(stored["past"]))
        lineage.disputed = [Version(*version) for version in stored["disputed"]]
        if lineage.current.value != value:
            lineage.current = current
            if value is not None:  # a person has decided
                lineage.past |= {version.id for version in lineage.disputed}
                lineage.disputed = []
        return lineage

    def stored(self) -> Any:
        disputed = [list(version) for version in self.disputed]
        return {"current": list(self.current), "past": sorted(self.past), "disputed": disputed}

    @property
    def seen(self) -> list[str]:
        return sorted({self.current.id, *self.past, *(version.id for version in self.disputed)})

    def offer(self, versions: list[Version]) -> bool:
        """Whether one of them became current. Those that cannot are kept as disputed."""
        known = {version.id: version for version in [*self.disputed, *versions]}
        self.past.update(old for version in known.values() for old in version.replaces)
        new = [version for _, version in sorted(known.items()) if version.id not in self.past]
        may_replace = self.current.value is None or any(
            self.current.id in version.replaces or version.value == self.current.value
            for version in new
        )
        if not new or not may_replace or any(v.value != new[0].value for v in new):
            self.disputed = new
            return False
        self.past.update(version.id for version in new)
        self.current, self.disputed = new[0]._replace(replaces=[]), []
        return True
