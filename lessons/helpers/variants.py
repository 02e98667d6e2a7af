"""Give each student data of their own. See "A variant for each student" in the guide."""

import hashlib


def variant_seed(student_id: object, term: str) -> int:
    """A seed that is the same on every machine. Case and spaces in the id do not matter."""
    key = f"{term}/{''.join(str(student_id).casefold().split())}"
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])
