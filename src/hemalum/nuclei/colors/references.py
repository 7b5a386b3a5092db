"""The classes of pixels, and the marked colours from which classifiers learn them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hemalum.arrays import RGB, Classes, Integers

BACKGROUND, POSITIVE, NEGATIVE = range(3)
CLASS_NAMES = ("background", "positive", "negative")


class References(NamedTuple):
    """Distinct (n, 3) colours, and (n, classes) counts of the pixels marked with each."""

    colours: RGB
    votes: Integers

    @classmethod
    def tally(cls, batches: Iterable[tuple[RGB, Classes]]) -> "References":
        """From batches of marked pixels, each as (n, 3) colours and (n,) classes."""
        packed = [np.column_stack(batch).view(">u4").ravel() for batch in batches]
        keys, counts = np.unique(np.concatenate([np.empty(0, "u4"), *packed]), return_counts=True)
        distinct, rows = np.unique(keys >> 8, return_inverse=True)
        votes = np.zeros((len(distinct), len(CLASS_NAMES)), np.int64)
        votes[rows, keys & 255] = counts
        return cls((distinct[:, np.newaxis] >> [16, 8, 0]).astype(np.uint8), votes)

    def extended(self, other: "References") -> "References":
        """With those colours of `other` that are not yet among these."""
        colours = np.concatenate([self.colours, other.colours])
        votes = np.concatenate([self.votes, other.votes])
        _, first = np.unique(colours @ [1 << 16, 1 << 8, 1], return_index=True)
        return References(colours[first], votes[first])

    @property
    def classes(self) -> Classes:
        """Each colour's commonest class; of equals, the first in `CLASS_NAMES`."""
        return self.votes.argmax(axis=1).astype(np.uint8)

    @property
    def collisions(self) -> int:
        """The marked pixels that are outvoted by pixels of the same colour and another class."""
        return int(self.votes.sum() - self.votes.max(axis=1).sum())
