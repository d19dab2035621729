import itertools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from numpyro.infer.inspect import get_model_relations
from numpyro.infer.util import log_density
from support import tiny_reviews

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.encoding import Encoding

CORPUS = pp.Corpus.from_frame(tiny_reviews())
COUNTS = CORPUS.counts.toarray()
R, V = COUNTS.shape
ROWS = Encoding.of(CORPUS).encode(CORPUS.reviews, CORPUS.counts)
DATA = data_module.build(Encoding.of(CORPUS), ROWS, sizes={"review": R, "word": V})
RNG = np.random.default_rng(0)
TOPICS, SHARE, THETA = RNG.dirichlet(np.ones(V), 5), RNG.uniform(0.1, 0.9, R), RNG.dirichlet(np.ones(3), R)


def overlapping():
    """Different outcomes lead to the same topic."""
    y = numpyro.sample("y", dist.Bernoulli(SHARE))
    return TOPICS, numpyro.sample("z", dist.Categorical(THETA)) + 2 * y


def joint():
    """p(y, z, word) for each review, by brute force."""
    table = np.zeros((R, 2, 3, V))
    for r, y, z in itertools.product(range(R), range(2), range(3)):
        table[r, y, z] = (SHARE[r] if y else 1 - SHARE[r]) * THETA[r, z] * TOPICS[z + 2 * y]
    return table


def model_of(word):
    def model(data):
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", word, data)

    return model


def trace(word):
    return handlers.trace(model_of(word)).get_trace(DATA)


def test_log_prob_and_recorded_counts():
    sites, table = trace(overlapping), joint()
    marginal = table.sum((1, 2))
    np.testing.assert_allclose(sites["w"]["fn"].log_prob(DATA.words), (COUNTS * np.log(marginal)).sum(1), rtol=1e-5)
    expected = table * (COUNTS / marginal)[:, None, None]
    np.testing.assert_allclose(sites["y"]["value"], expected.sum((2, 3)), rtol=1e-5)
    np.testing.assert_allclose(sites["z"]["value"], expected.sum((1, 3)), rtol=1e-5)
    counts = sites["w"]["fn"].expected_counts(DATA.words)
    np.testing.assert_allclose(counts.by_review[:, 2], (expected[:, 0, 2] + expected[:, 1, 0]).sum(1), rtol=1e-5)
    np.testing.assert_allclose(counts.by_word[4], expected[:, 1, 2].sum(0), rtol=1e-5)


def test_posterior_of_one_word():
    review, word = np.array([0, 7, 7]), np.array([3, 3, 8])
    posterior = trace(overlapping)["w"]["fn"].posterior(review, word)
    table = joint()[review, :, :, word]
    table /= table.sum((1, 2), keepdims=True)
    np.testing.assert_allclose(posterior["y"], table.sum(2), rtol=1e-5)
    np.testing.assert_allclose(posterior["z"], table.sum(1), rtol=1e-5)


def test_samples_keep_lengths_and_follow_the_mixture():
    bags = trace(overlapping)["w"]["fn"].sample(jax.random.key(0), (4000,))
    assert (bags.ends == COUNTS.sum(1).cumsum()).all()
    assert (bags.counts.sum(1) == COUNTS.sum()).all()
    for review, words in enumerate(np.split(np.asarray(bags.words), bags.ends[0], axis=1)[:-1]):
        if words.size:
            frequency = np.bincount(words.ravel(), minlength=V) / words.size
            np.testing.assert_allclose(frequency, joint()[review].sum((0, 1)), atol=0.015)


def test_works_under_plain_numpyro():
    kept = np.arange(R) % 2 == 0
    expected = (COUNTS * np.log(joint().sum((1, 2))))[kept].sum()
    found = log_density(handlers.mask(model_of(overlapping), kept), (DATA,), {}, {})[0]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert {"y", "z", "w"} <= set(get_model_relations(pp.models.par, (DATA,))["plate_sample"]["review"])


def test_each_site_keeps_its_real_support():
    def word():
        z = numpyro.sample("z", dist.DiscreteUniform(2, 3))
        return TOPICS, z + numpyro.sample("flip", dist.Binomial(1, jnp.array([0, 0, 0.25, 0.5])[z]))

    np.testing.assert_allclose(trace(word)["w"]["fn"].weights[0], [0, 0, 0.375, 0.375, 0.25], atol=1e-6)


def test_mass_on_padding_goes_back_to_the_words():
    data = data_module.build(Encoding.of(CORPUS), ROWS)
    even = jnp.full(data.n_words, 1 / data.n_words)
    found = log_density(model_of(lambda: (even, ())), (data,), {}, {})[0]
    np.testing.assert_allclose(found, -COUNTS.sum() * np.log(V), rtol=1e-5)


def z(probs=THETA):
    return numpyro.sample("z", dist.Categorical(probs, validate_args=False))


@pytest.mark.parametrize(
    ("word", "message"),
    [
        (lambda: (TOPICS, z() + 3), "outside its table"),
        (lambda: (TOPICS, z() - 1), "outside its table"),
        (lambda: (TOPICS[:2], z()), "outside its table"),
        (lambda: (TOPICS, z() + DATA.item), "outside its table"),
        (lambda: (TOPICS, z(THETA * 0.9)), "probabilities of 'z'.*sum to 1"),
        (lambda: (TOPICS * 2, z()), "topic's word probabilities"),
        (lambda: (TOPICS, numpyro.sample("n", dist.Poisson(1.0))), "'n'.*Poisson.*cannot be enumerated"),
        (lambda: (TOPICS, z(THETA[:4])), "'z'.*one distribution for each review"),
        (lambda: (TOPICS, z() + z()), "'z'.*once"),
        (lambda: (TOPICS, z() / 2), "whole number"),
        (lambda: (TOPICS[:, :3], z()), "data.n_words"),
        (z, "must return a table"),
    ],
)
def test_faults_are_errors(word, message):
    with pytest.raises(pp.ModelError, match=message):
        log_density(model_of(word), (DATA,), {}, {})
