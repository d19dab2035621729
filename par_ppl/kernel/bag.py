"""The kernel's sparse input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import jax
import numpy as np
from jaxtyping import Array, Float, Int

type Lowering = Literal["numba", "xla"]

# A word's probability is raised to this before its logarithm is taken, in both lowerings. It is
# far below any fitted probability, and count / FLOOR still leaves room in float32.
FLOOR = 1e-30


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bag:
    """Word counts by document: document d owns the entries from `ends[d - 1]` up to `ends[d]`.

    Entries past `ends[-1]` are padding, with count 0. Each array has one row a document or one
    an entry, so that `shard_map` can split them all.
    """

    ends: Int[Array, " document"]
    words: Int[Array, " entry"]
    counts: Float[Array, " entry"]
    lowering: Lowering = field(default="numba", metadata={"static": True})

    @property
    def shape(self) -> tuple[int, ...]:
        """As numpyro sees it: one value for each document."""
        return self.ends.shape

    def texts(self, vocabulary: Sequence[str]) -> list[str]:
        """Of a bag that has one entry a word."""
        return [" ".join(words) for words in np.split(np.asarray(vocabulary)[self.words], self.ends)[:-1]]
