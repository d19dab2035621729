"""One site's estimate and its uncertainty, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from par_ppl.cores import in_parallel

ENDS = 0.05, 0.95  # of a 90% interval
Z = 1.6448536269514722  # it reaches this many standard deviations each way
KNOTS = 192  # along each side of a grid of Beta distributions


@dataclass(frozen=True, eq=False)
class Table:
    """`link` says what `spread` is.

    For "identity", "log" and "logit" it is the standard deviation of the value after that map. For
    "count", the values are the means of a Dirichlet along the last axis, and it is the sum of its
    concentrations. For "bounds" it has one more axis, with the interval's two ends.
    """

    dims: tuple[str, ...]
    value: np.ndarray
    spread: np.ndarray
    link: str

    @classmethod
    def from_sd(cls, dims: tuple[str, ...], value: np.ndarray, sd: np.ndarray) -> Table:
        """Shares that sum to 1 get an interval that stays between 0 and 1."""
        if value.ndim and (value >= 0).all() and np.allclose(value.sum(-1), 1, atol=1e-3):
            return cls(dims, value, sd / np.maximum(value * (1 - value), 1e-30), "logit")
        return cls(dims, value, sd, "identity")

    def __getitem__(self, index: Any) -> Table:
        spread = self.spread if self.link == "bounds" else np.broadcast_to(self.spread, self.value.shape)
        return replace(self, value=self.value[index], spread=spread[index])

    def trimmed(self, sizes: dict[str, int]) -> Table:
        """Without the padding along the dimensions in `sizes`."""
        index = tuple(slice(sizes.get(dim)) for dim in self.dims)
        value = self.value[index]
        if self.dims[-1:] == ("word",) and np.allclose(self.value.sum(-1), 1, atol=1e-3):
            value = value / value.sum(-1, keepdims=True)  # as `observe_words` does
        return replace(self, value=value, spread=self.spread[index[: self.spread.ndim]])

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        value, spread = self.value.astype(float), self.spread.astype(float)
        if self.link == "count":
            own, rest = np.maximum(spread * value, 1e-12), np.maximum(spread * (1 - value), 1e-12)
            low, high = _beta_ends(own, rest)
        elif self.link == "bounds":
            low, high = spread[..., 0], spread[..., 1]
        else:
            low, high = _moved(value, -Z * spread, self.link), _moved(value, Z * spread, self.link)
        return np.minimum(low, value), np.maximum(high, value)  # a very skewed mean lies outside its quantiles


def _beta_ends(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """A quantile takes microseconds, so those of a large table are read off a grid, to about three digits."""
    # Not lazy imports, which would happen on several threads at once.
    from scipy.ndimage import map_coordinates
    from scipy.special import betaincinv, expit, logit

    if a.size < 4 * KNOTS**2:
        return in_parallel(lambda level: betaincinv(a, b, level), ENDS)
    steep = (a < 0.02) | (b < 0.5)
    logs = [np.log(x.clip(least)) for x, least in ((a, 0.02), (b, 0.5))]
    knots = [np.linspace(x.min(), x.max() + 1e-6, KNOTS) for x in logs]
    places = np.stack([(x - at[0]) / (at[1] - at[0]) for x, at in zip(logs, knots, strict=True)])

    def end(level: float) -> np.ndarray:
        grid = logit(betaincinv(np.exp(knots[0])[:, None], np.exp(knots[1]), level))
        found = expit(map_coordinates(grid, places, order=1, mode="nearest"))
        found[steep] = betaincinv(a[steep], b[steep], level)
        return found

    return in_parallel(end, ENDS)


def _moved(value: np.ndarray, shift: np.ndarray, link: str) -> np.ndarray:
    """The value after a shift on the link's scale."""
    if link == "identity":
        return value + shift
    scaled = value * np.exp(np.clip(shift, -50, 50))
    return scaled if link == "log" else scaled / (1 - value + scaled)
