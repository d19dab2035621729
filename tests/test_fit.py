import os
import signal
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
import pytest
from scipy import stats
from support import biases, crossed_ratings, design, prepare, tiny_reviews

import par_ppl as pp
from par_ppl.inference import loop
from par_ppl.inference import map as map_inference
from par_ppl.inference.natural_gradient import natural_gradient
from par_ppl.tables import Table

COUNTS = {"properties": 5, "aspects": 6, "progress": False}
TINY = pp.Corpus.from_frame(tiny_reviews())


@pytest.mark.parametrize("seed", range(5))
def test_par_finds_the_planted_factors_on_the_right_side(seed):
    truth = pp.simulate_restaurants(seed=seed)
    fit = pp.fit(pp.models.par, pp.Corpus.from_frame(truth.reviews), seed=seed, **COUNTS)
    assert fit.converged
    assert pp.match_factors(fit, truth.factors).recovered >= 0.9 * 11


def test_the_xla_kernel_gives_the_same_fit(corpus, fitted):
    fit = pp.fit(pp.models.par, corpus, kernel="xla", device="cpu", **COUNTS)
    np.testing.assert_allclose(fit.tables["aspect_words"].value, fitted.tables["aspect_words"].value, atol=2e-3)


def test_the_seed_decides_the_result(corpus, fitted):
    again, other = (pp.fit(pp.models.par, corpus, seed=seed, **COUNTS) for seed in (0, 1))
    for name, table in fitted.tables.items():
        np.testing.assert_array_equal(again.tables[name].value, table.value)
    assert other.losses != fitted.losses


@pytest.mark.parametrize("optimizer", [None, optax.adam(optax.cosine_decay_schedule(0.2, 150))])
def test_the_mode_of_a_gaussian_model(optimizer):
    corpus = crossed_ratings()
    fit = pp.fit(biases, corpus, optimizer=optimizer, tolerance=1e-7, progress=False)
    both = np.hstack(design(corpus))
    precision = both.T @ both / 0.8**2 + np.diag(np.repeat([0.6, 0.4], [60, 150]) ** -2.0)
    mode = np.linalg.solve(precision, both.T @ (corpus.reviews["rating"] - 3) / 0.8**2)
    assert fit.converged
    np.testing.assert_allclose(
        np.concatenate([fit.tables[n].value for n in ("item_bias", "user_bias")]), mode, atol=5e-3
    )


def test_the_optimizer_given_is_the_one_used():
    fit = pp.fit(biases, crossed_ratings(), optimizer=optax.set_to_zero(), progress=False)
    assert len(set(fit.losses)) == 1


def test_the_natural_gradient_step_is_em():
    """With each word's own part taken out of its review's shares."""
    program, _, data, free = prepare(pp.models.lda, TINY, topics=3, alpha=0.25, beta=0.1)
    counts = TINY.counts.toarray()
    theta, phi = (np.asarray(jax.nn.softmax(x)) for x in (free["review_topics"][:14], free["topic_words"][:, :9]))
    optimizer = natural_gradient(momentum=0)
    state, scales = map_inference.init(program, optimizer, free)
    for _ in range(5):
        doubled = 2 * np.maximum(theta - 0.25, 0)
        left = theta - (1 - 1 / (1 + doubled + doubled**2 / 2)) / 2
        ratio = counts / (left @ phi)
        theta, phi = left * (ratio @ phi.T) + 0.25, phi * (left.T @ ratio) + 0.1
        phi /= phi.sum(1, keepdims=True)
        state, _ = map_inference.take_steps(program, optimizer, state, scales.free, data, 1)
        np.testing.assert_allclose(jax.nn.softmax(state.free["topic_words"][:, :9]), phi, rtol=1e-3)


def test_a_mixture_that_the_model_renormalises_converges(corpus, restaurants):
    def sharpened(data):
        with numpyro.plate("property", 5):
            words = numpyro.sample("property_words", dist.Dirichlet(jnp.full(data.n_words, 0.1)))
        with numpyro.plate("item", data.n_items):
            squares = numpyro.sample("item_properties", dist.Dirichlet(jnp.ones(5))) ** 2
        theta = squares / squares.sum(-1, keepdims=True)
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, numpyro.sample("z", dist.Categorical(theta[data.item]))), data)

    fit = pp.fit(sharpened, corpus, progress=False)
    assert fit.converged
    assert pp.match_factors(fit.topics(30), restaurants.factors, words=30).confusion.loc["property", "property"] == 5


