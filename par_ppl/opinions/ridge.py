"""Ridge regression on a sparse matrix."""

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

ITERATIONS = 40


def ridge(features: csr_array, target: Float[np.ndarray, " row"], penalty: float) -> Float[np.ndarray, " feature"]:
    """The weights. An intercept is fitted too, with no penalty, and not returned."""
    size, diagonal = features.shape[1], (features * features).sum(0) + penalty

    def normal(weights: np.ndarray) -> np.ndarray:
        fitted = features @ weights
        return features.T @ (fitted - fitted.mean()) + penalty * weights

    system, scaling = (LinearOperator((size, size), f, dtype=np.float32) for f in (normal, lambda x: x / diagonal))
    pull = features.T @ (target - target.mean()).astype(np.float32)
    return cg(system, pull, M=scaling, rtol=1e-3, maxiter=ITERATIONS)[0]
