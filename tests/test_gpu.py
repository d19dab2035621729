"""The GPU against the CPU, whose numba kernel shares no code with the GPU's. Skipped where JAX sees no GPU."""

import io

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpyro.infer.autoguide import AutoNormal
from planted import SEEDS
from planted import planted as in_sentences
from support import biases, command, crossed_ratings
from test_kernel import assert_equals_dense, assert_equals_dense_sentences, problem, sentence_problem
from test_maxent import planted
from test_resuming import Killed, killing  # noqa: F401

import par_ppl as pp

pytestmark = [
    pytest.mark.skipif(jax.default_backend() != "gpu", reason="there is no GPU"),
    pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning"),
]

OPTIONS = {"par": {"properties": 5, "aspects": 6}, "hft": {"topics": 5}, "lda": {"topics": 11}}
DEVICES = "cpu", "gpu"


def fit_on(device, name, corpus, method="map", **how):
    return pp.fit(getattr(pp.models, name), corpus, method, device=device, progress=False, **OPTIONS[name], **how)


def on_each(function):
    found = []
    for device in DEVICES:
        with jax.default_device(device):
            found.append(function())
    return found


def assert_agree(name, cpu, gpu):
    assert gpu.status == cpu.status
    np.testing.assert_allclose(gpu.losses[-1], cpu.losses[-1], rtol=1e-4)
    for site in cpu.topic_sites:
        np.testing.assert_allclose(gpu.tables[site].value, cpu.tables[site].value, atol=0.02 if name == "lda" else 1e-3)
    if name != "lda":
        columns = ["score", "low", "high"]
        np.testing.assert_allclose(gpu.scores()[columns], cpu.scores()[columns], atol=0.02)


@pytest.mark.parametrize("topics", [1, 30, 200])
def test_the_kernel_equals_dense(topics):
    with jax.default_device("gpu"):
        assert_equals_dense(*problem("xla", documents=700, words=400, topics=topics), np.arange(700.0) % 4)


def test_the_kernel_of_sentences_equals_dense():
    with jax.default_device("gpu"):
        assert_equals_dense_sentences(*sentence_problem("xla", documents=300, own=20, others=11), 5e-5)


@pytest.mark.parametrize("method", ["map", "svi"])
def test_scores_from_sentences_agree(method):
    corpus, how = pp.Corpus.from_frame(in_sentences().reviews), {"properties": 3, "aspects": 4, "aspect_words": SEEDS}
    cpu, gpu = (pp.fit(pp.models.spar, corpus, method, device=d, progress=False, **how).scores() for d in DEVICES)
    np.testing.assert_allclose(gpu["score"], cpu["score"], atol=0.02)


@pytest.mark.parametrize(
    ("name", "method"),
    [*((name, method) for name in OPTIONS for method in ("map", "svi")), ("par", "gibbs-em"), ("hft", "gibbs-em")],
)
def test_fits_agree(name, method, corpus):
    steps = 60 if method == "gibbs-em" else None
    assert_agree(name, *(fit_on(device, name, corpus, method, max_steps=steps) for device in DEVICES))


@pytest.mark.parametrize(("name", "sites"), [("par", "rating"), ("par", None), ("hft", None), ("lda", None)])
def test_nuts_reaches_the_same_density(name, sites):
    """Rounding soon parts the chains, so this compares where they settle."""
    corpus = pp.Corpus.from_frame(pp.simulate_restaurants(300, users=30, items=12).reviews)
    fits = (fit_on(device, name, corpus, "nuts", sites=sites, chains=2, warmup=30, draws=20) for device in DEVICES)
    cpu, gpu = (fit.stats["lp"] for fit in fits)
    np.testing.assert_allclose(gpu.mean(), cpu.mean(), atol=2 * cpu.std())


