"""The M step of both models: L-BFGS on the users' and items' parameters, given the topics' counts.

In both, a rating is b + b_i + b_u plus products of an item's vector and a user's.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from par_ppl.encoding import Rows

type Arrays = dict[str, np.ndarray]

ITERATIONS = 60


class Part(NamedTuple):
    site: str
    side: str
    shape: tuple[int, ...]
    scale: str | None = None
    """Of its Normal prior. Without one it is a simplex, held as logits."""
    partner: str | None = None
    """What it multiplies in the rating. Without one it is a bias."""
    unit: float | None = None
    """For HFT's logits κγ, γ's scale. `scale` is then κ."""

    def prior_sd(self, sigma: Mapping[str, float]) -> float:
        return sigma[self.scale] * (self.unit or 1) if self.scale else np.inf

    def slope(self, sigma: Mapping[str, float]) -> float:
        """Of what the rating sees, in a Normal part's own numbers."""
        return 1 / sigma[self.scale] if self.scale and self.unit else 1.0


class RatingModel:
    def __init__(self, rows: Rows, priors: Mapping[str, Any], parts: list[Part]) -> None:
        self.ids = {"user": rows.user[rows.rated], "item": rows.item[rows.rated]}
        self.rating, self.parts, self.bias_prior = rows.rating[rows.rated], parts, priors["bias"]
        self.ridges: Arrays = {}  # precisions added to the priors'
        self.sides = {part.site: part.side for part in parts}
        self.x = {part.site: np.zeros(part.shape) for part in parts} | {"bias": np.array(self.bias_prior.value)}

    @property
    def values(self) -> Arrays:
        return self.x | {part.site: softmax(self.x[part.site], -1) for part in self.parts if not part.scale}

    def features(self, x: Arrays, sigma: Mapping[str, float]) -> Arrays:
        """Each part as the rating sees it."""
        return {p.site: x[p.site] * p.slope(sigma) if p.scale else softmax(x[p.site], -1) for p in self.parts}

    def residuals(self, features: Arrays, bias: np.ndarray) -> np.ndarray:
        left = self.rating - bias
        for part in self.parts:
            if not part.partner:
                left -= features[part.site][self.ids[part.side]]
            elif part.side == "item":
                _subtract_products(
                    left, features[part.site], features[part.partner], self.ids["item"], self.ids["user"]
                )
        return left

    def gather(self, part: Part, weights: np.ndarray, features: Arrays) -> np.ndarray:
        """For each of the part's rows, the sum over its reviews of a weight times the partner's row."""
        if not part.partner:
            return np.bincount(self.ids[part.side], weights, part.shape[0]).astype(float)
        theirs = self.ids[self.sides[part.partner]]
        return _weighted_sums(np.zeros(part.shape), weights, features[part.partner], self.ids[part.side], theirs)

    def loss(self, x: Arrays, counts: Arrays, sigma: Mapping[str, float]) -> tuple[float, Arrays]:
        """The negative log density, and its gradient."""
        features, noise = self.features(x, sigma), sigma["noise_scale"]
        left = self.residuals(features, x["bias"])
        off = (x["bias"] - self.bias_prior.value) / self.bias_prior.scale
        loss = np.square(left).sum() / noise**2 / 2 + len(left) * np.log(noise) + off**2 / 2
        gradients = {"bias": off / self.bias_prior.scale - left.sum() / noise**2}
        for part in self.parts:
            own, pull = x[part.site], -self.gather(part, left / noise**2, features)
            if part.scale:
                precision = part.prior_sd(sigma) ** -2 + self.ridges.get(part.site, 0)
                loss += (precision * own**2).sum() / 2
                gradient = pull * part.slope(sigma) + own * precision
            else:
                gradient = features[part.site] * (pull - (pull * features[part.site]).sum(-1, keepdims=True))
            if (count := counts.get(part.site)) is not None:
                logs = log_softmax(own, -1)
                loss -= (count * logs).sum()
                gradient += np.exp(logs) * count.sum(-1, keepdims=True) - count
            gradients[part.site] = gradient
        return float(loss), gradients

    def expected(self, part: Part, count: np.ndarray) -> np.ndarray:
        """The counts that the part's present shares would give."""
        return softmax(self.x[part.site], -1) * count.sum(-1, keepdims=True)

    def curvatures(self, counts: Arrays, sigma: Mapping[str, float]) -> Arrays:
        """Roughly the Hessian's diagonal."""
        squares = {name: x**2 for name, x in self.features(self.x, sigma).items()}
        weights = np.full(len(self.rating), sigma["noise_scale"] ** -2)
        found = {"bias": np.array(weights.sum() + self.bias_prior.scale**-2)}
        for part in self.parts:
            slopes = part.slope(sigma) ** 2 if part.scale else squares[part.site]
            found[part.site] = slopes * self.gather(part, weights, squares) + part.prior_sd(sigma) ** -2
            if (count := counts.get(part.site)) is not None:
                found[part.site] += self.expected(part, count) if part.scale else count
        return found

    def maximise(self, counts: Arrays, sigma: Mapping[str, float]) -> float:
        """In units of each number's own curvature, so that it often needs fewer than its 60 iterations."""
        names, cuts = list(self.x), np.cumsum([x.size for x in self.x.values()])[:-1]

        def flat(arrays: Arrays) -> np.ndarray:
            return np.concatenate([np.ravel(arrays[name]) for name in names])

        def split(vector: np.ndarray) -> Arrays:
            return {n: x.reshape(self.x[n].shape) for n, x in zip(names, np.split(vector, cuts), strict=True)}

        units = flat(self.curvatures(counts, sigma)) ** -0.5

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradients = self.loss(split(vector * units), counts, sigma)
            return loss, flat(gradients) * units

        options = {"maxiter": ITERATIONS, "maxcor": 5, "gtol": 0.01}
        found = minimize(objective, flat(self.x) / units, jac=True, method="L-BFGS-B", options=options)
        self.x = split(found.x * units)
        return float(found.fun)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _subtract_products(left: np.ndarray, a: np.ndarray, b: np.ndarray, in_a: np.ndarray, in_b: np.ndarray) -> None:
    for n in range(len(left)):
        product = 0.0
        for k in range(a.shape[1]):
            product += a[in_a[n], k] * b[in_b[n], k]
        left[n] -= product


@numba.njit(cache=True, nogil=True, fastmath=True)
def _weighted_sums(
    sums: np.ndarray, weights: np.ndarray, table: np.ndarray, in_sums: np.ndarray, in_table: np.ndarray
) -> np.ndarray:
    for n in range(len(weights)):
        for k in range(table.shape[1]):
            sums[in_sums[n], k] += weights[n] * table[in_table[n], k]
    return sums
