"""Gibbs-EM and the programs share no likelihood code, so each is an oracle for the other."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import gammaln, softmax
from support import biases, crossed_ratings, prepare, tiny_reviews

import par_ppl as pp
from par_ppl.encoding import Encoding
from par_ppl.inference.gibbs.hft import HftChain
from par_ppl.inference.gibbs.par import ParChain
from par_ppl.inference.gibbs.ratings import RatingModel
from par_ppl.inference.gibbs.tokens import tokens_of
from par_ppl.methods import priors_of

P, A = 2, 2
SCALES = [f"{name}_scale" for name in ("noise", "item", "user", "strength", "taste")]
FIVE_WORDS = pp.Corpus.from_frame(
    pd.DataFrame({"user": ["u", "v"], "item": ["i", "j"], "rating": [1, 5], "text": ["ale ale malt", "malt hops"]})
)
ROWS = Encoding.of(FIVE_WORDS).encode(FIVE_WORDS.reviews, FIVE_WORDS.counts)
REVIEW, WORD = tokens_of(ROWS)
STATES = np.array(list(itertools.product(range(P + A), repeat=5)))  # z for y = 0, and P + z for y = 1


def chain_of(kind, model, corpus, **options):
    program, encoding, data, _ = prepare(model, corpus, exact=True, **options)
    rows, priors = encoding.encode(corpus.reviews, corpus.counts), priors_of(program, data)
    chain = kind(rows, priors, options, np.random.default_rng(0))
    return chain, RatingModel(rows, priors, chain.parts)


def test_pars_sweep_has_the_exact_collapsed_posterior():
    theta, pi = np.array([[0.7, 0.3], [0.2, 0.8]]), np.array([[0.4, 0.6], [0.9, 0.1]])
    exact = []
    for state in STATES:
        by_word, by_side = np.zeros((P + A, 3)), np.zeros((2, 2))
        np.add.at(by_word, (state, WORD), 1)
        np.add.at(by_side, (REVIEW, (state >= P) * 1), 1)
        words = gammaln(by_word + 0.1).sum() - gammaln(by_word.sum(1) + 0.3).sum()
        exact.append(words + gammaln(by_side + 1).sum() + np.log(np.hstack([theta, pi])[REVIEW, state]).sum())
    exact = softmax(exact)

    chain, _ = chain_of(ParChain, pp.models.par, FIVE_WORDS, properties=P, aspects=A)
    visits = np.zeros(len(STATES))
    for _ in range(200_000):
        chain.sweep({"item_properties": theta, "user_aspects": pi})
        visits[np.ravel_multi_index(chain.topic, (P + A,) * 5)] += 1 / 200_000
    assert np.abs(visits - exact).sum() / 2 < 0.03
    for token, topic in itertools.product(range(5), range(P + A)):
        assert visits[STATES[:, token] == topic].sum() == pytest.approx(
            exact[STATES[:, token] == topic].sum(), abs=0.012
        )


def test_the_primitive_has_the_exact_conditional_posterior():
    program, _, data, free = prepare(pp.models.par, FIVE_WORDS, exact=True, properties=P, aspects=A)
    sites = program.run(program.normalise(free, data), data)
    v = SimpleNamespace(**{name: np.asarray(sites[name]["value"], float) for name in program.latent})
    share = v.aspect_share[:, None]
    weights = np.hstack([(1 - share) * v.item_properties, share * v.user_aspects])
    joint = (weights[REVIEW, STATES] * np.vstack([v.property_words, v.aspect_words])[STATES, WORD]).prod(1)
    found = sites["w"]["fn"].posterior(REVIEW, WORD)
    for site, values in ("y", STATES // P), ("z", STATES % P):
        exact = np.einsum("s,snv->nv", joint / joint.sum(), np.eye(2)[values])
        np.testing.assert_allclose(found[site], exact, atol=1e-6)


def test_hfts_sweep_has_the_exact_conditional_posterior():
    chain, _ = chain_of(HftChain, pp.models.hft, FIVE_WORDS, topics=3)
    logits, counts = np.log([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]), np.arange(1.0, 10).reshape(3, 3)
    exact = softmax(logits, 1)[REVIEW] * ((counts + 0.1) / (counts + 0.1).sum(0))[WORD]
    visits = np.zeros((5, 3))
    for _ in range(10_000):
        chain.by_word = counts
        chain.sweep({"item_logits": logits})
        visits[range(5), chain.topic] += 1e-4
    np.testing.assert_allclose(visits, exact / exact.sum(1, keepdims=True), atol=0.02)


@pytest.mark.parametrize(
    ("kind", "model", "options"),
    [
        (ParChain, pp.models.par, {"properties": 2, "aspects": 3}),
        (HftChain, pp.models.hft, {"topics": 3, "documents": "user", "word_weight": 0.3}),
    ],
)
def test_the_m_steps_gradient(kind, model, options):
    chain, ratings = chain_of(kind, model, pp.Corpus.from_frame(tiny_reviews()), **options)
    rng = np.random.default_rng(0)
    x = {name: value + rng.normal(size=value.shape) for name, value in ratings.x.items()}
    counts, sigma = chain.sweep(ratings.values), {name: rng.uniform(0.5, 2) for name in chain.scale_names}
    for name, gradient in ratings.loss(x, counts, sigma)[1].items():

        def loss(flat, name=name):
            return ratings.loss(x | {name: flat.reshape(x[name].shape)}, counts, sigma)[0]

        np.testing.assert_allclose(np.ravel(gradient), approx_fprime(np.ravel(x[name]), loss, 1e-6), atol=1e-3)


def gap(fit, other, reviews):
    """Between their predicted ratings, as a root mean square. The ratings' own noise is 0.5."""
    return ((fit.predict(reviews)["prediction"] - other.predict(reviews)["prediction"]) ** 2).mean() ** 0.5


