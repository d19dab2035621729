"""One site's estimate and its uncertainty, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Z = 1.6448536269514722  # a 90% interval reaches this many standard deviations each way


@dataclass(frozen=True, eq=False)
class Table:
    """`link` says what `spread` is.

    For "identity", "log" and "logit" it is the standard deviation of the value after that map. For
    "count", the values are shares along the last axis, and it is the count that they are shares of.
    """

    dims: tuple[str, ...]
    value: np.ndarray
    spread: np.ndarray
    link: str

    @classmethod
    def from_sd(cls, dims: tuple[str, ...], value: np.ndarray, sd: np.ndarray) -> "Table":
        """Shares that sum to 1 get an interval that stays between 0 and 1."""
        if value.ndim and (value >= 0).all() and np.allclose(value.sum(-1), 1, atol=1e-3):
            return cls(dims, value, sd / np.maximum(value * (1 - value), 1e-30), "logit")
        return cls(dims, value, sd, "identity")

    def __getitem__(self, index: Any) -> "Table":
        return replace(self, value=self.value[index], spread=np.broadcast_to(self.spread, self.value.shape)[index])

    def trimmed(self, sizes: dict[str, int]) -> "Table":
        """Without the padding along the dimensions in `sizes`."""
        index = tuple(slice(sizes.get(dim)) for dim in self.dims)
        value = self.value[index]
        if self.dims[-1:] == ("word",) and np.allclose(self.value.sum(-1), 1, atol=1e-3):
            value = value / value.sum(-1, keepdims=True)  # as `observe_words` does
        return replace(self, value=value, spread=self.spread[index[: self.spread.ndim]])

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        value, spread = self.value.astype(float), self.spread.astype(float)
        if self.link == "count":  # Wilson's score interval
            prior = Z**2 / np.maximum(spread, 1e-12)
            middle, half = value + prior / 2, np.sqrt(prior * value * (1 - value).clip(0) + prior**2 / 4)
            return ((middle - half) / (1 + prior)).clip(0, value), ((middle + half) / (1 + prior)).clip(value, 1)
        return moved(value, -Z * spread, self.link), moved(value, Z * spread, self.link)


def moved(value: Any, shift: Any, link: str, xp: Any = np) -> Any:
    """The value after a shift on the link's scale. `xp` is numpy or jax.numpy."""
    if link == "identity":
        return value + shift
    scaled = value * xp.exp(xp.clip(shift, -50, 50))
    return scaled if link == "log" else scaled / (1 - value + scaled)
