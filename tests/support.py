"""Small corpora and models that several test files use."""

import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.encoding import Encoding
from par_ppl.inspection import inspect
from par_ppl.start import start


def tiny_reviews(seed=0, n=14, users=5, items=4, words=9):
    """With a missing rating, an empty text and repeated words."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "user": rng.permutation(np.arange(n) % users),
            "item": rng.permutation(np.arange(n) % items),
            "rating": rng.permutation(np.arange(n) % 5) + 1.0,
            "text": [" ".join(f"w{w}" for w in rng.integers(words, size=rng.integers(3, 9))) for _ in range(n)],
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        }
    )
    frame.loc[2, "rating"] = np.nan
    frame.loc[3, "text"] = ""
    return frame


def prepare(model, corpus, lowering="numba", exact=False, **options):
    """The program, its encoding, the data, and a random point."""
    program, encoding = inspect(model, options, Encoding.of(corpus), corpus.reviews)
    data = data_module.build(
        encoding,
        encoding.encode(corpus.reviews, corpus.counts),
        lowering=lowering,
        sizes=encoding.sizes if exact else None,
    )
    rng = np.random.default_rng(1)
    free = {n: x + rng.normal(0, 0.4, x.shape).astype(x.dtype) for n, x in start(program, data, 0).items()}
    return program, encoding, data, free


def crossed_ratings(n=1500, users=150, items=60, seed=0):
    """Ratings from biases alone: item scale 0.6, user scale 0.4, noise 0.8."""
    rng = np.random.default_rng(seed)
    user, item = rng.integers(users, size=n), rng.integers(items, size=n)
    rating = 3 + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.6, items)[item] + rng.normal(0, 0.8, n)
    return pp.Corpus.from_frame(pd.DataFrame({"user": user, "item": item, "rating": rating, "text": ""}))


def biases(data, *, item_scale=0.6, user_scale=0.4, noise=0.8):
    with numpyro.plate("item", data.n_items):
        item_bias = numpyro.sample("item_bias", dist.Normal(0, item_scale))
    with numpyro.plate("user", data.n_users):
        user_bias = numpyro.sample("user_bias", dist.Normal(0, user_scale))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal(3 + item_bias[data.item] + user_bias[data.user], noise), obs=data.rating)


def cuisines(data, *, properties=5):
    with numpyro.plate("property", properties):
        words = numpyro.sample("property_words", dist.Dirichlet(jnp.ones(data.n_words)))
    with numpyro.plate("item", data.n_items):
        theta = numpyro.sample("item_properties", dist.Dirichlet(jnp.full(properties, 0.5)))
    with numpyro.plate("review", data.n_reviews):
        pp.observe_words("w", lambda: (words, numpyro.sample("z", dist.Categorical(theta[data.item]))), data)


def design(corpus):
    """One-hot matrices of reviews by item and by user."""
    reviews = corpus.reviews
    return [
        np.equal.outer(reviews[side].to_numpy(), ids.to_numpy()) * 1.0
        for side, ids in (("item", corpus.items), ("user", corpus.users))
    ]


def score_coverage(fit, truth):
    """The share of a simulation's true scores that are inside their intervals."""
    scores = truth.beside(fit)
    assert len(scores) == truth.scores.size
    return scores["planted"].between(scores["low"], scores["high"]).mean()


# Two threads that import from one of these at once can each find the other's modules half made.
WATCHED = """
import runpy, sys, threading
shared = {"jax", "numpy", "numpyro", "optax", "pandas", "pyarrow", "scipy"}
def watch(event, about):
    if event == "import" and about[0].split(".")[0] in shared and threading.get_ident() != main:
        print(f"Imported on another thread: {about[0]}", file=sys.stderr)
main = threading.get_ident()
sys.addaudithook(watch)
runpy.run_module("par_ppl", run_name="__main__", alter_sys=True)
"""


def command(*arguments, expect=0, cwd=None):
    line = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", cwd=cwd)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    assert "Imported on another thread" not in done.stderr
    return done
