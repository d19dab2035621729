import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse import csr_array

from par_ppl.kernel import Bag, log_likelihood, xla
from par_ppl.kernel.bag import FLOOR

both = pytest.mark.parametrize("lowering", ["numba", "xla"])


def problem(lowering, documents=12, words=150, topics=5):
    """Counts over 1, empty documents first, last and between, and padded entries."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.9, (documents, words)).astype(np.float32)
    counts[[0, 4, 5, -1]] = 0
    sparse = csr_array(counts)
    bag = Bag(jnp.asarray(sparse.indptr[1:]), jnp.pad(sparse.indices, (0, 7)), jnp.pad(sparse.data, (0, 7)), lowering)
    return rng.dirichlet(np.ones(topics), documents), rng.dirichlet(np.ones(words), topics), counts, bag


def dense(weights, topics, counts, scale):
    p = weights @ topics
    ratio = np.where(p < FLOOR, 0, scale[:, None] * counts / np.maximum(p, FLOOR))
    return (counts * np.log(np.maximum(p, FLOOR))).sum(1), ratio @ topics.T, weights.T @ ratio


@jax.jit
def ours(weights, topics, bag, scale):
    values, pull = jax.vjp(lambda w, t: log_likelihood(w, t, bag), weights, topics)
    return values, *pull(scale)


def assert_equals_dense(weights, topics, counts, bag, scale, rtol=2e-5):
    expected = dense(weights, topics, counts, scale)
    for found, wanted in zip(ours(weights, topics, bag, scale), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=rtol)
    np.testing.assert_allclose(log_likelihood(jnp.asarray(weights), jnp.asarray(topics), bag), expected[0], rtol=rtol)


@both
@pytest.mark.parametrize("topics", [1, 5, 32, 200])
def test_equals_dense(lowering, topics):
    assert_equals_dense(*problem(lowering, topics=topics), np.full(12, 2.5))


@both
def test_documents_with_weights_of_their_own(lowering):
    assert_equals_dense(*problem(lowering), np.arange(12.0) % 4)


@both
def test_enough_entries_for_threads_and_blocks(lowering, monkeypatch):
    for name in "BLOCK", "GPU_BLOCK":
        monkeypatch.setattr(xla, name, 50_000)
    assert_equals_dense(*problem(lowering, documents=700, words=400), np.ones(700))


@both
@pytest.mark.parametrize("length", [1, xla.TILE - 1, xla.TILE, xla.TILE + 1])
def test_documents_of_one_length_with_no_padding(lowering, length):
    weights, topics, _, _ = problem(lowering)
    counts = np.array([np.roll(np.arange(150) < length, 9 * n) for n in range(12)], np.float32)
    sparse = csr_array(counts)
    bag = Bag(*map(jnp.asarray, (sparse.indptr[1:], sparse.indices, sparse.data)), lowering)
    assert_equals_dense(weights, topics, counts, bag, np.ones(12))


@both
def test_float64(lowering, float64):
    assert_equals_dense(*problem(lowering), np.ones(12), rtol=1e-12)


@both
def test_an_impossible_word_is_floored(lowering):
    weights, topics, counts, bag = problem(lowering)
    topics[:, :3] = 0
    assert_equals_dense(weights, topics, counts, bag, np.ones(12))


@both
def test_nan_is_not_hidden(lowering):
    weights, topics, _, bag = problem(lowering)
    weights[2, 0] = np.nan
    assert np.flatnonzero(np.isnan(ours(weights, topics, bag, np.ones(12))[0])).tolist() == [2]


@both
def test_vmap(lowering):
    weights, topics, counts, bag = problem(lowering)
    stacked = np.stack([weights, weights[::-1]])
    found = jax.vmap(lambda w: log_likelihood(w, jnp.asarray(topics), bag))(stacked)
    np.testing.assert_allclose(found, (counts * np.log(stacked @ topics)).sum(-1), rtol=2e-5)


def test_xla_has_second_derivatives():
    weights, topics, counts, bag = problem("xla")
    found = jax.hessian(lambda w: log_likelihood(w, jnp.asarray(topics), bag).sum())(weights)
    expected = -(topics * counts[1] / (weights[1] @ topics) ** 2) @ topics.T
    np.testing.assert_allclose(found[1, :, 1], expected, rtol=1e-4)


def test_xla_has_forward_derivatives():
    weights, topics, counts, bag = problem("xla")
    found = jax.jvp(lambda t: log_likelihood(jnp.asarray(weights), t, bag), (topics,), (topics[::-1],))[1]
    np.testing.assert_allclose(found, (counts * (weights @ topics[::-1]) / (weights @ topics)).sum(1), rtol=1e-4)