@pytest.mark.parametrize("name", OPTIONS)
def test_streamed_fits_agree(name, restaurants, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    restaurants.reviews.to_parquet(tmp_path / "reviews.parquet", index=False)
    stream = pp.Corpus.stream(tmp_path / "reviews.parquet", batch_size=1600)
    assert_agree(name, *(fit_on(device, name, stream, "svi") for device in DEVICES))


def test_a_killed_fit_goes_on(corpus, killing, tmp_path):  # noqa: F811
    def call():
        return fit_on("gpu", "par", corpus, checkpoints=tmp_path)

    whole, _ = killing(call)
    with pytest.raises(Killed):
        killing(call, at=5)
    resumed, rounds = killing(call)
    assert rounds == len(resumed.steps) - 5
    assert_agree("par", whole, resumed)


def test_maxent_agrees():
    cpu, gpu = (pp.fit(pp.models.maxent, planted(), device=device, progress=False) for device in DEVICES)
    np.testing.assert_allclose(gpu.tables["weights"].value, cpu.tables["weights"].value, atol=0.05)


def test_a_users_guide():
    cpu, gpu = (pp.fit(biases, crossed_ratings(), "svi", guide=AutoNormal, device=d, progress=False) for d in DEVICES)
    np.testing.assert_allclose(gpu.tables["item_bias"].value, cpu.tables["item_bias"].value, atol=1e-3)


def test_a_saved_fit_predicts_and_evaluates_alike(corpus, restaurants, tmp_path):
    fit_on("gpu", "par", corpus).save(tmp_path / "gpu.fit")
    fit, new = pp.load(tmp_path / "gpu.fit"), restaurants.reviews.head(500).copy()
    new.loc[:100, "user"] = "a stranger"
    np.testing.assert_allclose(*on_each(lambda: fit.predict(new)["prediction"]), atol=1e-5)
    np.testing.assert_allclose(*on_each(lambda: fit.evaluate(new)["value"]), rtol=1e-4)


def test_diagnose_finds_no_problem_in_a_good_fit(corpus):
    with jax.default_device("gpu"):
        assert fit_on("gpu", "par", corpus).diagnose(restarts=1, progress=False).ok


def test_to_arviz_draws_alike(corpus):
    fit = fit_on("gpu", "par", corpus)
    cpu, gpu = on_each(lambda: fit.to_arviz(draws=20))
    for group, site in ("posterior", "item_scores"), ("prior", "item_scores"), ("log_likelihood", "w"):
        np.testing.assert_allclose(gpu[group][site], cpu[group][site], rtol=1e-5, atol=1e-5)


def test_a_models_matrix_products_keep_float32():
    matrix = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)

    def model(data):
        with numpyro.plate("item", data.n_items):
            factors = numpyro.sample("factors", dist.Normal(jnp.ones(64)).to_event(1))
            mixed = numpyro.deterministic("mixed", factors @ matrix)
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(mixed[data.item, 0]), obs=data.rating)

    fit = pp.fit(model, crossed_ratings(), device="gpu", max_steps=10, progress=False)
    np.testing.assert_allclose(fit.tables["mixed"].value, fit.tables["factors"].value.astype(float) @ matrix, atol=1e-4)
    with jax.default_device("gpu"):
        drawn = fit.to_arviz(draws=2)["posterior"]
    np.testing.assert_allclose(drawn["mixed"], drawn["factors"].values.astype(float) @ matrix, atol=1e-4)


def test_search_keeps_to_the_cpu_when_asked(corpus):
    table = pp.search(pp.models.lda, corpus, topics=[2], folds=2, max_steps=10, device="cpu", progress=False)
    assert np.isfinite(table["perplexity"]).all()


def test_the_command(restaurants, tmp_path):
    restaurants.reviews.to_csv(tmp_path / "reviews.csv", index=False)
    command("fit", "reviews.csv", "--device", "gpu", "--out", "gpu.fit", cwd=tmp_path)
    found = pd.read_csv(io.StringIO(command("predict", "gpu.fit", "reviews.csv", "--csv", cwd=tmp_path).stdout))
    with jax.default_device("cpu"):
        expected = pp.load(tmp_path / "gpu.fit").predict(restaurants.reviews)
    np.testing.assert_allclose(found["prediction"], expected["prediction"], atol=1e-4)
