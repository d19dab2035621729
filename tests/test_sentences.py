"""Sites that are drawn once a sentence, against a sum over every assignment of them."""

import itertools
from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpyro import handlers

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.encoding import Encoding
from par_ppl.evaluation import _among

TEXTS = ["aa bb. cc aa aa! dd", "", "bb but cc dd"]
CORPUS = pp.Corpus.from_frame(pd.DataFrame({"user": range(3), "item": 0, "rating": 1, "text": TEXTS}))
SENTENCES = [[[0, 1], [2, 0, 0], [3]], [], [[1], [2, 3]]]
RNG = np.random.default_rng(0)
TOPICS, SHARE, THETA = RNG.dirichlet(np.ones(4), 4), RNG.uniform(0.2, 0.8, 3), RNG.dirichlet(np.ones(2), (2, 3))
ONCE = {"per": "sentence"}


def word(infer=None):
    """The branches share a topic."""
    if numpyro.sample("y", dist.Bernoulli(SHARE)) == 0:
        return TOPICS, numpyro.sample("z", dist.Categorical(THETA[0]))
    return TOPICS, 1 + 2 * numpyro.sample("z", dist.Categorical(THETA[1]), infer=infer or {})


def assignments(review, length, per):
    """Each way to give a sentence's words their y and z, with its prior probability."""
    theta, share = THETA[:, review], [1 - SHARE[review], SHARE[review]]
    if per == "sentence":
        for y, z in itertools.product(range(2), repeat=2):
            yield share[y] * theta[y, z], [(y, z)] * length
        return
    for own, chosen in itertools.product(range(2), itertools.product([(0, 0), (0, 1), (1, None)], repeat=length)):
        prior = theta[1, own] * np.prod([share[y] * (1 if y else theta[0, z]) for y, z in chosen])
        yield prior, [(y, own if y else z) for y, z in chosen]


def outcomes(review, sentence, per):
    for prior, sites in assignments(review, len(sentence), per):
        yield (
            prior * np.prod([TOPICS[1 + 2 * z if y else z, w] for (y, z), w in zip(sites, sentence, strict=True)]),
            sites,
        )


def trace(draw, per, lowering="numba"):
    encoding = replace(Encoding.of(CORPUS), by_sentence=True)
    rows = encoding.encode(CORPUS.reviews, CORPUS.counts, CORPUS.tokens)
    data = data_module.build(encoding, rows, lowering=lowering, sizes=encoding.sizes)

    def model():
        with numpyro.plate("review", 3):
            pp.observe_words("w", draw, data, per=per)

    return handlers.trace(model).get_trace()


KINDS = pytest.mark.parametrize(("draw", "per"), [(word, "sentence"), (lambda: word(ONCE), "word")])


@KINDS
@pytest.mark.parametrize("lowering", ["numba", "xla"])
def test_log_prob_and_counts(draw, per, lowering):
    @jax.jit
    def ours():
        sites = trace(draw, per, lowering)
        return sites["w"]["fn"].log_prob(sites["w"]["value"]), sites["y"]["value"], sites["z"]["value"]

    log_prob, counts = np.zeros(3), np.zeros((2, 3, 2))
    for review, sentence in ((r, s) for r, text in enumerate(SENTENCES) for s in text):
        log_prob[review] += np.log(total := sum(p for p, _ in outcomes(review, sentence, per)))
        for probability, sites in outcomes(review, sentence, per):
            for pair in sites:
                counts[[0, 1], review, pair] += probability / total
    found = ours()
    np.testing.assert_allclose(found[0], log_prob, rtol=1e-5)
    np.testing.assert_allclose(found[1:], counts, rtol=1e-4)


@KINDS
def test_a_sampled_sentence_has_the_joint_distribution(draw, per):
    bags = jax.jit(lambda key: trace(draw, per)["w"]["fn"].sample(key, (20_000,)))(jax.random.key(0))
    for pair in itertools.product(range(4), repeat=2):
        expected = sum(probability for probability, _ in outcomes(2, pair, per))
        assert np.mean((np.asarray(bags.words)[:, 7:9] == pair).all(1)) == pytest.approx(expected, abs=0.008)
    assert [text.count(".") for text in jax.tree.map(lambda x: x[0], bags).texts(CORPUS.vocabulary)] == [3, 0, 2]


def test_a_mixture_of_levels_that_the_kernel_lacks_is_an_error():
    def by_kind():
        return TOPICS, numpyro.sample("y", dist.Bernoulli(SHARE), infer=ONCE) + numpyro.sample("z", dist.Bernoulli(0.5))

    with pytest.raises(pp.ModelError, match="all its sites, or else the 'z' of one branch"):
        trace(by_kind, "word")
    with pytest.raises(pp.ModelError, match="not per 'review'"):
        trace(word, "review")


def test_held_out_words_are_those_that_a_model_of_words_is_scored_on():
    half = CORPUS.counts.copy()
    half.data //= 2
    assert (CORPUS.tokens.where(_among(CORPUS.tokens, half)).counts() != half).nnz == 0