def test_says_when_it_has_not_converged(corpus):
    with pytest.warns(pp.ConvergenceWarning, match="step limit at step 7"):
        fit = pp.fit(pp.models.par, corpus, max_steps=7, **COUNTS)
    assert not fit.converged
    assert "NOT converged" in repr(fit)


def test_ctrl_c_keeps_the_fit_so_far(corpus, fitted, monkeypatch):
    calls, real = [], map_inference.take_steps

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return real(*arguments)

    interrupted.ahead = real.ahead
    monkeypatch.setattr(map_inference, "take_steps", interrupted)
    before = signal.getsignal(signal.SIGINT)
    with pytest.warns(pp.ConvergenceWarning, match="interrupted"):
        fit = pp.fit(pp.models.par, corpus, **COUNTS)
    assert (fit.status, fit.losses) == ("interrupted", fitted.losses[:2])
    assert np.isfinite(fit.scores()[["score", "low", "high"]]).all(axis=None)
    assert signal.getsignal(signal.SIGINT) is before


def test_time_left_follows_the_decay():
    steps = list(range(10, 90, 10))
    assert loop.steps_left(steps, [(200 / step) ** 3 for step in steps]) == pytest.approx(120)


def test_small_but_growing_movement_is_not_convergence():
    assert not loop.is_calm([50, 0.2, 0.6])
    assert loop.is_calm([50, 0.6, 0.2])


def nan_density(data):
    biases(data)
    numpyro.sample("broken", dist.Normal(0, -1.0))


def nan_later(data):
    x = numpyro.sample("x", dist.Normal(2.0, 1.0))
    numpyro.factor("pull", -30 * x)
    numpyro.factor("root", 1e-3 * jnp.sqrt(x))


def nan_gradient(data):
    numpyro.factor("kink", jnp.sqrt(0 * numpyro.sample("x", dist.Normal())))


def discrete(data):
    numpyro.sample("coin", dist.Bernoulli(0.5))


def wrong_plate(data):
    with numpyro.plate("user", 5):
        numpyro.sample("x", dist.Normal())


def unobserved_rating(data):
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal())


def row_out_of_range(data):
    words = numpyro.sample("topic_words", dist.Dirichlet(jnp.ones((2, data.n_words))))
    with numpyro.plate("review", data.n_reviews):
        pp.observe_words("w", lambda: (words, data.rating.astype(int) // 2), data)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nan_density, "density of site 'broken' is not finite"),
        (nan_later, "density of site 'root' is not finite"),
        (nan_gradient, "gradient of site 'x' is not finite"),
        (discrete, "'coin' is discrete"),
        (wrong_plate, "data.n_users"),
        (unobserved_rating, "'rating' must be observed"),
        (row_out_of_range, f"'w'.*outside its table.*for {(TINY.reviews['rating'] >= 4).sum()} of the reviews"),
    ],
)
def test_a_faulty_model_is_named(model, message):
    with pytest.raises(pp.ModelError, match=message):
        pp.fit(model, TINY, progress=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topics": 3}, "'topics'.*properties, aspects, paper"),
        ({"aspects": 0}, "aspects must be a whole number"),
        ({"paper": "no"}, "not the text"),
        ({"method": "magic"}, "Unknown method"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fit(pp.models.par, TINY, **options)


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_no_gpu():
    with pytest.raises(pp.InputError, match=r"no GPU.*cuda"):
        pp.fit(pp.models.par, TINY, device="gpu")


def test_no_words():
    with pytest.raises(pp.InputError, match="No words"):
        pp.fit(pp.models.par, pp.Corpus.from_frame(tiny_reviews().assign(text="It is the")))


def test_importing_changes_no_jax_setting():
    code = "import jax; before = dict(jax.config.values); from par_ppl import *; assert jax.config.values == before"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_large_tables_intervals_are_the_beta_quantiles():
    concentration = np.exp(np.random.default_rng(0).uniform(-6, 12, (80_000, 2)))
    total = concentration.sum(1, keepdims=True)
    table = Table(("user", "aspect"), concentration / total, total, "count")
    low, high = (stats.beta.ppf(level, concentration, total - concentration) for level in (0.05, 0.95))
    expected = np.minimum(low, table.value), np.maximum(high, table.value)
    assert np.all(np.abs(np.subtract(table.interval(), expected)) <= 0.005 * (high - low) + 1e-9)
