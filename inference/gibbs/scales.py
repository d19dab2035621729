"""Gibbs-EM's own update of the scales, which the papers fix: MacKay's, σ² ← Σμ² / γ, with σ's prior added.

γ is how many of the variables the ratings determine: their part of the trace of H⁻¹ JᵀJ / σ², for the
ratings' Jacobian J and the Hessian H. Each round estimates it from one vector of random signs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import LinearOperator, cg

from par_ppl.inference.gibbs.ratings import Arrays, Part, RatingModel

PAPERS_SCALE = 0.1
SMALLEST = 1e-4  # of the prior's width


@dataclass
class Scale:
    value: float
    width: float | None = None
    """Its prior is HalfNormal(width), or else Uniform(0, width). None if it is not learned."""
    bounded: bool = False
    determined: float = 0.0

    @classmethod
    def of(cls, name: str, priors: Mapping[str, Any], fixed: Mapping[str, float]) -> Scale:
        if name in fixed or name not in priors:
            return cls(float(fixed.get(name, PAPERS_SCALE)))
        prior = priors[name]
        return cls(prior.value, prior.high or prior.scale, bool(prior.high))

    @property
    def learned(self) -> bool:
        return self.width is not None

    @property
    def free(self) -> float:
        return float(np.log(self.value / (self.width - self.value) if self.width and self.bounded else self.value))

    @property
    def curvature(self) -> float:
        """Of the loss in `free`."""
        return 2 * self.determined * (1 - self.value / self.width if self.width and self.bounded else 1) ** 2 + 1

    def update(self, squares: float, determined: float) -> None:
        """Halfway, in logarithms, to the mode of `free`, since `determined` is noisy."""
        if width := self.width:

            def slope(sigma: float) -> float:
                pull = sigma / (width - sigma) if self.bounded else (sigma / width) ** 2
                return squares / sigma**2 + 1 - self.determined - pull

            self.determined = max(determined, 0)
            low, high = SMALLEST * width, width * (1 - 1e-9 if self.bounded else 1e3)
            self.value = float(np.sqrt(self.value * (brentq(slope, low, high) if slope(low) > 0 else low)))


def rescale(scales: dict[str, Scale], ratings: RatingModel, counts: Arrays, rng: np.random.Generator) -> None:
    if not any(scale.learned for scale in scales.values()):
        return
    sigma = {name: scale.value for name, scale in scales.items()}
    features, curvatures = ratings.features(ratings.x, sigma), ratings.curvatures(counts, sigma)
    parts = [part for part in ratings.parts if part.scale]
    ones = csr_array(np.ones((len(ratings.rating), 1)))
    jacobian = (
        hstack([*(_jacobian(ratings, p, features) * p.slope(sigma) for p in parts), ones], "csr") / sigma["noise_scale"]
    )
    diagonal = np.concatenate([np.ravel(curvatures[name]) for name in (*(p.site for p in parts), "bias")])
    cuts = np.cumsum([ratings.x[part.site].size for part in parts])
    expected = {part.site: ratings.expected(part, counts[part.site]) for part in parts if part.site in counts}

    def times(vector: np.ndarray) -> np.ndarray:
        *pieces, bias = np.split(vector, cuts)
        rest = []
        for part, piece in zip(parts, pieces, strict=True):
            rest.append(piece / part.prior_sd(sigma) ** 2)
            if (count := expected.get(part.site)) is not None:  # the words' curvature, which a shift of a row escapes
                pulls = count * piece.reshape(part.shape)
                rest[-1] += np.ravel(pulls - count * (pulls.sum(1) / np.maximum(count.sum(1), 1e-9))[:, None])
        return jacobian.T @ (jacobian @ vector) + np.concatenate([*rest, bias / ratings.bias_prior.scale**2])

    hessian = LinearOperator((len(diagonal),) * 2, times, dtype=float)
    probe = jacobian.T @ rng.choice([-1.0, 1.0], len(ratings.rating))
    shares = probe * cg(hessian, probe, rtol=1e-3, maxiter=100, M=diags_array(1 / diagonal))[0]
    determined = {part.site: piece.sum() for part, piece in zip(parts, np.split(shares, cuts), strict=False)}
    for part in parts:
        own, scale = ratings.x[part.site], scales[str(part.scale)]
        if part.unit:  # the words determine these, all but a shift of each row
            # Charged for the other side's uncertainty, they cannot bend to fit each rating's noise.
            unsure = {str(part.partner): 1 / curvatures[str(part.partner)]}
            weights = np.full(len(ratings.rating), (part.slope(sigma) / sigma["noise_scale"]) ** 2)
            ratings.ridges[part.site] = ratings.gather(part, weights, unsure)
            known = (1 - 1 / (curvatures[part.site] * part.prior_sd(sigma) ** 2)).sum() * (1 - 1 / part.shape[1])
            scale.update(np.square(own - own.mean(-1, keepdims=True)).sum() / part.unit**2, known)
        else:  # the larger a factor, the more of its partner the ratings determine, and that is charged too
            scale.update(np.square(own).sum(), determined[part.site] + 2 * determined.get(str(part.partner), 0))
    left = ratings.residuals(features, ratings.x["bias"])
    scales["noise_scale"].update(np.square(left).sum(), len(left) - shares.sum())


def _jacobian(ratings: RatingModel, part: Part, features: Arrays) -> csr_array:
    own = ratings.ids[part.side].astype(np.int64)
    values = (
        features[part.partner][ratings.ids[ratings.sides[part.partner]]] if part.partner else np.ones((len(own), 1))
    )
    width = values.shape[1]
    columns = own[:, None] * width + np.arange(width)
    return csr_array(
        (values.ravel(), columns.ravel(), np.arange(len(own) + 1) * width), (len(own), part.shape[0] * width)
    )
