import numpy as np
import pytest
from scipy.sparse import random_array

from par_ppl.opinions.pooling import Said, Spreads, pool, spreads
from par_ppl.opinions.ridge import ridge
from par_ppl.tables import Z

BETWEEN = np.array([[0.5, 0.3, 0], [0.3, 0.4, -0.1], [0, -0.1, 0.2]])
WITHIN = np.array([[1.0, 0.4, 0.2], [0.4, 2.0, 0.3], [0.2, 0.3, 1.5]])


def drawn(units, mentioned):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(units), rng.geometric(0.1, units))
    truth = rng.multivariate_normal(np.zeros(3), BETWEEN, units)
    values = truth[unit] + rng.multivariate_normal(np.zeros(3), WITHIN, len(unit))
    return Said.of(values, 1.0 * (rng.random(values.shape) < mentioned)), unit, truth


def test_with_every_opinion_given_it_is_the_dense_gaussian_posterior():
    said, unit, _ = drawn(4, 1)
    read = np.array([[1, 0], [1, 1], [0, -2.0]])
    mean, variance = pool(said, unit, Spreads(BETWEEN, WITHIN), read)
    for number in range(4):
        size, values = np.sum(unit == number), said.values[unit == number].ravel()
        cross = np.tile(read.T @ BETWEEN, size)
        gain = cross @ np.linalg.inv(np.kron(np.ones((size, size)), BETWEEN) + np.kron(np.eye(size), WITHIN))
        np.testing.assert_allclose(mean[number], gain @ values)
        np.testing.assert_allclose(variance[number], np.diag(read.T @ BETWEEN @ read - gain @ cross.T))


def test_with_most_missing_the_covariances_are_found_and_the_intervals_cover():
    said, unit, truth = drawn(4000, 0.4)
    found = spreads(said, unit)
    np.testing.assert_allclose(found, (BETWEEN, WITHIN), atol=0.06)
    mean, variance = pool(said, unit, found, np.eye(3))
    assert np.mean(np.abs(mean - truth) < Z * variance**0.5) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("unit", [[0], [0, 0, 0], [0, 1, 2]])
def test_too_few_units_or_reviews_leave_doubt(unit):
    said = Said.of(np.array([[1.0, np.nan], [3, np.nan], [4, np.nan]])[: len(unit)], np.ones((len(unit), 2)))
    mean, variance = pool(said, np.array(unit), spreads(said, np.array(unit)), np.eye(2))
    assert (np.abs(mean) <= Z * variance**0.5).all()


def test_ridge_is_the_dense_solution():
    rng = np.random.default_rng(0)
    features, target = random_array((200, 30), density=0.2, rng=rng, dtype=np.float32).tocsr(), rng.normal(5, 1, 200)
    centred = features.toarray() - features.mean(0)
    expected = np.linalg.solve(centred.T @ centred + 2 * np.eye(30), centred.T @ target)
    np.testing.assert_allclose(ridge(features, target, 2), expected, atol=2e-3)
