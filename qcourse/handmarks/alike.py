"""Put texts in an order in which similar ones stand together."""

import re
import zlib

import numpy as np

DIMENSIONS = 1024  # words are hashed into this many


def in_order(texts: list[str]) -> list[int]:
    """Their indices. Next comes the text that is most like the last one and any one before it."""
    words = np.zeros((len(texts), DIMENSIONS), np.float32)
    for row, text in zip(words, texts, strict=True):
        stems = {word[:6] for word in re.findall(r"[\0-\u0fff](?<=\w)\w*|\w", text.casefold())}
        row[[zlib.crc32(stem.encode()) % DIMENSIONS for stem in stems]] = 1
    users = words.sum(axis=0)
    words *= (users > 1) * np.log((len(texts) + 1) / users.clip(1))  # rare words say more
    words /= np.linalg.norm(words, axis=1, keepdims=True).clip(1e-9)
    likeness = words @ words.T
    order, pull, last = [], np.zeros(len(texts)), likeness.sum(axis=0)
    for _ in texts:
        order.append(at := int((pull + last).argmax()))
        pull, last = np.maximum(pull, likeness[at]), likeness[at]
        pull[order] = -np.inf
    return order
