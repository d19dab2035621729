"""What every method leaves: for each latent site, a distribution of its free numbers, as plain arrays.

Each array has the site's own axes first, so that rows can be picked and topics reordered alike in all.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

MOST_NUMBERS = 2**27  # in the draws that a fit keeps: 512 MB
FEWEST_DRAWS = 25  # a chain, whatever their size


class Normal(NamedTuple):
    mean: Any
    sd: Any
    shared: Any = None
    """Loadings, along a last axis, on a standard Normal vector that all sites share."""


class Block(NamedTuple):
    """mean + root @ ε, where the sites of one plate share each row's standard Normal vector ε."""

    mean: Any
    root: Any
    shared: Any = None


class Dirichlet(NamedTuple):
    shares: Any
    total: Any
    """Of each row's concentrations."""


class Draws(NamedTuple):
    mean: Any
    free: Any
    """Its last two axes are the chain and the draw."""

    @classmethod
    def of(cls, free: np.ndarray, link: str) -> Draws:
        """From free numbers whose first two axes are the chain and the draw."""
        mean = np.log(np.exp(free).mean((0, 1)) + 1e-37) if link == "softmax" else free.mean((0, 1), np.float64)
        return cls(np.asarray(mean, np.float32), np.moveaxis(free, (0, 1), (-2, -1)))


type Factor = Normal | Block | Dirichlet | Draws
type Posterior = dict[str, Factor]

FACTORS = {kind.__name__.lower(): kind for kind in (Normal, Block, Dirichlet, Draws)}


def centre(factor: Factor, xp: Any = np) -> Any:
    """The free numbers of the estimate. `xp` is numpy or jax.numpy."""
    return xp.log(xp.maximum(factor.shares, 1e-37)) if isinstance(factor, Dirichlet) else factor.mean


def variance(factor: Any) -> Any:
    """Of each free number of a Normal or a Block."""
    own = (factor.root**2).sum(-1) if isinstance(factor, Block) else factor.sd**2
    return own if factor.shared is None else own + (factor.shared**2).sum(-1)


def held(factor: Factor) -> Normal:
    """The estimate, with no spread."""
    return Normal(centre(factor), np.zeros_like(centre(factor)))


def mapped[F: Factor](function: Callable[[Any], Any], factor: F) -> F:
    arrays: Any = (None if array is None else function(array) for array in factor)
    return type(factor)(*arrays)


def trimmed[F: Factor](factor: F, dims: tuple[str, ...], sizes: Mapping[str, int]) -> F:
    """Without the padding along the dimensions in `sizes`."""
    return mapped(lambda array: np.asarray(array[tuple(slice(sizes.get(dim)) for dim in dims)]), factor)


def sample_shape(posterior: Posterior) -> tuple[int, int] | None:
    """How many chains and draws are kept, if any are."""
    return next((factor.free.shape[-2:] for factor in posterior.values() if isinstance(factor, Draws)), None)


def draws_to_keep(wanted: int, chains: int, numbers: int) -> int:
    """For each chain, where one draw has so many numbers."""
    return min(wanted, max(MOST_NUMBERS // (chains * numbers), FEWEST_DRAWS))


def draw(
    posterior: Posterior, dims: Mapping[str, tuple[str, ...]], rng: np.random.Generator, index: tuple[int, int] = (0, 0)
) -> dict[str, np.ndarray]:
    """One draw of the free numbers, not normalised. `index` is the chain and the draw to take of those kept."""
    noise: dict[str | None, np.ndarray] = {}

    def common(key: str | None, *shape: int) -> np.ndarray:
        if key not in noise:
            noise[key] = rng.standard_normal(shape, np.float32)
        return noise[key]

    def of(name: str, factor: Factor) -> np.ndarray:
        shared: Any = getattr(factor, "shared", None)
        together = 0 if shared is None else np.einsum("...k,k", shared, common(None, shared.shape[-1]))
        match factor:
            case Normal(mean, sd):
                return mean + together + sd * rng.standard_normal(mean.shape, np.float32)
            case Block(mean, root):
                own = common(dims[name][0], len(root), root.shape[-1])
                return mean + together + np.einsum("r...k,rk->r...", root, own)
            case Dirichlet(shares, total):
                # Gamma(a) = Gamma(a + 1) U^(1/a), in logarithms, because a small concentration underflows.
                a = np.maximum(shares * total, 1e-12).astype(np.float32)
                boosted = np.maximum(rng.standard_gamma(a + 1, dtype=np.float32), 1e-30)
                return np.log(boosted) - rng.standard_exponential(a.shape, np.float32) / a
            case Draws(_, free):
                return free[..., index[0], index[1]]

    return {name: of(name, factor) for name, factor in posterior.items()}
