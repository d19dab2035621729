"""From reviews' noisy opinions to each item's, by a Gaussian model whose covariances come from moments.

A review's opinions are its item's plus noise. Both vary together across aspects, so an item with few words
on one aspect borrows from the others. A unit is an item, a group of items, or an item in one period.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.sparse import csc_array

GUESS = 0.1  # the share of the variance that lies between units, until enough of them say otherwise
NUMBERS = 2**22  # in a block of units' matrices


class Said(NamedTuple):
    values: Float[np.ndarray, "review column"]
    """Less the mean of their column."""
    weights: Float[np.ndarray, "review column"]
    """0 where the review has no opinion."""

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Said:
        """NaN is no opinion."""
        missing = np.isnan(values)
        values, weights = (np.where(missing, np.float64(0), x) for x in (values, weights))
        values -= _ratio(np.einsum("rc,rc->c", values, weights), weights.sum(0))
        return cls(values, weights)


class Spreads(NamedTuple):
    between: Float[np.ndarray, "column column"]
    within: Float[np.ndarray, "column column"]


def sums(values: np.ndarray, unit: Int[np.ndarray, " row"], count: int = 0, times: ArrayLike = 1) -> np.ndarray:
    """Of each unit's rows, for at least `count` units."""
    shape, factors = (max(count, unit.max(initial=-1) + 1), len(unit)), np.ones(len(unit), values.dtype)
    return csc_array(((factors * times).astype(values.dtype), unit, np.arange(len(unit) + 1)), shape) @ values


def spreads(said: Said, unit: Int[np.ndarray, " review"]) -> Spreads:
    """Products across different reviews of a unit have the covariance between units as their mean."""
    size = np.bincount(unit)

    def across(x: np.ndarray) -> np.ndarray:
        totals = sums(x, unit)
        return (totals.T / size.clip(1)) @ totals - (x.T / size[unit]) @ x

    weighted, units = said.values * said.weights, np.sum(np.bincount(unit, said.weights.any(1)) > 1)
    total = _ratio(weighted.T @ weighted, said.weights.T @ said.weights)
    trust, sd = units / (units + len(total)), np.sqrt(total.diagonal()) + 1e-6
    total = positive(total, sd) + np.diag(sd**2) * GUESS * (1 - trust)
    between = trust * positive(_ratio(across(weighted), across(said.weights)), sd) + (1 - trust) * GUESS * total
    shares, directions = eigh(between, total)
    within = total @ (directions * (1 - shares).clip(GUESS)) @ directions.T @ total
    return Spreads(total - within, within)


def pool(
    said: Said, unit: Int[np.ndarray, " review"], spread: Spreads, read: Float[np.ndarray, "column score"]
) -> tuple[Float[np.ndarray, "unit score"], Float[np.ndarray, "unit score"]]:
    """The posterior mean and variance of each unit's opinions times `read`."""
    weight, size = sums(said.weights, unit), np.bincount(unit)[:, None].clip(1)
    means = _ratio(sums(said.values * said.weights, unit), weight)
    # Weights count as so many reviews as Kish's effective sample size has it.
    counted = (weight * _ratio(said.weights.sum(0), (said.weights**2).sum(0))).clip(1e-9, size)
    unsampled, pull = spread.within.diagonal() * (1 / counted - 1 / size), spread.between @ read
    found, step = [], 1 + NUMBERS // spread.within.size
    for block in (slice(start, start + step) for start in range(0, len(size), step)):
        noise = spread.within / size[block, :, None] + unsampled[block, :, None] * np.eye(len(read))
        gain = np.linalg.solve(spread.between + noise, pull)
        found.append((np.einsum("uc,ucs->us", means[block], gain), np.einsum("cs,ucs->us", pull, read - gain)))
    mean, variance = map(np.concatenate, zip(*found, strict=True))
    return mean, variance.clip(0)


def standing(
    values: Float[np.ndarray, "review column"], weights: Float[np.ndarray, "review column"], least_spread: float
) -> tuple[Float[np.ndarray, " column"], Float[np.ndarray, " column"]]:
    """The posterior mean and variance of each column's level. With few opinions it shrinks to 0, as units do."""
    total, deviations = weights.sum(0), Said.of(values, weights).values
    mean = _ratio((weights * values).sum(0), total)
    noise = max((weights * deviations**2).sum() / max(total.sum(), 1e-9), least_spread**2)
    precision = np.minimum(_ratio(total**2, (weights**2).sum(0)), total) / noise
    prior = max((total * mean**2).sum() / max(total.sum(), 1e-9), GUESS * noise)
    variance = 1 / (precision + 1 / prior)
    return variance * precision * mean, variance


def positive(matrix: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The nearest covariance, with each column measured in its `unit`."""
    variances, directions = np.linalg.eigh(matrix / np.outer(unit, unit))
    return (directions * variances.clip(0)) @ directions.T * np.outer(unit, unit)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, np.zeros_like(above), where=below > 1e-9)