@pytest.fixture(scope="module")
def unrated(corpus):
    """Pairs that mostly have no review."""
    return pd.DataFrame({"user": corpus.reviews["user"].array, "item": corpus.reviews["item"].array[::-1]})


@pytest.fixture(scope="module")
def baseline(corpus):
    return pp.fit(pp.models.par, corpus, "gibbs-em", max_steps=200, properties=5, aspects=6, progress=False)


def test_three_methods_find_the_same_factors_and_ratings(baseline, fitted, varied, restaurants, unrated):
    assert baseline.converged
    assert pp.match_factors(baseline, restaurants.factors).recovered == 11
    for fit in fitted, varied:
        assert fit.tables.keys() == baseline.tables.keys()
        assert gap(fit, baseline, unrated) < 0.07
        for site in "property_words", "aspect_words":
            distances = np.abs(fit.tables[site].value[:, None] - baseline.tables[site].value).sum(-1) / 2
            assert sorted(distances.argmin(1)) == list(range(len(distances)))
            assert distances.min(1).max() < 0.03


def test_gibbs_em_learns_the_scales_that_svi_does(baseline, varied, tmp_path):
    for name in SCALES:
        assert baseline.tables[name].value == pytest.approx(varied.tables[name].value, rel=0.06)
    baseline.save(tmp_path / "gibbs.fit")
    scores = pp.load(tmp_path / "gibbs.fit").scores()
    assert scores["score"].between(scores["low"], scores["high"], inclusive="neither").all()


def test_hft_by_gibbs_em_and_by_map(corpus, unrated):
    options = {"topics": 5, "progress": False}
    baseline = pp.fit(pp.models.hft, corpus, "gibbs-em", max_steps=100, **options)
    fit = pp.fit(pp.models.hft, corpus, **options)
    assert gap(fit, baseline, unrated) < 0.07
    distances = np.abs(fit.tables["topic_words"].value[:, None] - baseline.tables["topic_words"].value).sum(-1) / 2
    assert distances.min(1).max() < 0.1


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")
def test_fixed_scales_are_held_as_the_papers_are():
    options = {"properties": 2, "aspects": 2, "max_steps": 35, "progress": False}
    fit = pp.fit(
        pp.models.par, pp.Corpus.from_frame(tiny_reviews()), "gibbs-em", fixed=dict.fromkeys(SCALES, 0.02), **options
    )
    assert not set(SCALES) & set(fit.tables)
    assert fit.table("item_bias").eval("high - low").max() < 2 * 1.645 * 0.02


def test_the_papers_settings_learn_no_scale():
    corpus = pp.Corpus.from_frame(tiny_reviews())
    with pytest.warns(pp.ConvergenceWarning, match="step limit"):
        fit = pp.fit(
            pp.models.par, corpus, "gibbs-em", properties=2, aspects=2, paper=True, max_steps=35, progress=False
        )
    assert not [name for name in fit.tables if name.endswith("_scale")]
    assert fit.table("item_bias").eval("high - low").max() < 2 * 1.645 * 0.1


@pytest.mark.parametrize("model", [pp.models.lda, lambda data: pp.models.par(data), biases])
def test_gibbs_em_refuses_other_models(model):
    corpus = crossed_ratings() if model is biases else pp.Corpus.from_frame(tiny_reviews())
    with pytest.raises(pp.InputError, match="derived by hand"):
        pp.fit(model, corpus, "gibbs-em")
