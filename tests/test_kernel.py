import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse import csr_array

from par_ppl.kernel import Bag, callback, log_likelihood, sentence_log_likelihood, xla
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
@pytest.mark.parametrize("topics", [1, 5, 32, 50])
def test_equals_dense(lowering, topics):
    assert_equals_dense(*problem(lowering, topics=topics), np.full(12, 2.5))


def test_over_a_thousand_topics():
    weights, topics, counts, bag = problem("numba", topics=1010)
    assert_equals_dense(weights, topics, counts, bag, np.ones(len(weights)), 1e-4)


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (4, 4), (16, 16), (512, 26)])
def test_threads_keep_to_the_cores_and_their_memory_to_that_of_the_inputs(cores, threads, monkeypatch):
    monkeypatch.setattr(callback, "cores", lambda: cores)
    assert callback.count_threads(7_000_000, input_bytes=70_000_000, table_bytes=2_700_000) == threads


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


def sentence_problem(lowering, documents=9, own=5, others=3, longest=150):
    """With empty documents and sentences, padding, and a sentence whose probability is far below any float."""
    rng = np.random.default_rng(0)
    texts = [[rng.integers(40, size=rng.integers(9)) for _ in range(d % 4 * 2)] for d in range(documents)]
    texts[1][0] = rng.integers(40, size=longest)
    sentences = [sentence for text in texts for sentence in text]
    ends = np.cumsum([sum(map(len, text)) for text in texts], dtype=np.int32)
    cuts = np.cumsum([*map(len, sentences), 0, 0], dtype=np.int32)
    words = np.concatenate([*sentences, [0] * 7]).astype(np.int32)
    bag = Bag(ends, words, (np.arange(len(words)) < ends[-1]).astype(np.float32), lowering, cuts)
    rows = rng.dirichlet(np.ones(own), documents), *(rng.uniform(0.1, 1, (documents, n)) for n in (own, others))
    return rows, tuple(rng.dirichlet(np.ones(40), n) for n in (own, others)), texts, bag


def dense_sentences(rows, tables, texts):
    """Arithmetic alone, so that a complex step gives its derivative."""
    values = []
    for choice, share, weights, text in zip(*rows, texts, strict=True):
        table = 40 * (share[:, None] * tables[0] + weights @ tables[1])
        values.append(sum(np.log(choice @ table[:, s].prod(1)) - len(s) * np.log(40) for s in text if len(s)))
    return np.array(values)


@jax.jit
def ours_by_sentence(rows, tables, bag, scale):
    values, pull = jax.vjp(lambda r, t: sentence_log_likelihood(r, t, bag), rows, tables)
    return values, pull(scale)


def assert_equals_dense_sentences(rows, tables, texts, bag, rtol):
    scale, rng = np.arange(len(texts)) % 3 + 0.5, np.random.default_rng(1)
    values, gradients = ours_by_sentence(rows, tables, bag, scale)
    np.testing.assert_allclose(values, dense_sentences(rows, tables, texts), rtol=rtol)
    for number, gradient in enumerate(jax.tree.leaves(gradients)):
        moved, direction = [*rows, *tables], rng.random(gradient.shape)
        moved[number] = moved[number] + 1e-20j * direction
        slope = scale @ dense_sentences(moved[:3], moved[3:], texts).imag / 1e-20
        np.testing.assert_allclose(np.sum(gradient * direction), slope, rtol=rtol)


@both
@pytest.mark.parametrize(("own", "others"), [(5, 3), (20, 0)])
def test_sentences_equal_dense(lowering, own, others):
    assert_equals_dense_sentences(*sentence_problem(lowering, own=own, others=others), 5e-5)


@both
def test_sentences_in_float64_on_threads_and_in_blocks(lowering, float64, monkeypatch):
    monkeypatch.setattr(callback, "ENTRIES_A_THREAD", 100)
    monkeypatch.setattr(xla, "BLOCK", 5000)
    assert_equals_dense_sentences(*sentence_problem(lowering, documents=30), 1e-11)


@both
def test_a_nan_in_a_sentences_topic_reaches_its_value(lowering):
    rows, tables, texts, bag = sentence_problem(lowering)
    tables[0][2, texts[1][0][0]] = np.nan
    assert np.isnan(ours_by_sentence(rows, tables, bag, np.ones(9))[0][1])
