"""The kernel's sparse input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Int, Num

type Lowering = Literal["numba", "xla"]
type Arrays = tuple[Array, ...]

# A word's probability is raised to this (by this, in a sentence) before its logarithm is taken. It is
# far below any fitted probability, and count / FLOOR still leaves room in float32.
FLOOR = 1e-30
AXIS = "review"  # of a mesh


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bag:
    """Word counts by document: document d owns the entries from `ends[d - 1]` up to `ends[d]`.

    Entries past `ends[-1]` are padding, with count 0. Each array has one row a document, a
    sentence or an entry, so that `shard_map` can split them all.
    """

    ends: Int[Array, " document"]
    words: Int[Array, " entry"]
    counts: Num[Array, " entry"]
    lowering: Lowering = field(default="numba", metadata={"static": True})
    sentence_ends: Int[Array, " sentence"] | None = None
    """Cuts the entries as `ends` does. A bag with sentences has one entry a word, in order, and 8-bit counts."""
    mesh: Mesh | None = field(default=None, metadata={"static": True})
    """With one, each of its devices has a bag of its own, and the arrays are theirs end to end."""

    @property
    def shape(self) -> tuple[int, ...]:
        """As numpyro sees it: one value for each document."""
        return self.ends.shape

    def texts(self, vocabulary: Sequence[str]) -> list[str]:
        """Of a bag that has one entry a word."""
        words = np.asarray(vocabulary, object)[self.words]
        if self.sentence_ends is not None:
            words[np.setdiff1d(self.sentence_ends, 0) - 1] += "."
        return [" ".join(text) for text in np.split(words, self.ends)[:-1]]


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line. So rows straddle none, and JAX on a CPU can use them with no copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def owners(ends: Int[Array, " run"], size: int) -> Int[Array, " entry"]:
    """The run that each of `size` entries is in; past the last run, for padding."""
    return jnp.cumsum(jnp.zeros(size, ends.dtype).at[ends].add(1, mode="drop"))
